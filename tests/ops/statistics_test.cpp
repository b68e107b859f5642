#include <catch2/catch_test_macros.hpp>
#include <span>
#include <vector>

#include "ops/reduction_bindings.hpp"

namespace lanewise_test {
namespace {

const Registration kernels{
    compile<Float, Double, Brain>(bindings::var),      compile<Float, Double, Half>(bindings::stddev),
    compile<Float, Double, Mixed>(bindings::mean_var), compile<Float, Double, Half>(bindings::logsumexp),
    compile<Float, Double, Brain>(bindings::nrm2),
};

static_assert(std::is_trivially_copyable_v<lw::Moments>);

/// `mean_var` as a stream would compute it: the moments of two parts of one reduced axis, merged.
constexpr Binding merged_moments("mean_var", [](const auto& c, const Problem& p) {
  const auto moments_of = [&](auto part) {
    std::vector<lw::Moments> states(static_cast<std::size_t>(size_of(without(p.shape, p.axes))));
    lw::moments(part, std::span(states), {.axes = p.axes, .on = c.on});
    return states;
  };
  const auto x = c.input("x");
  const Index length = p.axes.empty() ? 0 : x.extent(p.axis()), cut = length / 3;
  std::vector<lw::Moments> states = moments_of(p.axes.empty() ? x : x.slice(p.axis(), 0, cut));
  if (!p.axes.empty()) {
    const std::vector<lw::Moments> rest = moments_of(x.slice(p.axis(), cut, length));
    for (std::size_t i = 0; i < states.size(); ++i) states[i].merge(rest[i]);
  }
  std::vector<Real> means, variances;
  for (const lw::Moments& state : states) {
    if (state.count != p.block_size()) throw std::runtime_error("wrong count");
    means.push_back(state.mean);
    variances.push_back(state.variance(p.correction));
  }
  c.call["mean"].assign({c.call["mean"].shape(), means});
  c.call["var"].assign({c.call["var"].shape(), variances});
});

TEST_CASE("merged moments are those of the whole, also when a part is empty") {
  const Kernels merged = compile<Float, Double>(merged_moments);
  CHECK(holds_for(merged, Size::small, 200, accuracy));
  CHECK(holds_for(merged, Size::large, regime_count, accuracy));
}

TEST_CASE("statistics as scalars") {
  const Buffer<float> x(Values({2, 2}, {1, 1, 5, 5})), none({0}, 0);
  CHECK(lw::var(x.in) == 4);
  CHECK(lw::var(x.in, {.correction = x.in.extent(0)}) == 8);
  CHECK(lw::stddev(x.in) == 2);
  CHECK(std::abs(lw::nrm2(x.in) - std::sqrt(52.0)) < 1e-6);
  CHECK(std::abs(lw::logsumexp(x.in) - std::log(2 * std::exp(1.0) + 2 * std::exp(5.0))) < 1e-6);
  CHECK(lw::nrm2(none.in) == 0);
  CHECK_THROWS_AS(lw::var(none.in), lw::Error);
}

TEST_CASE("moments needs one state per result") {
  const Buffer<float> x({2, 3}, 1);
  std::vector<lw::Moments> states(2);
  CHECK_THROWS_AS(lw::moments(x.in, std::span(states), {.axes = {0}}), lw::Error);
  CHECK(states[0].count == 0);
}

TEST_CASE("a row of any width has the same bits alone, where no plan is made, as among many") {
  constexpr Index rows = 40;
  for (Index width = 1; width <= 300; ++width) {
    const Buffer<float> x(1 / (count_up({rows, width}) + 3)), together({rows}, 9), alone({rows}, 9);
    lw::var(x.in, together.out, {.axes = {1}});
    for (Index row = 0; row < rows; ++row) alone.out(row) = lw::var(x.in.select(0, row));
    INFO("width " << width);
    CHECK(same_bits(alone, together));
  }
}

}  // namespace
}  // namespace lanewise_test
