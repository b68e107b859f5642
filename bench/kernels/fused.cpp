#include <cmath>

#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration fused(
    Library::lanewise,
    {
        offer("add_group_norm_silu",
              [](auto& o) {
                lw::group_norm(o.in[0] + o.in[3], o.in[1], o.in[2], lw::through(lw::silu, o.out[0]),
                               {.groups = o.number});
              }),
        offer("add_rms_norm",
              [](auto& o) { lw::rms_norm(lw::tee(o.in[0] + o.in[2], o.out[1]), o.in[1], o.out[0]); }),
        offer("masked_softmax",
              [](auto& o) {
                lw::softmax(lw::where(as<bool>(o.in[1]), o.in[0] * attention_scale, -INFINITY), o.out[0]);
              }),
        offer("distance", [](auto& o) { lw::nrm2(o.in[0] - o.in[1], o.out[0], {.axes = o.axes}); }),
    });

}  // namespace
}  // namespace bench::kernels
