#pragma once

#include "support/binding.hpp"

namespace lanewise_test::bindings {

constexpr Binding sum("sum", [](const auto& c, const Problem& p) {
  lw::sum(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding mean("mean", [](const auto& c, const Problem& p) {
  lw::mean(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding prod("prod", [](const auto& c, const Problem& p) {
  lw::prod(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding min("min", [](const auto& c, const Problem& p) {
  lw::min(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding max("max", [](const auto& c, const Problem& p) {
  lw::max(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding argmin("argmin", [](const auto& c, const Problem& p) {
  lw::argmin(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding argmax("argmax", [](const auto& c, const Problem& p) {
  lw::argmax(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding asum("asum", [](const auto& c, const Problem& p) {
  lw::asum(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding nrm2("nrm2", [](const auto& c, const Problem& p) {
  lw::nrm2(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding logsumexp("logsumexp", [](const auto& c, const Problem& p) {
  lw::logsumexp(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding count_nonfinite("count_nonfinite", [](const auto& c, const Problem& p) {
  lw::count_nonfinite(c.input("x"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding var("var", [](const auto& c, const Problem& p) {
  lw::var(c.input("x"), c.output("out"), {.axes = p.axes, .correction = p.correction, .on = c.on});
});

constexpr Binding stddev("stddev", [](const auto& c, const Problem& p) {
  lw::stddev(c.input("x"), c.output("out"), {.axes = p.axes, .correction = p.correction, .on = c.on});
});

constexpr Binding mean_var("mean_var", [](const auto& c, const Problem& p) {
  lw::mean_var(c.input("x"), c.output("mean"), c.output("var"),
               {.axes = p.axes, .correction = p.correction, .on = c.on});
});

constexpr Binding dot("dot", [](const auto& c, const Problem& p) {
  lw::dot(c.input("x"), c.input("other"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding mean_spatial("mean_spatial", [](const auto& c, const Problem&) {
  lw::mean_spatial(c.input("x"), c.output("out"), {.on = c.on});
});

constexpr Binding distance("nrm2 of a difference", [](const auto& c, const Problem& p) {
  lw::nrm2(c.input("x") - c.input("other"), c.output("out"), {.axes = p.axes, .on = c.on});
});

constexpr Binding accumulated_sum("sum to add_to", [](const auto& c, const Problem& p) {
  lw::sum(c.input("x"), lw::add_to(c.output("out")), {.axes = p.axes, .on = c.on});
});

}  // namespace lanewise_test::bindings
