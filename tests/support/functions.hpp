#pragma once

#include <string_view>

#include "support/verdict.hpp"

namespace lanewise_test {

/// Arguments for an element-wise function: the special values, then `count` others, some close together near
/// zero and some over the whole range of `type`.
Values function_arguments(Type type, Index count);

/// Whether `y` is within the named function's ulp bound of its exact value at `x`.
Verdict is_function_of(std::string_view name, const Array& y, const Values& x);

}  // namespace lanewise_test
