#include "support/property.hpp"

#include <catch2/catch_test_macros.hpp>
#include <cstdio>
#include <cstdlib>

namespace lanewise_test {
namespace {

std::string setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

std::string seed() { return setting("LANEWISE_TEST_SEED", "1"); }

std::string case_name(const Kernel& kernel, Size size, Index round) {
  const char* size_name = size == Size::small ? "/small/" : size == Size::tail ? "/tail/" : "/large/";
  return std::string(kernel.operation->name) + size_name + std::to_string(round);
}

Verdict judge(Call& call, Random& random, const Property& property) {
  try {
    return property(call, random);
  } catch (const std::exception& error) {
    return {std::string("threw: ") + error.what()};
  }
}

}  // namespace

Random seeded(const std::string& purpose) { return Random(seed() + "/" + purpose); }

Index scaled_rounds(Index usual) { return usual * std::stoll(setting("LANEWISE_TEST_ROUNDS", "1")); }

Verdict accuracy(Call& call, Random&) { return runs_accurately(call); }

void for_each_call(std::initializer_list<std::string_view> operations, const Problem& problem,
                   const std::function<void(Call&)>& visit, std::span<const Layout> layouts) {
  for (const std::string_view operation : operations) {
    for (const Kernel& kernel : kernels_of(operation)) {
      for (const Layout layout : layouts) {
        Call call(kernel, problem, layout);
        INFO(to_string(call));
        visit(call);
      }
    }
  }
}

Verdict holds_for(const Kernels& kernels, Size size, Index rounds, const Property& property) {
  constexpr int most_shown = 3;
  const std::string only = setting("LANEWISE_TEST_CASE", "");
  const auto kernel_count = static_cast<Index>(kernels.size());
  std::string faults;
  int failures = 0;
  for (Index round = 0; round < scaled_rounds(rounds); ++round) {
    // Every kernel meets every tail. Elsewhere the seed decides which kernel meets which regime.
    const Index turn =
        size == Size::tail ? round : round + seeded("turn").integer(0, 100) + round / regime_count;
    const Kernel& kernel = kernels[static_cast<std::size_t>(turn % kernel_count)];
    const std::string name = case_name(kernel, size, round);
    if (!only.empty() && only != name && only != kernel.operation->name) continue;

    const std::string replay =
        "LANEWISE_TEST_SEED=" + seed() + " LANEWISE_TEST_CASE='" + name + "'" +
        (round < rounds ? "" : " LANEWISE_TEST_ROUNDS=" + std::to_string(round / rounds + 1));

    const Draw start{seeded(name), size, size == Size::tail ? round / kernel_count : round};
    Draw draw = start;
    Call call(kernel, draw);
    INFO(replay);  // For a crash.
    if (only == name) std::puts(to_string(call).c_str());
    const Verdict verdict = judge(call, draw.random, property);
    if (verdict || ++failures > most_shown) continue;
    draw = start;
    faults += "\n" + verdict.fault + "\n" + to_string(Call(kernel, draw)) + "\n  " + replay;
  }
  return {failures == 0 ? "" : std::to_string(failures) + " cases fail" + faults};
}

}  // namespace lanewise_test
