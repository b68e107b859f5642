#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration batch_norm(
    Library::lanewise,
    {
        offer<float16>("batch_norm",
                       [](auto& o) {
                         lw::batch_norm(o.in[0], o.in[3], o.in[4], o.in[1], o.in[2], o.out[0]);
                       }),
        offer("batch_norm_qs8",
              [](auto& o) {
                lw::batch_norm(lw::dequantize(as<std::int8_t>(o.in[0]), quantum, 0), o.in[3], o.in[4],
                               o.in[1], o.in[2], lw::quantize(as<std::int8_t>(o.out[0]), quantum, 0));
              }),
        offer("batch_norm_train",
              [](auto& o) { lw::batch_norm_train(o.in[0], o.in[1], o.in[2], o.out[0], o.out[1], o.out[2]); }),
    });

}  // namespace
}  // namespace bench::kernels
