#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>

namespace bench {

/// SplitMix64. Unlike <random>'s distributions, it gives the same draws with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Mean 0 and variance 1: the sum of four uniform 16-bit values.
  double near_normal() {
    const std::uint64_t word = bits();
    const auto sum = (word & 0xffff) + (word >> 16 & 0xffff) + (word >> 32 & 0xffff) + (word >> 48);
    return (static_cast<double>(sum) / 0xffff - 2) * std::sqrt(3.0);
  }

  /// In [low, high].
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(uniform() * static_cast<double>(high - low + 1));
  }

  /// In [low, high], with every doubling equally likely.
  std::int64_t log_between(std::int64_t low, std::int64_t high) {
    const auto start = static_cast<double>(low);
    return static_cast<std::int64_t>(start * std::pow(static_cast<double>(high + 1) / start, uniform()));
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

 private:
  std::uint64_t state_;
};

}  // namespace bench
