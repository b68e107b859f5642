#pragma once

#include <cmath>

#include "support/binding.hpp"

namespace lanewise_test::bindings {

constexpr Binding softmax("softmax", [](const auto& c, const Problem& p) {
  lw::softmax(c.input("x"), c.output("y"), {.axis = p.axis(), .on = c.on});
});

constexpr Binding log_softmax("log_softmax", [](const auto& c, const Problem& p) {
  lw::log_softmax(c.input("x"), c.output("y"), {.axis = p.axis(), .on = c.on});
});

constexpr Binding softmax_backward("softmax_backward", [](const auto& c, const Problem& p) {
  lw::softmax_backward(c.input("dy"), c.input("y"), c.output("dx"), {.axis = p.axis(), .on = c.on});
});

constexpr Binding log_softmax_backward("log_softmax_backward", [](const auto& c, const Problem& p) {
  lw::log_softmax_backward(c.input("dy"), c.input("y"), c.output("dx"), {.axis = p.axis(), .on = c.on});
});

constexpr Binding softmax_grad("softmax_grad", [](const auto& c, const Problem& p) {
  lw::softmax_grad(c.input("x"), c.indices("labels"), c.output("dx"),
                   {.axis = p.axis(), .ignore = p.ignore, .alpha = p.smoothing, .on = c.on});
});

constexpr Binding cross_entropy("cross_entropy", [](const auto& c, const Problem& p) {
  c.returned("loss", lw::cross_entropy(c.input("x"), c.indices("labels"), c.output("dx"),
                                       {.axis = p.axis(),
                                        .ignore = p.ignore,
                                        .label_smoothing = p.smoothing,
                                        .reduction = p.mean_loss ? lw::Reduction::mean : lw::Reduction::sum,
                                        .on = c.on}));
});

// The product is not exact, so it must not be fused into the subtraction of the maximum in only one pass.
constexpr Binding masked_softmax("softmax of where", [](const auto& c, const Problem& p) {
  lw::softmax(lw::where(c.mask("keep"), c.input("x") * 0.3f, -INFINITY), c.output("y"),
              {.axis = p.axis(), .on = c.on});
});

}  // namespace lanewise_test::bindings
