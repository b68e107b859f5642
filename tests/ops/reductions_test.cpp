#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <vector>

#include "ops/reduction_bindings.hpp"

namespace lanewise_test {
namespace {

template <class T>
using Counting = With<T, T, Index>;

const Registration kernels{
    compile<Float, Double, Half, Brain, Counting<std::int32_t>, Counting<std::int64_t>>(bindings::sum),
    compile<Float, Double, Half>(bindings::mean),
    compile<Float, Half>(bindings::mean_spatial),
    compile<Float, Double, Brain>(bindings::asum),
    compile<Float, Double, Mixed>(bindings::dot),
    compile<Float, Double, Brain>(bindings::prod),
    compile<Float, Double, Brain, With<std::int32_t>>(bindings::min),
    compile<Float, Double, Half, With<std::int64_t>>(bindings::max),
    compile<Counting<float>, Counting<double>, Counting<lw::float16>, Counting<std::int64_t>>(
        bindings::argmin),
    compile<Counting<float>, Counting<double>, Counting<lw::bfloat16>, Counting<std::uint8_t>>(
        bindings::argmax),
    compile<Counting<float>, Counting<double>, Counting<lw::float16>>(bindings::count_nonfinite),
};

template <class Wanted, class T>
bool is_exactly(T result, std::type_identity_t<Wanted> wanted) {
  static_assert(std::is_same_v<T, Wanted>);
  return result == wanted;
}

TEST_CASE("a reduction without an output returns a scalar") {
  const Buffer<float> x(Values({2, 3}, {1, -4, 8, 8, -4, 3}), Layout::column_major);
  CHECK(is_exactly<float>(lw::sum(x.in), 12));
  CHECK(is_exactly<float>(lw::mean(x.in, {.on = lw::serial}), 2));
  CHECK(is_exactly<float>(lw::asum(x.in), 28));
  CHECK(is_exactly<float>(lw::dot(x.in, x.in), 170));
  CHECK(is_exactly<float>(lw::prod(x.in), 3072));
  CHECK(is_exactly<float>(lw::min(x.in), -4));
  CHECK(is_exactly<float>(lw::max(x.in), 8));
  CHECK(is_exactly<Index>(lw::argmin(x.in), 1));
  CHECK(is_exactly<Index>(lw::argmax(x.in), 2));
  CHECK(is_exactly<Index>(lw::count_nonfinite(Buffer<float>(list({infinity, 1, not_a_number})).in), 2));
}

TEST_CASE("a product of many factors near 1 does not drift") {
  constexpr Index width = 8190;
  for (const Index rows : {512, 513, 8192}) {
    for (const float step : {0x1p-23F, 0x9p-23F, 0x51p-23F}) {
      const float factors[] = {1 + 3 * step, 1 - step, 1 - 2 * step};
      std::vector<float> row;
      Real of_row = 1;
      for (Index i = 0; i < width; ++i) of_row *= row.emplace_back(factors[i % 3]);
      const Real wanted = std::pow(of_row, static_cast<Real>(rows));
      const auto x = lw::view(row).broadcast_to({rows, width});
      CAPTURE(rows, step);
      CHECK(std::abs(lw::prod(x) / wanted - 1) < 0x1p-22L);
      CHECK(lw::prod(lw::abs(-x)) == lw::prod(x));
    }
  }
}

TEST_CASE("a scalar result has the arithmetic type, and integers stay exact") {
  constexpr Index big = (Index{1} << 60) + 1;
  CHECK(is_exactly<float>(lw::sum(Buffer<lw::float16>({3}, 40000).in), 120000));
  CHECK(is_exactly<double>(lw::sum(Buffer<double>(list({1, 0x1p-40L})).in), 1 + 0x1p-40));
  CHECK(is_exactly<std::int64_t>(lw::sum(Buffer<std::int32_t>({3}, 2000000001).in), 6000000003));
  CHECK(is_exactly<std::int64_t>(lw::max(Buffer<std::int64_t>(list({big - 1, big, big - 2})).in), big));
  CHECK(is_exactly<std::int32_t>(lw::min(Buffer<std::int32_t>(list({16777219, 16777217})).in), 16777217));
}

TEST_CASE("omitted axes are all axes, and an empty range is none") {
  const Buffer<float> x(count_up({2, 3})), total({}, 9), same({2, 3}, 9), columns({3}, 9);
  lw::sum(x.in, total.out);
  CHECK(holds(total, 15));
  lw::sum(x.in, same.out, {.axes = std::vector<int>{}});
  CHECK(holds(same, x.values()));
  lw::sum(x.in, columns.out, {.axes = {0}});
  CHECK(holds(columns, list({3, 5, 7})));
}

TEST_CASE("scalar reductions of no elements") {
  const Buffer<float> none({2, 0}, 0);
  CHECK(lw::sum(none.in) == 0);
  CHECK(lw::asum(none.in) == 0);
  CHECK(lw::count_nonfinite(none.in) == 0);
  CHECK(lw::prod(none.in) == 1);
  CHECK(lw::max(none.in) == std::numeric_limits<float>::lowest());
  CHECK(lw::min(none.in) == std::numeric_limits<float>::max());
  CHECK_THROWS_AS(lw::mean(none.in), lw::Error);
  CHECK_THROWS_AS(lw::argmax(none.in), lw::Error);
}

}  // namespace
}  // namespace lanewise_test
