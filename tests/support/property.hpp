#pragma once

// Seeded property tests, steered by the environment:
//   LANEWISE_TEST_SEED    any text; the default is 1
//   LANEWISE_TEST_ROUNDS  how many times the usual number of cases to draw
//   LANEWISE_TEST_CASE    only `operation`, or only the `operation/size/round` that a failure names
//   LANEWISE_TEST_REPORT  print the worst errors at the end

#include <functional>
#include <span>
#include <string>

#include "support/verdict.hpp"

namespace lanewise_test {

/// Judges one random call, which it may run and change.
using Property = std::function<Verdict(Call&, Random&)>;

/// Draws `rounds` calls, going round the kernels. The verdict describes the first few that fail and how to
/// replay them. An exception counts as a failure.
Verdict holds_for(const Kernels& kernels, Size size, Index rounds, const Property& property);

/// The property that `runs_accurately` checks.
Verdict accuracy(Call& call, Random& random);

/// Visits a neutral call of `problem` for every registered kernel of the operations, in each of `layouts`.
void for_each_call(std::initializer_list<std::string_view> operations, const Problem& problem,
                   const std::function<void(Call&)>& visit, std::span<const Layout> layouts = all_layouts);

/// A generator seeded by LANEWISE_TEST_SEED and `purpose`.
Random seeded(const std::string& purpose);

/// `usual` times LANEWISE_TEST_ROUNDS.
Index scaled_rounds(Index usual);

}  // namespace lanewise_test
