#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration norm_backward(
    Library::lanewise,
    {
        offer("group_norm_backward",
              [](auto& o) {
                lw::group_norm_backward(o.in[0], o.in[1], o.in[2], o.out[0], o.out[1], o.out[2],
                                        {.groups = o.number});
              }),
        offer("batch_norm_train_backward",
              [](auto& o) {
                lw::batch_norm_train_backward(o.in[0], o.in[1], o.in[2], o.out[0], o.out[1], o.out[2]);
              }),
        offer("layer_norm_backward",
              [](auto& o) {
                lw::layer_norm_backward(o.in[0], o.in[1], o.in[2], o.out[0], o.out[1], o.out[2]);
              }),
        offer("rms_norm_backward",
              [](auto& o) { lw::rms_norm_backward(o.in[0], o.in[1], o.in[2], o.out[0], o.out[1]); }),
        offer("l2_normalize_backward",
              [](auto& o) { lw::l2_normalize_backward(o.in[0], o.in[1], o.out[0], {.axes = o.axes}); }),
    });

}  // namespace
}  // namespace bench::kernels
