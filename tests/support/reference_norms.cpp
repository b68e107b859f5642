#include "support/reference_norms.hpp"

#include <cmath>

namespace lanewise_test {
namespace {

using enum Role;
using Slots = std::vector<Slot>;
using Results = std::vector<Expected>;

bool is_per_channel(Norm norm) { return norm != Norm::layer && norm != Norm::rms; }

template <Norm norm>
Slots slots(const Problem& p) {
  Slots all = {{"x", input, p.shape, Content::data},
               {"gamma", parameter, gamma_shape(norm, p), Content::gain}};
  if (norm != Norm::rms) all.push_back({"beta", parameter, gamma_shape(norm, p), Content::bias});
  all.push_back({"y", output, p.shape});
  return all;
}

Slots with(Slots all, const Slots& more) {
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

Slots batch_norm_slots(const Problem& p) {
  return with(slots<Norm::batch>(p), {{"mean", parameter, {p.channels()}, Content::mean},
                                      {"var", parameter, {p.channels()}, Content::variance}});
}

Slots training_slots(const Problem& p) {
  return with(slots<Norm::batch>(p), {{"running_mean", parameter_output, {p.channels()}, Content::bias},
                                      {"running_var", parameter_output, {p.channels()}, Content::variance}});
}

Slots l2_slots(const Problem& p) { return {{"x", input, p.shape, Content::data}, {"y", output, p.shape}}; }

Slots skip_slots(const Problem& p) {
  return with(slots<Norm::group>(p), {{"skip", input, p.shape, Content::gradient}});
}

Slots residual_slots(const Problem& p) {
  return with(slots<Norm::rms>(p), {{"residual", output, p.shape, Content::gradient}});
}

Problem pose_inference(Draw& draw) {
  Problem problem = draw.over_channels();
  problem.eps = draw.random.pick({1e-5, 1e-3});
  problem.batched = true;
  return problem;
}

/// `xhat * gamma + beta`. An element that is not finite leaves the bound of the others in its block alone.
Expected affine(const Call& call, const Blocks& blocks, const Values& xhat, const Values& beta) {
  const Values scaled = xhat * blocks.parameter(call, "gamma");
  const Values size = each(abs(scaled) + abs(beta), [](Real v) { return std::isfinite(v) ? v : 0; });
  return norm_result(call, scaled + beta, max(size, blocks.axes));
}

Expected normalized(Norm norm, const Call& call, const Values& x) {
  const Blocks blocks(norm, call.problem);
  const Values xhat = standardize(norm, reshape(x, blocks.shape), blocks.axes, call.problem.eps).xhat;
  return affine(call, blocks, xhat, norm == Norm::rms ? 0 : blocks.parameter(call, "beta"));
}

template <Norm norm>
Results forward(const Call& call) {
  return {normalized(norm, call, call.values("x"))};
}

Results batch_norm(const Call& call) {
  const Blocks blocks(Norm::batch, call.problem);
  const Values xhat = (blocks.data(call, "x") - blocks.parameter(call, "mean")) /
                      sqrt(blocks.parameter(call, "var") + call.problem.eps);
  return {affine(call, blocks, xhat, blocks.parameter(call, "beta"))};
}

Results batch_norm_train(const Call& call) {
  const Blocks blocks(Norm::batch, call.problem);
  const Values x = blocks.data(call, "x");
  const auto updated = [&](std::string_view name, const Values& batch, const Values& size) -> Expected {
    const Values old = blocks.parameter(call, name);
    if (x.size() == 0) return {old};
    const Real momentum = call.problem.momentum;
    return {old * (1 - momentum) + batch * momentum,
            call.slack(abs(old) * (1 - momentum) + size * momentum) + call.unless_overflowing(batch)};
  };
  const Values centre = mean(x, blocks.axes);
  const Values variance =
      sum(square(deviations(x, blocks.axes)), blocks.axes) / (size_of(extents_at(x.shape, blocks.axes)) - 1);
  return {normalized(Norm::batch, call, x), updated("running_mean", centre, abs(centre) + sqrt(variance)),
          updated("running_var", variance, variance)};
}

Results l2_normalize(const Call& call) {
  const Values x = call.values("x");
  const Values length = sqrt(maximum(sum(square(x), call.problem.axes), call.problem.eps));
  const Values y = where(equal(length, 0), 0, x / length);
  return {{y, call.slack(max(abs(y), call.problem.axes))}};
}

Results group_norm_silu(const Call& call) {
  const Values x = rounded(call.arithmetic(), call.values("x"), '+', call.values("skip"));
  const Expected before = normalized(Norm::group, call, x);
  const Values y = before.value / (exp(0 - before.value) + 1);
  constexpr Real steepest_slope = 1.1L;
  return {{y, before.slack * steepest_slope + call.slack(abs(y))}};
}

Results residual_rms_norm(const Call& call) {
  const Values total = rounded(call.arithmetic(), call.values("residual"), '+', call.values("x"));
  const Values stored = round_to(call["residual"].type(), total);
  return {normalized(Norm::rms, call, stored), {stored}};
}

}  // namespace

Blocks::Blocks(Norm norm, const Problem& p) {
  if (!is_per_channel(norm)) {
    shape = p.shape, axes = p.axes, parameter_shape = p.broadcast_shape();
    return;
  }
  const Index groups = norm == Norm::group ? p.groups : p.channels(), width = p.channels() / groups;
  const Index spatial = size_of(without(p.shape, {0, p.channel_axis}));
  if (position(p.shape, p.channel_axis) == 1) {
    shape = {p.shape[0], groups, width, spatial}, axes = {2, 3}, parameter_shape = {groups, width, 1};
  } else {
    shape = {p.shape[0], spatial, groups, width}, axes = {1, 3}, parameter_shape = {groups, width};
  }
  if (norm == Norm::batch) axes.push_back(0);
}

Standardized standardize(Norm norm, const Values& x, const Shape& axes, double eps) {
  const Values centred = norm == Norm::rms ? x : deviations(x, axes);
  const Values rstd = 1 / sqrt(mean(square(centred), axes) + eps);
  return {centred * rstd, rstd};
}

Problem pose_norm(Norm norm, Draw& draw) {
  Problem problem = is_per_channel(norm) ? draw.over_channels() : draw.over_axes();
  problem.eps = draw.random.pick({1e-5, 1e-5, 1e-5, 1e-6, 1e-12, 0.5, 0.0});
  if (norm == Norm::batch) {
    problem.momentum = draw.random.pick({0.1, 0.75});
    if (size_of(problem.shape) == problem.channels()) problem.shape[0] = 2;
  } else if (is_per_channel(norm)) {
    problem.batched = true;
  } else if (draw.size != Size::tail && draw.random.chance(0.15)) {
    problem.broadcast = draw.broadcastable(problem.shape);
    problem.batched = false;
  } else {
    Shape shape = problem.broadcast_shape();
    while (shape.size() > 1 && shape.front() == 1) shape.erase(shape.begin());
    problem.broadcast = shape;
  }
  return problem;
}

Problem pose_l2_normalize(Draw& draw) {
  Problem problem = draw.over_axes();
  problem.eps = draw.random.pick({1e-12, 1e-12, 1e-24, 0.3, 0.0});
  return problem;
}

Shape gamma_shape(Norm norm, const Problem& problem) {
  return is_per_channel(norm) ? Shape{problem.channels()} : problem.broadcast_shape();
}

Expected norm_result(const Call& call, Values value, const Values& scale) {
  if (call.problem.eps != 0) return {std::move(value), call.slack(scale)};
  const Values is_number = equal(value, value);
  return {where(is_number, value, 0), where(is_number, call.slack(scale), infinity)};
}

Operations norm_operations() {
  using enum Norm;
  return {
      {"group_norm", pose<group>, slots<group>, forward<group>},
      {"instance_norm", pose<instance>, slots<instance>, forward<instance>},
      {"layer_norm", pose<layer>, slots<layer>, forward<layer>},
      {"rms_norm", pose<rms>, slots<rms>, forward<rms>},
      {"batch_norm", pose_inference, batch_norm_slots, batch_norm},
      {"batch_norm_train", pose<batch>, training_slots, batch_norm_train},
      {"l2_normalize", pose_l2_normalize, l2_slots, l2_normalize},
      {"group_norm of a sum through silu", pose<group>, skip_slots, group_norm_silu},
      {"rms_norm of tee", pose<rms>, residual_slots, residual_rms_norm},
  };
}

}  // namespace lanewise_test
