// No operation reads or writes outside its views. A fault here ends the program and names the case.

#include <deque>

#include "promises/every_operation.hpp"
#include "support/mapping.hpp"

namespace lanewise_test {
namespace {

/// Runs the call with each operand's first byte just after a guard page, then its last byte just before one.
Verdict stays_inside(Call& call, Random&) {
  static std::deque<Mapping> mappings;
  while (mappings.size() < call.operands.size()) mappings.emplace_back(1 << 20);

  const Call unguarded = call.clone();
  unguarded.run();
  for (const bool at_end : {false, true}) {
    Call guarded = call;
    auto mapping = mappings.begin();
    for (Operand& operand : guarded.operands) {
      const std::size_t size = operand.array.footprint().size();
      operand.array = operand.array.placed_at(at_end ? mapping->end() - size : mapping->begin());
      ++mapping;
    }
    const Verdict verdict = same_outputs(guarded.run(), unguarded);
    if (!verdict) return verdict;
  }
  return {};
}

TEST_CASE("no access leaves a view, at any tail length") {
  const Kernels kernels = each_operation();
  CHECK(holds_for(kernels, Size::tail, every_tail(kernels), stays_inside));
}

TEST_CASE("no access leaves a view, with any strides and data") {
  CHECK(holds_for(each_operation(), Size::small, 100, stays_inside));
}

TEST_CASE("results are within their bounds at every tail length") {
  const Kernels kernels = each_operation();
  CHECK(holds_for(kernels, Size::tail, every_tail(kernels), accuracy));
}

}  // namespace
}  // namespace lanewise_test
