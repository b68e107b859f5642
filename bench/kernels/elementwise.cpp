#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const auto copy = [](auto& o) { lw::copy(o.in[0], o.out[0]); };

const Registration elementwise(
    Library::lanewise,
    {
        offer("copy", copy),
        offer("transpose", copy),
        offer("gated_residual",
              [](auto& o) { lw::copy(o.in[0] + lw::sigmoid(o.in[1]) * o.in[2], o.out[0]); }),
        offer("bias_gelu", [](auto& o) { lw::copy(lw::gelu(o.in[0] + o.in[1]), o.out[0]); }),
        offer("quantize",
              [](auto& o) {
                lw::copy(o.in[0], lw::quantize(as<std::uint8_t>(o.out[0]), quantum, zero_point));
              }),
        offer("dequantize",
              [](auto& o) {
                lw::copy(lw::dequantize(as<std::uint8_t>(o.in[0]), quantum, zero_point), o.out[0]);
              }),
    });

}  // namespace
}  // namespace bench::kernels
