// Reproducible: the same bits on any number of threads, at any address and in any batch.

#include <algorithm>

#include "promises/every_operation.hpp"

namespace lanewise_test {
namespace {

Verdict same_on_any_threads(Call& call, Random& random) {
  Call serial = call.clone();
  serial.execution = {.threads = 1};
  serial.run();
  for (const Execution execution : {Execution{2}, Execution{3}, Execution{7}, Execution{5, true}}) {
    Call threaded = call.clone(random.integer(0, 17));
    threaded.execution = execution;
    const Verdict verdict = same_outputs(threaded.run(), serial);
    if (!verdict) return {"on " + std::to_string(execution.threads) + " threads, " + verdict.fault};
  }
  return {};
}

Verdict same_at_any_address(Call& call, Random& random) {
  const Call moved = call.clone(random.integer(0, 17));
  return same_outputs(moved.run(), call.run());
}

Call samples(Call call, Index begin, Index end) {
  for (Operand& operand : call.operands) {
    if (operand.role == Role::input || operand.role == Role::output)
      operand.array = operand.array.slice(0, begin, end);
  }
  call.problem.shape[0] = end - begin;
  return call;
}

Verdict same_in_any_batch(Call& call, Random& random) {
  if (!call.problem.batched || call.problem.shape[0] < 2) return {};
  const Index count = call.problem.shape[0];
  const Call untouched = call.clone();
  call.run();
  for (const Index size : {Index{1}, random.integer(1, count - 1)}) {
    const Index begin = random.integer(0, count - size);
    const Call part = samples(untouched, begin, begin + size).clone(),
               whole = samples(call, begin, begin + size);
    part.run();
    for (const Operand& operand : part.operands) {
      const Verdict verdict =
          operand.role == Role::output ? same_bits(operand.array, whole[operand.name]) : Verdict{};
      if (!verdict)
        return {std::to_string(size) + " samples from " + std::to_string(begin) + ": " + verdict.fault};
    }
  }
  return {};
}

TEST_CASE("the bits do not depend on the threads") {
  CHECK(holds_for(each_operation(), Size::large, regime_count + 2, same_on_any_threads));
}

TEST_CASE("the bits do not depend on the addresses") {
  CHECK(holds_for(each_operation(), Size::small, 100, same_at_any_address));
}

TEST_CASE("the bits of a sample do not depend on its batch") {
  const Kernels kernels = each_operation();
  CHECK(holds_for(kernels, Size::small, 300, same_in_any_batch));
  CHECK(holds_for(kernels, Size::large, regime_count, same_in_any_batch));
}

TEST_CASE("shapes that have a traversal of their own keep every promise") {
  const std::string_view name = each_operation().front().operation->name;
  const std::string_view chosen[] = {
      "group_norm", "group_norm_backward", "l2_normalize", "softmax", "cross_entropy", "sum", "var",
      "argmax"};
  if (std::ranges::count(chosen, name) == 0) return;

  Random random = seeded("traversals");
  const Problem problems[] = {
      {.shape = {3, 768}, .axes = {1}, .groups = 4},            // Alone, a sample is one run.
      {.shape = {70, 12, 5, 5}, .axes = {1}, .groups = 3},      // Panels over two axes.
      {.shape = {9, 4, 7, 7}, .axes = {1, 2, 3}, .groups = 2},  // Short axes, gathered into rows.
      {.shape = {2, 6, 37, 29}, .axes = {2, 3}, .groups = 2},   // Repeated rows, with a remainder.
      {.shape = {3, 50001}, .axes = {1}},                       // A few long rows, shared at once.
      {.shape = {1, 1050, 6, 6}, .axes = {1}, .groups = 35},    // Slabs that cut the channels.
      {.shape = {2, 160, 9, 9}, .axes = {1}, .groups = 2}};     // Groups wider than a few batches.
  for (Problem problem : problems) {
    problem.batched = true;
    if (name == "softmax" || name == "cross_entropy") problem.axes.resize(1);
    const auto check = [&](Call& call) {
      CHECK(runs_accurately(call.randomize(random)));
      CHECK(same_on_any_threads(call, random));
      if (name != "group_norm_backward" && name != "cross_entropy") CHECK(same_in_any_batch(call, random));
    };
    for_each_call({name}, problem, check);
  }
}

}  // namespace
}  // namespace lanewise_test
