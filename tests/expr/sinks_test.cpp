#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "support/binding.hpp"

namespace lanewise_test {
namespace {

const Shape shape = {3, 37};
const Values x_values = (count_up(shape) - 50) / 8;

TEST_CASE("through applies its function before rounding") {
  const Buffer<float> x(shape, 1 + 0x1p-12L);
  const Buffer<lw::bfloat16> y(shape, 9);
  lw::copy(x.in, lw::through([](auto v) { return v - 1; }, y.out));
  CHECK(holds(y, 0x1p-12L));
}

TEST_CASE("sinks nest from the outside in") {
  const Buffer<float> x(x_values), y(shape, 100);
  lw::copy(x.in, lw::through(lw::relu, lw::through(lw::square, lw::add_to(y.out))));
  CHECK(holds(y, square(maximum(x_values, 0)) + 100));
}

TEST_CASE("a scaled reduction is a sink") {
  const Buffer<float> x(x_values), y({37}, 1);
  lw::sum(x.in, lw::through([](auto v) { return v * 0.5f; }, lw::add_to(y.out)), {.axes = {0}});
  CHECK(holds(y, sum(x_values, {0}) / 2 + 1));
}

TEST_CASE("tee yields what it stored, and discard drops the rest") {
  const Buffer<float> x(x_values / 3), y(shape, 9);
  const Buffer<lw::bfloat16> stored(x_values * 0, Layout::column_major);
  lw::copy(lw::tee(x.in, stored.out), y.out);
  CHECK(holds(stored, x.values()));
  CHECK(holds(y, stored.values()));

  lw::copy(lw::tee(x.in * 2, y.out), lw::discard);
  CHECK(holds(y, x.values() * 2));
}

TEST_CASE("a copy that transposes a tee stores it first") {
  const Values values = count_up({50, 70});
  const Buffer<float> x(values), stored(values * 0, Layout::column_major), y(values * 0);
  lw::copy(lw::tee(x.in + 1, stored.out), y.out);
  CHECK(holds(stored, values + 1));
  CHECK(holds(y, values + 1));
}

TEST_CASE("a tee that would store several times is refused") {
  const Buffer<float> counter({37}, 0), y(shape, 9);
  CHECK_THROWS_AS(lw::copy(lw::tee(counter.in + 1, counter.out), y.out), lw::Error);
  CHECK(holds(counter, 0));
  CHECK(holds(y, 9));
}

TEST_CASE("disjoint slices of one buffer may both be outputs") {
  const Buffer<float> x(x_values), both({3, 74}, 9);
  const lw::View<float> even = both.out.slice(1, 0, 74, 2), odd = both.out.slice(1, 1, 74, 2);
  lw::copy(lw::tee(x.in * 2, even) + 1, odd);
  CHECK(holds(both.slice(1, 0, 74, 2), x_values * 2));
  CHECK(holds(both.slice(1, 1, 74, 2), x_values * 2 + 1));
  CHECK_THROWS_AS(lw::copy(lw::tee(x.in * 2, even) + 1, even), lw::Error);
}

TEST_CASE("a tensor serves as input and as sink") {
  const lw::Tensor<float> x({3, 37}, 2.0f);
  lw::Tensor<float> y(x.shape(), 1.0f);
  lw::copy(x * x, lw::add_to(y));
  CHECK(y(0, 0) == 5);
  CHECK(y(2, 36) == 5);
}

TEMPLATE_TEST_CASE("quantize gives the same for any form of its parameters", "", std::int8_t, std::uint8_t,
                   std::int16_t) {
  constexpr Real low = std::numeric_limits<TestType>::lowest(), high = std::numeric_limits<TestType>::max();
  Values steps = (count_up({1201}) - 600) / 2;
  Index i = 0;
  for (const Real far : {not_a_number, infinity, -infinity, 3e9L, -3e9L, 7e4L, -7e4L}) steps[i++] = far;

  for (const float scale : {0.0625f, 0.1f, 3.0f, 0x1p-127f}) {
    for (const Real zero : {low, Real{3}, high}) {
      INFO("scale " << scale << ", zero point " << zero);
      const Buffer<float> x(steps * scale), scales({1}, scale), real_zeros({1}, zero);
      const Buffer<TestType> zeros({1}, zero);
      const Values expected = each(rounded(Type::f32, x.values(), '/', scale), [&](Real ratio) {
        return std::isnan(ratio) ? zero : std::clamp(std::nearbyint(ratio) + zero, low, high);
      });
      const auto quantized = [&](const auto& given_scale, const auto& given_zero) -> Array {
        const Buffer<TestType> q(steps.shape, 9);
        lw::copy(x.in, lw::quantize(q.out, given_scale, given_zero));
        return q;
      };
      CHECK(holds(quantized(scale, static_cast<int>(zero)), expected));
      CHECK(holds(quantized(scales.in, zeros.in), expected));
      CHECK(holds(quantized(scales.in, real_zeros.in), expected));
    }
  }
}

TEST_CASE("quantize refuses a scale or a zero point that it cannot use") {
  const Buffer<float> x(x_values);
  const Buffer<std::uint8_t> q(shape, 9);
  CHECK_THROWS_AS(lw::copy(x.in, lw::quantize(q.out, 0.0, 0)), lw::Error);
  CHECK_THROWS_AS(lw::copy(x.in, lw::quantize(q.out, 1.0, 256)), lw::Error);
  CHECK(holds(q, 9));
}

TEST_CASE("quantize refuses parameters along the axes that a reduction takes away") {
  for (const Index rows : {1, 2}) {
    const Buffer<float> x({rows, 100}, 1), along(Shape{100}, 1);
    const Buffer<std::int8_t> q({rows, 1}, 9);
    CHECK_THROWS_AS(lw::sum(x.in, lw::quantize(q.out, along.in, 0), {.axes = {1}}), lw::Error);
    CHECK_THROWS_AS(lw::sum(x.in, lw::quantize(q.out, 1, along.in), {.axes = {1}}), lw::Error);
    CHECK(holds(q, 9));
  }
}

TEST_CASE("the sink of a reduction can take generated parameters") {
  const Buffer<float> x({2, 64}, 1);
  const Buffer<std::int8_t> q({2}, 9);
  const auto scale = lw::generate({2}, [](const lw::Dims& at) { return at[0] == 0 ? 2.0f : 4.0f; });
  lw::sum(x.in, lw::quantize(q.out, scale, 0), {.axes = {1}});
  CHECK(holds(q, list({32, 16})));
}

}  // namespace
}  // namespace lanewise_test
