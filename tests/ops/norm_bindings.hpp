#pragma once

#include "support/binding.hpp"

namespace lanewise_test::bindings {

constexpr Binding group_norm("group_norm", [](const auto& c, const Problem& p) {
  lw::group_norm(c.input("x"), c.parameter("gamma"), c.parameter("beta"), c.output("y"),
                 {.groups = p.groups, .eps = p.eps, .channel_axis = p.channel_axis, .on = c.on});
});

constexpr Binding instance_norm("instance_norm", [](const auto& c, const Problem& p) {
  lw::instance_norm(c.input("x"), c.parameter("gamma"), c.parameter("beta"), c.output("y"),
                    {.eps = p.eps, .channel_axis = p.channel_axis, .on = c.on});
});

constexpr Binding batch_norm("batch_norm", [](const auto& c, const Problem& p) {
  lw::batch_norm(c.input("x"), c.parameter("mean"), c.parameter("var"), c.parameter("gamma"),
                 c.parameter("beta"), c.output("y"),
                 {.eps = p.eps, .channel_axis = p.channel_axis, .on = c.on});
});

constexpr Binding batch_norm_train("batch_norm_train", [](const auto& c, const Problem& p) {
  lw::batch_norm_train(c.input("x"), c.parameter("gamma"), c.parameter("beta"), c.output("y"),
                       c.parameter_output("running_mean"), c.parameter_output("running_var"),
                       {.momentum = p.momentum, .eps = p.eps, .channel_axis = p.channel_axis, .on = c.on});
});

constexpr Binding layer_norm("layer_norm", [](const auto& c, const Problem& p) {
  lw::layer_norm(c.input("x"), c.parameter("gamma"), c.parameter("beta"), c.output("y"),
                 {.axes = p.axes, .eps = p.eps, .on = c.on});
});

constexpr Binding rms_norm("rms_norm", [](const auto& c, const Problem& p) {
  lw::rms_norm(c.input("x"), c.parameter("gamma"), c.output("y"), {.axes = p.axes, .eps = p.eps, .on = c.on});
});

constexpr Binding l2_normalize("l2_normalize", [](const auto& c, const Problem& p) {
  lw::l2_normalize(c.input("x"), c.output("y"), {.axes = p.axes, .eps = p.eps, .on = c.on});
});

constexpr Binding group_norm_backward("group_norm_backward", [](const auto& c, const Problem& p) {
  lw::group_norm_backward(c.input("dy"), c.input("x"), c.parameter("gamma"), c.output("dx"),
                          c.parameter_output("dgamma"), c.parameter_output("dbeta"),
                          {.groups = p.groups, .eps = p.eps, .channel_axis = p.channel_axis, .on = c.on});
});

constexpr Binding batch_norm_train_backward("batch_norm_train_backward", [](const auto& c, const Problem& p) {
  lw::batch_norm_train_backward(c.input("dy"), c.input("x"), c.parameter("gamma"), c.output("dx"),
                                c.parameter_output("dgamma"), c.parameter_output("dbeta"),
                                {.eps = p.eps, .channel_axis = p.channel_axis, .on = c.on});
});

constexpr Binding layer_norm_backward("layer_norm_backward", [](const auto& c, const Problem& p) {
  lw::layer_norm_backward(c.input("dy"), c.input("x"), c.parameter("gamma"), c.output("dx"),
                          c.parameter_output("dgamma"), c.parameter_output("dbeta"),
                          {.axes = p.axes, .eps = p.eps, .on = c.on});
});

constexpr Binding rms_norm_backward("rms_norm_backward", [](const auto& c, const Problem& p) {
  lw::rms_norm_backward(c.input("dy"), c.input("x"), c.parameter("gamma"), c.output("dx"),
                        c.parameter_output("dgamma"), {.axes = p.axes, .eps = p.eps, .on = c.on});
});

constexpr Binding l2_normalize_backward("l2_normalize_backward", [](const auto& c, const Problem& p) {
  lw::l2_normalize_backward(c.input("dy"), c.input("x"), c.output("dx"),
                            {.axes = p.axes, .eps = p.eps, .on = c.on});
});

constexpr Binding group_norm_silu("group_norm of a sum through silu", [](const auto& c, const Problem& p) {
  lw::group_norm(c.input("x") + c.input("skip"), c.parameter("gamma"), c.parameter("beta"),
                 lw::through(lw::silu, c.output("y")),
                 {.groups = p.groups, .eps = p.eps, .channel_axis = p.channel_axis, .on = c.on});
});

constexpr Binding residual_rms_norm("rms_norm of tee", [](const auto& c, const Problem& p) {
  const auto residual = c.output("residual");
  lw::rms_norm(lw::tee(residual + c.input("x"), residual), c.parameter("gamma"), c.output("y"),
               {.axes = p.axes, .eps = p.eps, .on = c.on});
});

}  // namespace lanewise_test::bindings
