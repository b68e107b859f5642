#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "support/property.hpp"

namespace lanewise_test {

/// Makes the calling test case run once for each registered operation, and gives that operation's kernels.
inline Kernels each_operation() { return kernels_of(GENERATE(from_range(registered_operations()))); }

/// The rounds of `Size::tail` in which every kernel meets every length in each of the four shapes.
inline Index every_tail(const Kernels& kernels) {
  return 4 * longest_tail * static_cast<Index>(kernels.size());
}

}  // namespace lanewise_test
