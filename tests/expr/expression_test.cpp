#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <stdexcept>

#include "support/binding.hpp"

namespace lanewise_test {
namespace {

const Shape shape = {3, 37};
const Values a_values = repeat({-2, 0.5, 3, not_a_number, 1, -0.25, infinity}, shape);
const Values b_values = repeat({1, 3, -2, 0.5, not_a_number}, shape);

template <class T = float>
Array evaluate(const auto& expression, const Shape& extents = shape) {
  const Buffer<T> result(extents, 9);
  lw::copy(expression, result.out);
  return result;
}

TEST_CASE("operators take tensors and scalars on either side") {
  const Buffer<float> a(a_values), b(b_values, Layout::column_major);
  CHECK(holds(evaluate(-a.in + b.in * 2 - 1), b_values * 2 - a_values - 1));
  CHECK(holds(evaluate((3 - a.in) / b.in), (3 - a_values) / b_values));
  CHECK(holds(evaluate(1.0 / (0.5f * a.in)), 2 / a_values));
}

TEST_CASE("operands broadcast against each other and against the output") {
  const Buffer<float> column(count_up({3, 1})), row(count_up({37})), wrong({2}, 0);
  CHECK(holds(evaluate(column.in + row.in), column.values() + row.values()));
  CHECK(holds(evaluate(row.in + row.in), broadcast_to(row.values() * 2, shape)));
  CHECK(holds(evaluate(2.5), 2.5));
  CHECK_THROWS_AS(evaluate(wrong.in + row.in), lw::Error);
}

TEST_CASE("an expression whose shape is impossible is refused") {
  constexpr Index huge = Index{1} << 40;
  const Buffer<float> one({1, 1}, 1);
  const auto zero = [](const lw::Dims&) { return 0.0f; };
  CHECK_THROWS_AS(lw::sum(one.in.broadcast_to({huge, 1}) + one.in.broadcast_to({1, huge})), lw::Error);
  CHECK_THROWS_AS(lw::copy(lw::generate({huge, huge}, zero), lw::discard), lw::Error);
  CHECK_THROWS_AS(lw::copy(lw::generate({3, -1}, zero), lw::discard), lw::Error);
}

TEST_CASE("comparisons give masks, and only != holds for NaN") {
  const Buffer<float> a(a_values), b(b_values);
  const auto bit = [](const auto& mask, int weight) { return lw::where(mask, weight, 0); };
  const auto bits = bit(a.in < b.in, 1) + bit(a.in <= b.in, 2) + bit(a.in > b.in, 4) + bit(a.in >= b.in, 8) +
                    bit(a.in == b.in, 16) + bit(a.in != b.in, 32);
  CHECK(holds(evaluate(bits), each(a_values, b_values, [](Real l, Real r) {
                return (l < r) + 2 * (l <= r) + 4 * (l > r) + 8 * (l >= r) + 16 * (l == r) + 32 * (l != r);
              })));
  CHECK(holds(evaluate<bool>(a.in > 0), each(a_values, [](Real v) { return v > 0; })));
}

TEST_CASE("integers compare exactly") {
  constexpr Index big = (Index{1} << 60) + 1;
  const Buffer<std::int64_t> wide(repeat({big - 1, big, big + 1}, shape));
  const Buffer<std::int32_t> narrow(repeat({16777216, 16777217}, shape)), other(shape, 16777216);
  const Buffer<float> a(a_values);
  CHECK(holds(evaluate(lw::where(wide.in == big, a.in, 0)), where(repeat({0, 1, 0}, shape), a_values, 0)));
  CHECK(holds(evaluate<bool>(narrow.in > other.in), repeat({0, 1}, shape)));
}

TEST_CASE("minimum, maximum and clamp propagate NaN from any operand") {
  const Buffer<float> a(a_values), b(b_values);
  const auto minimum = [](const Values& l, const Values& r) { return 0 - maximum(0 - l, 0 - r); };
  CHECK(holds(evaluate(lw::maximum(a.in, b.in)), maximum(a_values, b_values)));
  CHECK(holds(evaluate(lw::minimum(a.in, b.in)), minimum(a_values, b_values)));
  CHECK(holds(evaluate(lw::clamp(a.in, b.in, 4)), minimum(maximum(a_values, b_values), 4)));
}

TEST_CASE("arithmetic is in double only where a tensor is") {
  const Buffer<float> one(shape, 1);
  const Buffer<double> tiny(shape, 0x1p-40L);
  const Buffer<lw::float16> large(shape, 60000);
  CHECK(holds(evaluate(one.in + 0x1p-40 - one.in), 0));
  CHECK(holds(evaluate(one.in + tiny.in - one.in), 0x1p-40L));
  CHECK(holds(evaluate<lw::float16>((large.in + large.in) / 4), 30000));
}

TEST_CASE("cast rounds in the middle of an expression") {
  const Buffer<float> x(count_up(shape) / 7);
  CHECK(holds(evaluate(lw::cast<lw::bfloat16>(x.in) - x.in), round_to(Type::bf16, x.values()) - x.values()));
  const Buffer<std::int32_t> counts(count_up(shape));
  CHECK(holds(evaluate(lw::cast<float>(counts.in) / 2), count_up(shape) / 2));
}

TEST_CASE("per_channel lines a vector up with the channel axis") {
  const Shape extents = {2, 3, 3};
  const Buffer<float> x(extents, 0), by_channel(list({1, 2, 3})), by_sample(count_up({2, 3})), wrong({4}, 0);
  const auto lined_up = [&](const Buffer<float>& v, int axis) {
    return evaluate(x.in + lw::per_channel(v.in, x.in, axis), extents);
  };
  const auto spread = [&](const Buffer<float>& v, const Shape& as) {
    return broadcast_to(reshape(v.values(), as), extents);
  };
  CHECK(holds(evaluate(x.in + lw::per_channel(by_channel.in, x.in), extents), spread(by_channel, {3, 1})));
  CHECK(holds(lined_up(by_channel, -1), spread(by_channel, {3})));
  CHECK(holds(lined_up(by_sample, 1), spread(by_sample, {2, 3, 1})));
  CHECK(holds(lined_up(by_sample, -1), spread(by_sample, {2, 1, 3})));
  CHECK_THROWS_AS(lined_up(wrong, 1), lw::Error);
}

TEST_CASE("map and map_scalar apply a user's function") {
  const Buffer<float> a(a_values), b(b_values, Layout::stepped);
  const auto function = [](auto l, auto r) { return l * l - r; };
  CHECK(holds(evaluate(lw::map(function, a.in, b.in)), a_values * a_values - b_values));
  CHECK(holds(evaluate(lw::map_scalar(function, a.in, b.in)), a_values * a_values - b_values));
}

TEST_CASE("generate sees logical coordinates, whatever the layout and the threads") {
  const auto code = [](const lw::Dims& at) { return static_cast<float>((at[0] * 70 + at[1]) * 301 + at[2]); };
  const Values codes = count_up({7, 70, 301});
  for (const Layout layout : all_layouts) {
    const Buffer<float> y(codes * 0, layout);
    lw::copy(lw::generate(y.out.shape(), code), y.out);
    CHECK(holds(y, codes));
  }
  const Buffer<float> sums({7, 301}, 9);
  lw::sum(lw::generate(codes.shape, code), sums.out, {.axes = {1}});
  CHECK(holds(sums, sum(codes, {1})));
  const Buffer<float> row_ends({7, 70}, 9);
  lw::max(lw::generate(codes.shape, code), row_ends.out, {.axes = {2}});
  CHECK(holds(row_ends, count_up({7, 70}) * 301 + 300));
}

[[gnu::noinline]] auto shifted_and_doubled(lw::View<const float> x, float amount) {
  const float shift = amount;
  return (x - shift) * 2;
}

TEST_CASE("an expression owns its nodes and scalars, and reads its tensors late") {
  const Buffer<float> x(shape, 0);
  const auto first = shifted_and_doubled(x.in, 1), second = shifted_and_doubled(x.in, 5);
  x.assign(a_values);
  CHECK(holds(evaluate(first), (a_values - 1) * 2));
  CHECK(holds(evaluate(second), (a_values - 5) * 2));
}

TEST_CASE("an exception from a user's function reaches the caller") {
  const Buffer<float> x(count_up({1 << 20})), y({1 << 20}, 0);
  const auto throwing =
      lw::map_scalar([](float v) { return v == 900000 ? throw std::range_error("thrown") : v; }, x.in);
  for (const Execution execution : {Execution{1}, Execution{3}, Execution{3, true}}) {
    const lw::ExecutorScope scope(executor_of(execution));
    CHECK_THROWS_AS(lw::copy(throwing, y.out), std::range_error);
    CHECK_THROWS_AS(lw::sum(throwing), std::range_error);
    CHECK(lw::sum(x.in) == 0x1p19f * (0x1p20f - 1));
  }
}

}  // namespace
}  // namespace lanewise_test
