#include "support/halves.hpp"

#include <numeric>

namespace lanewise_test {

Array every_value(Type half) {
  constexpr Index count = 1 << 16;
  const Array all(half, {count}, {1});
  auto* bits = static_cast<std::uint16_t*>(all.data());
  std::iota(bits, bits + count, std::uint16_t{0});
  return all;
}

Values ties(Type half, Type wide, Index step) {
  std::vector<Real> points;
  Index seen = 0;
  for (Real value = 0; value <= format(half).highest; value += spacing(half, value)) {
    if (seen++ % step != 0 && value != format(half).highest) continue;
    const Real tie = value + spacing(half, value) / 2, nudge = spacing(wide, tie);
    points.insert(points.end(), {tie - nudge, tie, tie + nudge, nudge - tie, -tie, -tie - nudge});
  }
  return list(points);
}

}  // namespace lanewise_test
