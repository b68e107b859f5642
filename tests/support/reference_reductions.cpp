#include <algorithm>
#include <cmath>
#include <utility>

#include "support/call.hpp"

namespace lanewise_test {
namespace {

using enum Role;
using Slots = std::vector<Slot>;
using Results = std::vector<Expected>;

Problem pose(Draw& draw) {
  Problem problem = draw.over_axes(0);
  problem.keep_axes = draw.random.chance(0.5);
  return problem;
}

Problem pose_not_empty(Draw& draw) {
  Problem problem = pose(draw);
  for (const Index axis : problem.axes) {
    Index& extent = problem.shape[position(problem.shape, axis)];
    extent = std::max<Index>(extent, 1);
  }
  return problem;
}

Problem pose_variance(Draw& draw) {
  Problem problem = pose_not_empty(draw);
  problem.correction = problem.block_size() > 1 && draw.random.chance(0.4) ? 1 : 0;
  return problem;
}

Problem pose_spatial(Draw& draw) {
  const Shape shape = draw.over_channels().shape;
  const Index width = std::max<Index>(size_of(Shape(shape.begin() + 2, shape.end())), 1);
  const Index height = width % 7 == 0 ? 7 : width % 2 == 0 ? 2 : 1;
  return {.shape = {shape[0], height, width / height, shape[1]}, .axes = {1, 2}, .batched = true};
}

Shape result_shape(const Problem& p) {
  return p.keep_axes ? with_ones_at(p.shape, p.axes) : without(p.shape, p.axes);
}

template <Content x = Content::data, Content out = Content::unwritten>
Slots slots(const Problem& p) {
  return {{"x", input, p.shape, x}, {"out", output, result_shape(p), out}};
}

Slots two_inputs(const Problem& p) {
  return {slots(p)[0], {"other", input, p.shape, Content::gradient}, slots(p)[1]};
}

Slots two_outputs(const Problem& p) {
  return {slots(p)[0], {"mean", output, result_shape(p)}, {"var", output, result_shape(p)}};
}

Expected compensated(const Call& call, const Values& terms, Real divisor = 1) {
  const Values total = sum(terms, call.problem.axes) / divisor;
  if (!format(call.kernel.types.input).is_float()) return {total};
  const Real u = format(call.arithmetic()).epsilon;
  return {total, call.slack(abs(total) / 8 + sum(abs(terms), call.problem.axes) * (512 * u / divisor))};
}

Expected relative(const Call& call, const Values& result) { return {result, call.slack(abs(result))}; }

Values variance(const Call& call) {
  const Problem& p = call.problem;
  return sum(square(deviations(call.values("x"), p.axes)), p.axes) /
         (static_cast<Real>(p.block_size()) - p.correction);
}

Expected length(const Call& call, const Values& x) {
  return relative(call, sqrt(sum(square(x), call.problem.axes)));
}

/// `a * b - rounded`, exactly, by Dekker's method.
Real product_error(Real a, Real b, Real rounded) {
  const auto upper_half = [](Real v) {
    constexpr auto split = static_cast<Real>((Index{1} << (std::numeric_limits<Real>::digits + 1) / 2) + 1);
    return split * v - (split * v - v);
  };
  const Real a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
  return ((a1 * b1 - rounded) + a1 * b2 + a2 * b1) + a2 * b2;
}

/// Keeps the exponent and the rounding errors apart: even `Real` would overflow, and drift over a long block.
Real product(Block block) {
  Real result = 1, drift = 0;
  int exponent = 0;
  for (const Real factor : block) {
    const Real before = std::exchange(result, result * factor);
    if (!std::isfinite(result) || result == 0) continue;
    drift += product_error(before, factor, result) / result;
    int shift = 0;
    result = std::frexp(result, &shift);
    exponent += shift;
  }
  return std::ldexp(result * (1 + drift), std::clamp(exponent, -10000, 10000));
}

Real position_of_max(Block block) {
  const auto first_nan = std::ranges::find_if(block, [](Real v) { return std::isnan(v); });
  return static_cast<Real>((first_nan != block.end() ? first_nan : std::ranges::max_element(block)) -
                           block.begin());
}

Results sum_of(const Call& call) { return {compensated(call, call.values("x"))}; }
Results mean_of(const Call& call) { return {compensated(call, call.values("x"), call.problem.block_size())}; }
Results asum(const Call& call) { return {compensated(call, abs(call.values("x")))}; }
Results prod(const Call& call) {
  return {relative(call, reduce(call.values("x"), call.problem.axes, product))};
}
Results var(const Call& call) { return {relative(call, variance(call))}; }
Results stddev(const Call& call) { return {relative(call, sqrt(variance(call)))}; }
Results nrm2(const Call& call) { return {length(call, call.values("x"))}; }

template <int sign>
Results extremum(const Call& call) {
  const Format& of = format(call.kernel.types.input);
  if (call.problem.block_size() == 0) return {{sign > 0 ? of.lowest : of.highest}};
  return {{max(call.values("x") * sign, call.problem.axes) * sign}};
}

template <int sign>
Results arg_extremum(const Call& call) {
  return {{reduce(call.values("x") * sign, call.problem.axes, position_of_max)}};
}

Results count_nonfinite(const Call& call) {
  return {{sum(each(call.values("x"), [](Real v) { return std::isfinite(v) ? 0 : 1; }), call.problem.axes)}};
}

Results logsumexp(const Call& call) {
  const Values x = call.values("x"), top = max(x, call.problem.axes);
  const Values result =
      where(equal(abs(top), infinity), top, top + log(sum(exp(x - top), call.problem.axes)));
  return {{result, call.slack(maximum(maximum(abs(result), abs(top)), 1))}};
}

/// This mean comes from Welford's method, whose error follows the spread of the data. An infinity makes that
/// spread NaN, and may do the same to the mean.
Results mean_var(const Call& call) {
  const Values centre = mean(call.values("x"), call.problem.axes), spread = variance(call);
  return {{centre, call.slack(abs(centre) + sqrt(spread))}, relative(call, spread)};
}

Results dot(const Call& call) {
  const Values a = call.values("x"), b = call.values("other");
  const Values lost =
      each(a, b, [](Real l, Real r) { return std::isfinite(l * r) ? product_error(l, r, l * r) : 0; });
  const Expected total = compensated(call, a * b);
  // A product that underflows is only known to the smallest subnormal number.
  const Real underflow = format(call.arithmetic()).smallest() * static_cast<Real>(call.problem.block_size());
  return {{total.value + sum(lost, call.problem.axes), total.slack + underflow}};
}

Results distance(const Call& call) {
  return {length(call, rounded(call.arithmetic(), call.values("x"), '-', call.values("other")))};
}

Results accumulated_sum(const Call& call) {
  const Expected total = compensated(call, call.values("x"));
  const Values result = total.value + reshape(call.values("out"), total.value.shape);
  return {{result, total.slack + call.slack((abs(total.value) + abs(result)) / 16)}};
}

}  // namespace

Operations reduction_operations() {
  return {
      {"sum", pose, slots, sum_of},
      {"mean", pose_not_empty, slots, mean_of},
      {"mean_spatial", pose_spatial, slots, mean_of},
      {"asum", pose, slots, asum},
      {"dot", pose, two_inputs, dot},
      {"prod", pose, slots<Content::factors>, prod},
      {"min", pose, slots, extremum<-1>},
      {"max", pose, slots, extremum<1>},
      {"argmin", pose_not_empty, slots, arg_extremum<-1>},
      {"argmax", pose_not_empty, slots, arg_extremum<1>},
      {"count_nonfinite", pose, slots, count_nonfinite},
      {"var", pose_variance, slots, var},
      {"stddev", pose_variance, slots, stddev},
      {"mean_var", pose_variance, two_outputs, mean_var},
      {"logsumexp", pose_not_empty, slots<Content::logits>, logsumexp},
      {"nrm2", pose, slots, nrm2},
      {"nrm2 of a difference", pose, two_inputs, distance},
      {"sum to add_to", pose, slots<Content::data, Content::gradient>, accumulated_sum},
  };
}

}  // namespace lanewise_test
