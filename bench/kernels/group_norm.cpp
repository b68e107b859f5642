#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration group_norm(
    Library::lanewise,
    {
        offer<double, float16, bfloat16>("group_norm",
                                         [](auto& o) {
                                           lw::group_norm(o.in[0], o.in[1], o.in[2], o.out[0],
                                                          {.groups = o.number});
                                         }),
        offer("instance_norm", [](auto& o) { lw::instance_norm(o.in[0], o.in[1], o.in[2], o.out[0]); }),
        offer<bfloat16>("group_norm_silu",
                        [](auto& o) {
                          lw::group_norm(o.in[0], o.in[1], o.in[2], lw::through(lw::silu, o.out[0]),
                                         {.groups = o.number});
                        }),
    });

}  // namespace
}  // namespace bench::kernels
