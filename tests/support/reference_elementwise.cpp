#include <cmath>

#include "support/call.hpp"

namespace lanewise_test {
namespace {

using enum Role;
using Slots = std::vector<Slot>;
using Results = std::vector<Expected>;

Problem pose_broadcast(Draw& draw) {
  Problem problem = draw.over_axes(0);
  problem.broadcast = draw.random.chance(0.2) ? problem.shape : draw.broadcastable(problem.shape);
  problem.batched = false;
  return problem;
}

Problem pose_quantized(Draw& draw) {
  Problem problem = draw.over_axes(0);
  problem.scale = draw.random.pick<double>({1, 2, 0x1p-4, 0x1p-8, 0.1f, 0.037f});
  problem.zero_point = draw.random.pick<Index>({0, 0, 3, 100});
  return problem;
}

Slots unary(const Problem& p) { return {{"x", input, p.shape, Content::data}, {"y", output, p.shape}}; }

Slots accumulating(const Problem& p) {
  return {{"x", input, p.broadcast_shape(), Content::data}, {"y", output, p.shape, Content::data}};
}

Slots scaled_difference(const Problem& p) {
  return {{"x", input, p.shape, Content::data},
          {"shift", parameter, p.broadcast_shape(), Content::data},
          {"gain", input, p.shape, Content::gain},
          {"y", output, p.shape}};
}

Slots selecting(const Problem& p) {
  return {{"keep", parameter, p.broadcast_shape(), Content::mask},
          {"x", input, p.shape, Content::data},
          {"other", parameter, p.shape, Content::data},
          {"y", output, p.shape}};
}

Results copy(const Call& call) { return {{call.values("x")}}; }

Results add_to(const Call& call) {
  return {{rounded(call.arithmetic(), call.values("y"), '+', call.values("x"))}};
}

Results arithmetic(const Call& call) {
  const Values difference = rounded(call.arithmetic(), call.values("x"), '-', call.values("shift"));
  return {{rounded(call.arithmetic(), difference, '*', call.values("gain"))}};
}

Results select(const Call& call) {
  return {{where(call.values("keep"), call.values("x"), call.values("other"))}};
}

Results quantize(const Call& call) {
  const Values steps = rounded(call.arithmetic(), call.values("x"), '/', call.problem.scale);
  const Values nearest = each(steps, [](Real v) { return std::isnan(v) ? 0 : std::rint(v); });
  return {{round_to(call["y"].type(), nearest + call.problem.zero_point)}};
}

Results dequantize(const Call& call) {
  return {{rounded(call.arithmetic(), call.values("x") - call.problem.zero_point, '*', call.problem.scale)}};
}

}  // namespace

Operations elementwise_operations() {
  return {
      {"copy", [](Draw& draw) { return draw.over_axes(0); }, unary, copy},
      {"copy to add_to", pose_broadcast, accumulating, add_to},
      {"copy of arithmetic", pose_broadcast, scaled_difference, arithmetic},
      {"copy of where", pose_broadcast, selecting, select},
      {"copy to quantize", pose_quantized, unary, quantize},
      {"copy of dequantize", pose_quantized, unary, dequantize},
  };
}

}  // namespace lanewise_test
