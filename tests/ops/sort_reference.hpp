#pragma once

// Inputs for the sorts, and their order by plain comparison.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <vector>

namespace lanewise_test::sorting {

enum class Spread { any_bits, few, around_zero, one_frequent, rising, falling, constant, two_clusters };

inline constexpr Spread spreads[] = {Spread::any_bits,     Spread::few,         Spread::around_zero,
                                     Spread::one_frequent, Spread::rising,      Spread::falling,
                                     Spread::constant,     Spread::two_clusters};

template <class T>
std::vector<T> draw(std::size_t count, Spread spread) {
  std::vector<T> result(count);
  std::uint64_t state = count;
  for (std::size_t i = 0; i < count; ++i) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    std::uint64_t bits = state ^ state >> 32;
    std::int64_t number = 7;
    if (spread == Spread::few) number = 8 * static_cast<std::int64_t>(bits % 5);
    if (spread == Spread::around_zero) number = static_cast<std::int64_t>(bits % 20001) - 10000;
    if (spread == Spread::one_frequent && bits % 11 == 0) number = static_cast<std::int64_t>(bits % 50000);
    if (spread == Spread::rising) number = static_cast<std::int64_t>(i / 3);
    if (spread == Spread::falling) number = static_cast<std::int64_t>(count - i);
    result[i] = static_cast<T>(number);
    if (spread == Spread::two_clusters) bits &= std::uint64_t{1} << (8 * sizeof(T) - 2) | 0xfff;
    if (spread == Spread::any_bits || spread == Spread::two_clusters) {
      std::memcpy(static_cast<void*>(&result[i]), &bits, sizeof(T));
    }
  }
  return result;
}

/// `long double` holds every 64-bit integer on the platforms that the tests run on.
template <class T>
std::vector<long double> widen(const std::vector<T>& values) {
  std::vector<long double> result;
  for (const T value : values) result.push_back(static_cast<long double>(value));
  return result;
}

inline bool precedes(long double a, long double b) { return !std::isnan(a) && (std::isnan(b) || a < b); }

inline std::vector<std::size_t> first_integers(std::size_t count) {
  std::vector<std::size_t> result(count);
  std::iota(result.begin(), result.end(), std::size_t{0});
  return result;
}

inline std::vector<std::size_t> stable_order(const std::vector<long double>& keys, bool descending) {
  std::vector<std::size_t> order = first_integers(keys.size());
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    if (precedes(keys[a], keys[b])) return !descending;
    return precedes(keys[b], keys[a]) ? descending : a < b;
  });
  return order;
}

template <class T>
std::vector<T> pick(const std::vector<T>& values, const std::vector<std::size_t>& positions) {
  std::vector<T> result;
  for (const std::size_t position : positions) result.push_back(values[position]);
  return result;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

}  // namespace lanewise_test::sorting
