#pragma once

#include "harness/problem.hpp"
#include "harness/random.hpp"

namespace bench {

/// Draws a case of any element type and layout, from the size of the first cache to that of main memory.
Case draw_case(const Operation& operation, Random& random);

}  // namespace bench
