// Each backward pass is the derivative of its forward pass, whatever the references say.

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

/// The derivative of `objective()` by each element of `variable`, by central differences.
template <class Objective>
Values differences(const Array& variable, Objective objective) {
  constexpr Real step = 0x1p-18L;
  const Values start = variable.values();
  Values slopes = start;
  for (Index i = 0; i < start.size(); ++i) {
    const auto at = [&](Real shift) {
      Values moved = start;
      moved[i] += shift;
      variable.assign(moved);
      return objective();
    };
    slopes[i] = (at(step) - at(-step)) / (2 * step);
  }
  variable.assign(start);
  return slopes;
}

constexpr Real tolerance = 1e-7L;

/// Compares each gradient `d<name>` of the backward pass with the slope of `sum(dy * y)` by `<name>`.
void check_backward(const std::string& name, const Problem& problem) {
  Random random = seeded(name);
  Call forward(kernel_of(name, Type::f64), problem),
      backward(kernel_of(name + "_backward", Type::f64), problem);
  forward.randomize(random).run();
  backward.randomize(random);
  for (const Operand& operand : backward.operands) {
    if (is_read_only(operand.role) && operand.name != "dy")
      operand.array.assign(forward.values(operand.name));
  }
  backward.run();

  const Values dy = backward.values("dy");
  const auto objective = [&] { return sum(dy * forward.run().values("y"), all_axes(dy.shape))[0]; };
  for (const Operand& gradient : backward.operands) {
    if (is_read_only(gradient.role)) continue;
    CAPTURE(name, gradient.name);
    CHECK(holds(gradient.array, differences(forward[gradient.name.substr(1)], objective), tolerance));
  }
}

TEST_CASE("the gradients of the norms agree with finite differences") {
  for (const Index channel_axis : {1, -1}) {
    for (const char* name : {"group_norm", "batch_norm_train"}) {
      check_backward(name, {.shape = {3, 6, 4}, .groups = 2, .channel_axis = channel_axis, .eps = 0.01});
    }
  }
  for (const Shape& axes : {Shape{-1}, Shape{1}, Shape{0, 2}}) {
    for (const char* name : {"layer_norm", "rms_norm", "l2_normalize"}) {
      check_backward(name, {.shape = {3, 6, 5}, .axes = axes, .eps = 0.01});
    }
  }
  check_backward("l2_normalize", {.shape = {3, 4}, .eps = 1000});
}

TEST_CASE("the gradients of the softmax family agree with finite differences") {
  for (const Index axis : {0, 1, 2}) {
    for (const char* name : {"softmax", "log_softmax"})
      check_backward(name, {.shape = {3, 6, 5}, .axes = {axis}});

    Random random = seeded("cross_entropy");
    Call call(kernel_of("cross_entropy", Type::f64),
              {.shape = {3, 6, 5}, .axes = {axis}, .smoothing = 0.1, .mean_loss = axis != 0});
    call.randomize(random).problem.ignore = 1;
    const Values slopes = differences(call["x"], [&] { return call.run().values("loss")[0]; });
    CHECK(holds(call.run()["dx"], slopes, tolerance));
  }
}

TEST_CASE("embedding_grad agrees with finite differences") {
  Random random = seeded("embedding");
  const Problem problem{.shape = {4, 5, 3}};
  Call forward(kernel_of("embedding", Type::f64), problem),
      backward(kernel_of("embedding_grad", Type::f64), problem);
  forward.randomize(random);
  backward.randomize(random).set("indices", forward.values("indices")).set("table", 0).run();
  const auto objective = [&] {
    return sum(backward.values("x") * forward.run().values("out"), {0, 1, 2})[0];
  };
  CHECK(holds(backward["table"], differences(forward["table"], objective), tolerance));
}

}  // namespace
}  // namespace lanewise_test
