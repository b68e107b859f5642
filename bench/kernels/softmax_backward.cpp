#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration softmax_backward(
    Library::lanewise,
    {
        offer("softmax_backward",
              [](auto& o) { lw::softmax_backward(o.in[0], o.in[1], o.out[0], {.axis = o.axes[0]}); }),
        offer("log_softmax_backward",
              [](auto& o) { lw::log_softmax_backward(o.in[0], o.in[1], o.out[0], {.axis = o.axes[0]}); }),
        offer("softmax_grad", [](auto& o) { lw::softmax_grad(o.in[0], as<Index>(o.in[1]), o.out[0]); }),
    });

}  // namespace
}  // namespace bench::kernels
