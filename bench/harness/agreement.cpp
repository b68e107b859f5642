#include <algorithm>
#include <sstream>

#include "harness/result.hpp"

namespace bench {
namespace {

/// Wide enough for peers that sum naively or round between steps, and far below what a wrong formula gives.
double tolerance(const Problem& problem, const Array& output, double scale) {
  if (output.type == Type::i64) return 0;
  if (element_bytes(output.type) == 1) return 1;
  constexpr double smallest_float16 = 0x1p-24;
  // A peer's plain `float` sum drifts in proportion to its length: by 0.4% over 14 million elements. Its
  // product drifts by 4% over 10 million.
  double drift = problem.spec.operation == "prod" ? 0x1p-26 : 1e-9;
  for (const Index axis : problem.axes)
    drift *= static_cast<double>(problem.spec.shape[static_cast<std::size_t>(axis)]);
  switch (problem.spec.type) {
    case Type::f64: return 1e-8 * scale;
    case Type::f32: return (2e-3 + drift) * scale;
    case Type::f16: return 1e-2 * scale + smallest_float16;
    default: return 5e-2 * scale;
  }
}

}  // namespace

std::string check_agreement(const Problem& problem, const std::vector<Entrant>& entrants) {
  const auto computing =
      std::ranges::count_if(entrants, [](const Entrant& each) { return each.library != Library::limit; });
  if (computing < 2) return {};

  const Entrant& first = entrants.front();
  first.solve(problem);
  std::vector<Array> expected;
  for (const Array& output : problem.out) expected.push_back(output.converted(output.type));

  std::ostringstream faults;
  for (const Entrant& entrant : entrants) {
    if (&entrant == &first || entrant.library == Library::limit) continue;
    entrant.solve(problem);
    for (std::size_t i = 0; i < std::min({expected.size(), first.way.outputs, entrant.way.outputs}); ++i) {
      const auto [largest, scale] = difference(expected[i], problem.out[i]);
      if (largest > tolerance(problem, expected[i], scale))
        faults << name_of(entrant.library) << " differs from " << name_of(first.library) << " by " << largest
               << " in output " << i << " (largest value " << scale << "). ";
    }
  }
  return faults.str();
}

}  // namespace bench
