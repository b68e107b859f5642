// Checked: what holds for every operation. The rules of single operations are with their hard inputs.

#include <algorithm>
#include <array>

#include "promises/every_operation.hpp"

namespace lanewise_test {
namespace {

/// The library function behind an operation such as "softmax of where".
std::string_view function_name(const Call& call) {
  const std::string_view name = call.kernel.operation->name;
  return name.substr(0, name.find(' '));
}

/// An expression's own operands are checked when it is built, before the operation that would be named.
bool takes_expression(const Call& call) {
  return call.kernel.operation->name.find(" of ") != std::string::npos;
}

/// A call in which no extent is 1, so that no wrong shape can pass as a broadcast.
Call plain_call(const Kernel& kernel) {
  const bool is_spatial = kernel.operation->name == "mean_spatial";
  Problem problem{.shape = {3, 4, 5}, .groups = 2, .broadcast = Shape{5}};
  if (is_spatial) problem = {.shape = {3, 4, 5, 6}, .axes = {1, 2}};
  if (kernel.operation->name == "embedding_grad_sorted") problem.shape = {12, 5};
  return {kernel, problem};
}

bool takes_axes(const Call& call) {
  const std::string_view name = function_name(call);
  const auto starts_name = [&](std::string_view start) { return name.starts_with(start); };
  return std::ranges::none_of(
      std::array{"copy", "group_", "instance_", "batch_", "embedding", "index_", "mean_spatial"},
      starts_name);
}

TEST_CASE("an operand of the wrong shape is refused with nothing written") {
  const Kernel kernel = each_operation().front();
  const Call valid = plain_call(kernel);
  INFO(to_string(valid));
  REQUIRE_NOTHROW(valid.run());
  for (const Operand& operand : valid.operands) {
    Shape shape = operand.array.shape();
    // The reduced axis of a lone input is free, and so is spare room for the rows of a sparse gradient.
    if (shape.empty() || operand.name == "rows") continue;
    const bool is_reduced = operand.name == "x" && valid.operands.back().array.shape().size() == 2 &&
                            valid.operands.back().role == Role::output;
    (is_reduced ? shape.front() : shape.back()) += 2;
    Call call = plain_call(kernel);
    call[operand.name] = Array(operand.array.type(), broadcast_to(0, shape));
    CAPTURE(operand.name);
    CHECK(is_refused(call, takes_expression(call) ? "" : function_name(call)));
  }
}

TEST_CASE("an axis that is out of range or repeated is refused with nothing written") {
  Call call = plain_call(each_operation().front());
  if (!takes_axes(call)) return;
  const bool takes_one_axis =
      function_name(call).find("softmax") != std::string::npos || function_name(call) == "cross_entropy";
  for (const Shape& axes : {Shape{3}, Shape{-4}, Shape{(Index{1} << 32) + 2}, Shape{2, -1}}) {
    if (takes_one_axis && axes.size() > 1) continue;
    call.problem.axes = axes;
    INFO(to_string(call));
    CHECK(is_refused(call, function_name(call)));
  }
}

}  // namespace
}  // namespace lanewise_test
