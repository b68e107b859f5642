#pragma once

// Sets of axes and of operands are bit masks. The functions of <bit> would do, but at -O0 they are
// symbols that files built for different instruction sets share.

#include <lanewise/core/integer.hpp>

#include <bit>

namespace lanewise::inline LANEWISE_ISA::detail {

#ifdef __GNUC__
inline int lowest_bit(std::uint64_t set) { return __builtin_ctzll(set); }
inline int highest_bit(std::uint64_t set) { return set == 0 ? -1 : 63 - __builtin_clzll(set); }
inline int bit_count(std::uint64_t set) { return __builtin_popcountll(set); }
#else
inline int lowest_bit(std::uint64_t set) { return std::countr_zero(set); }
inline int highest_bit(std::uint64_t set) { return 63 - std::countl_zero(set); }
inline int bit_count(std::uint64_t set) { return std::popcount(set); }
#endif

/// The base-2 logarithm of a positive number, rounded down.
inline int floor_log2(Index value) { return highest_bit(static_cast<std::uint64_t>(value)); }

/// The members of a set, for a range-for.
struct Members {
  std::uint64_t set;

  Members begin() const { return *this; }
  Members end() const { return {0}; }
  bool operator!=(const Members&) const { return set != 0; }
  int operator*() const { return lowest_bit(set); }
  void operator++() { set &= set - 1; }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
