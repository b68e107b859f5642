#pragma once

#include "support/binding.hpp"

namespace lanewise_test {

template <class From, class To>
using Converting = With<From, From, To>;

namespace bindings {

constexpr Binding copy("copy", [](const auto& c, const Problem&) {
  lw::copy(c.input("x"), c.output("y"), {.on = c.on});
});

constexpr Binding add_to("copy to add_to", [](const auto& c, const Problem&) {
  lw::copy(c.input("x"), lw::add_to(c.output("y")), {.on = c.on});
});

constexpr Binding arithmetic("copy of arithmetic", [](const auto& c, const Problem&) {
  lw::copy((c.input("x") - c.parameter("shift")) * c.input("gain"), c.output("y"), {.on = c.on});
});

constexpr Binding where("copy of where", [](const auto& c, const Problem&) {
  lw::copy(lw::where(c.mask("keep"), c.input("x"), c.parameter("other")), c.output("y"), {.on = c.on});
});

constexpr Binding quantize("copy to quantize", [](const auto& c, const Problem& p) {
  lw::copy(c.input("x"), lw::quantize(c.output("y"), p.scale, p.zero_point), {.on = c.on});
});

constexpr Binding dequantize("copy of dequantize", [](const auto& c, const Problem& p) {
  lw::copy(lw::dequantize(c.input("x"), p.scale, p.zero_point), c.output("y"), {.on = c.on});
});

}  // namespace bindings
}  // namespace lanewise_test
