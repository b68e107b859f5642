#include <cmath>

#include "support/reference_norms.hpp"

namespace lanewise_test {
namespace {

using enum Role;
using Slots = std::vector<Slot>;
using Results = std::vector<Expected>;

Slots l2_slots(const Problem& p) {
  return {{"dy", input, p.shape, Content::gradient},
          {"x", input, p.shape, Content::data},
          {"dx", output, p.shape}};
}

template <Norm norm>
Slots slots(const Problem& p) {
  Slots all = l2_slots(p);
  all.push_back({"gamma", parameter, gamma_shape(norm, p), Content::gain});
  all.push_back({"dgamma", parameter_output, gamma_shape(norm, p)});
  if (norm != Norm::rms) all.push_back({"dbeta", parameter_output, gamma_shape(norm, p)});
  return all;
}

template <Norm norm>
Results backward(const Call& call) {
  const Blocks blocks(norm, call.problem);
  const Shape& axes = blocks.axes;
  const auto [xhat, rstd] = standardize(norm, blocks.data(call, "x"), axes, call.problem.eps);
  const Values dy = blocks.data(call, "dy"), g = dy * blocks.parameter(call, "gamma");
  const Values dx = ((norm == Norm::rms ? g : g - mean(g, axes)) - xhat * mean(g * xhat, axes)) * rstd;
  const Values dx_scale = rstd * max(abs(g), axes) * maximum(max(square(xhat), axes), 1);

  // The mean is known to a rounding error of the block's spread, so an element that happens to lie very near
  // it has no relative accuracy. Such a term counts as having the block's typical `xhat`. Subnormal factors
  // and terms have none either.
  const Real underflow = format(call.arithmetic()).smallest_normal;
  const Values term =
      maximum(norm == Norm::rms ? abs(xhat) : maximum(abs(xhat), mean(abs(xhat), axes)), underflow);
  const auto total = [&](const Values& terms) { return sum_to(terms, blocks.parameter_shape); };
  Results results = {norm_result(call, dx, dx_scale),
                     norm_result(call, total(dy * xhat), total(maximum(abs(dy) * term, underflow)))};
  if (norm != Norm::rms) results.push_back({total(dy), call.slack(total(abs(dy)))});
  return results;
}

Results l2_normalize_backward(const Call& call) {
  const Shape& axes = call.problem.axes;
  const Values x = call.values("x"), dy = call.values("dy"), squares = sum(square(x), axes);
  const Values clamped = maximum(squares, call.problem.eps), inverse = 1 / sqrt(clamped), y = x * inverse;
  const Values dx = where(equal(clamped, squares), dy - y * sum(dy * y, axes), dy) * inverse;
  // As `xhat^2` for the other norms, this measures how much the projection can exceed `dy`.
  const Values peak = maximum(max(abs(y), axes) * sum(abs(y), axes), 1);
  return {norm_result(call, dx, inverse * max(abs(dy), axes) * peak)};
}

}  // namespace

Operations norm_backward_operations() {
  using enum Norm;
  return {
      {"group_norm_backward", pose<group>, slots<group>, backward<group>},
      {"batch_norm_train_backward", pose<batch>, slots<batch>, backward<batch>},
      {"layer_norm_backward", pose<layer>, slots<layer>, backward<layer>},
      {"rms_norm_backward", pose<rms>, slots<rms>, backward<rms>},
      {"l2_normalize_backward", pose_l2_normalize, l2_slots, l2_normalize_backward},
  };
}

}  // namespace lanewise_test
