#pragma once

// One pass of a radix sort: count the keys of each digit, turn the counts into places, and move the pairs.

#include <lanewise/engine/sort_order.hpp>

#include <cstring>

namespace lanewise::inline LANEWISE_ISA::detail {

template <class Key, class Payload>
struct Pairs {
  Key* keys;
  Payload* payload;

  Pairs operator+(Index offset) const { return {keys + offset, payload + offset}; }

  /// Asks for the memory that lies `bytes` beyond a pair.
  LANEWISE_INLINE void prefetch(Index i, Index bytes) const {
    detail::prefetch(reinterpret_cast<std::intptr_t>(keys + i) + bytes);
    detail::prefetch(reinterpret_cast<std::intptr_t>(payload + i) + bytes);
  }
};

/// Some bits of a key's code, less the least code of its range.
template <class Key>
struct Digit {
  using Code = typename KeyOrder<Key>::Code;

  KeyOrder<Key> order;
  Code base;
  int shift;
  int bits;

  Index values() const { return Index{1} << bits; }
  LANEWISE_INLINE Code prefix(Key key) const { return (order(key) - base) >> shift; }
  LANEWISE_INLINE Code operator()(Key key) const { return prefix(key) & ((Code{1} << bits) - 1); }
};

/// Counts the keys of each digit. On the way it asks for as many pairs at `next`, which are about to be
/// written in no order that the hardware could foresee.
template <class Key, class Payload, class Count>
LANEWISE_NOINLINE void tally(const Key* keys, Index count, Digit<Key> digit, Count* counts,
                             Pairs<Key, Payload> next) {
  std::memset(counts, 0, sizeof(Count) << digit.bits);
  Index i = 0;
  for (; i + 8 <= count; i += 8) {
    next.prefetch(i, 0);
    unroll<8>([&](std::size_t j) LANEWISE_LAMBDA { ++counts[digit((keys + i)[j])]; });
  }
  for (; i < count; ++i) ++counts[digit(keys[i])];
}

/// Replaces each count by the sum of those before it. Their total must fit 16 bits, so that one
/// multiplication does it for the four in a word.
inline void counts_to_places(std::uint16_t* counts, Index size) {
  constexpr std::uint64_t ones = 0x0001'0001'0001'0001;
  std::uint64_t before = 0;
  for (std::uint16_t* at = counts; at < counts + size; at += 4) {
    const std::uint64_t word =
        at[0] | std::uint64_t{at[1]} << 16 | std::uint64_t{at[2]} << 32 | std::uint64_t{at[3]} << 48;
    const std::uint64_t sums = word * ones, places = before + sums - word;
    unroll<4>([&](std::size_t i) LANEWISE_LAMBDA { at[i] = static_cast<std::uint16_t>(places >> 16 * i); });
    before += (sums >> 48) * ones;
  }
}

/// Moves each pair to the place that `places` has for its digit, and advances that.
template <bool Prefetches, class Key, class Payload, class Count>
LANEWISE_NOINLINE void scatter(Pairs<Key, Payload> from, Pairs<Key, Payload> to, Index count,
                               Digit<Key> digit, Count* places) {
  for (Index i = 0; i < count; ++i) {
    const Key key = from.keys[i];
    const Count place = places[digit(key)]++;
    to.keys[place] = key;
    to.payload[place] = from.payload[i];
    if constexpr (Prefetches)
      to.prefetch(place, 64);  // The hardware follows far fewer streams than there are digits.
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
