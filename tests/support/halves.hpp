#pragma once

#include "support/array.hpp"

namespace lanewise_test {

/// All 65,536 bit patterns of a 16-bit type.
Array every_value(Type half);

/// For every `step`-th pair of neighbours in `half`, of both signs and up to infinity: the point halfway, and
/// the values of `wide` just below and above it.
Values ties(Type half, Type wide, Index step = 1);

}  // namespace lanewise_test
