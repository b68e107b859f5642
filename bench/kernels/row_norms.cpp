#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration row_norms(
    Library::lanewise,
    {
        offer<bfloat16>("layer_norm", [](auto& o) { lw::layer_norm(o.in[0], o.in[1], o.in[2], o.out[0]); }),
        offer<float16>("rms_norm", [](auto& o) { lw::rms_norm(o.in[0], o.in[1], o.out[0]); }),
        offer<float16>("l2_normalize",
                       [](auto& o) { lw::l2_normalize(o.in[0], o.out[0], {.axes = o.axes}); }),
    });

}  // namespace
}  // namespace bench::kernels
