// The fused cases with a call for each step. Steps work in place in the output wherever they can.

#include <cmath>

#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

using Floats = const Operands<float>;

Offer steps(const char* operation, void (*call)(Floats&)) {
  return offer_types<float>(operation, [=](Floats& o) { return Way{[=] { call(o); }}; });
}

lw::View<const float> evaluate(const auto& expression, lw::View<float> target) {
  lw::copy(expression, target);
  return target;
}

void group_norm_silu(lw::View<const float> x, Floats& o) {
  lw::group_norm(x, o.in[1], o.in[2], o.out[0], {.groups = o.number});
  lw::copy(lw::silu(o.out[0]), o.out[0]);
}

Ways distance(const Problem& problem) {
  return {{[o = Floats(problem), difference = Array(Type::f32, problem.spec.shape)] {
    lw::nrm2(evaluate(o.in[0] - o.in[1], view_of<float>(difference)), o.out[0], {.axes = o.axes});
  }}};
}

const Registration unfused(
    Library::unfused,
    {
        steps("group_norm_silu", [](Floats& o) { group_norm_silu(o.in[0], o); }),
        steps("add_group_norm_silu",
              [](Floats& o) { group_norm_silu(evaluate(o.in[0] + o.in[3], o.out[0]), o); }),
        steps("add_rms_norm",
              [](Floats& o) { lw::rms_norm(evaluate(o.in[0] + o.in[2], o.out[1]), o.in[1], o.out[0]); }),
        steps("masked_softmax",
              [](Floats& o) {
                const auto masked = lw::where(as<bool>(o.in[1]), o.in[0] * attention_scale, -INFINITY);
                lw::softmax(evaluate(masked, o.out[0]), o.out[0]);
              }),
        steps("bias_gelu",
              [](Floats& o) { lw::copy(lw::gelu(evaluate(o.in[0] + o.in[1], o.out[0])), o.out[0]); }),
        steps("gated_residual",
              [](Floats& o) {
                lw::copy(o.in[0] + evaluate(lw::sigmoid(o.in[1]), o.out[0]) * o.in[2], o.out[0]);
              }),
        {"distance", distance, {Type::f32}},
    });

}  // namespace
}  // namespace bench::kernels
