#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "support/shape.hpp"

namespace lanewise_test {

/// SplitMix64. The standard distributions differ between libraries, and a seed must replay anywhere.
class Random {
 public:
  explicit Random(std::string_view seed) {
    for (const char letter : seed) state_ = bits() + static_cast<unsigned char>(letter);
  }

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// From `low` to `high`, both included.
  Index integer(Index low, Index high) {
    return low + static_cast<Index>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }

  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }

  /// Bell-shaped, with mean 0 and variance 1, between -3 and 3.
  double bell() { return uniform(-1, 1) + uniform(-1, 1) + uniform(-1, 1); }

  /// From `low` to `high`, evenly spread over the exponents.
  Real magnitude(Real low, Real high) { return low * std::pow(high / low, Real{uniform()}); }

  bool chance(double probability) { return uniform() < probability; }
  Real sign() { return chance(0.5) ? 1 : -1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  Shape shuffled(Shape items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[bits() % i]);
    return items;
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace lanewise_test
