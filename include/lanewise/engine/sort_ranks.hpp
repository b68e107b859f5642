#pragma once

// Sorting a few keys without a branch, by counting for each how many go before it.

#include <lanewise/engine/sort_order.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The most scores that are worth ranking.
template <class Score>
inline constexpr Index ranking_limit = 8 * lanes<Score>;

/// Writes the place of each score in a stable descending sort. Both arrays hold whole batches.
template <class Score>
LANEWISE_INLINE void rank_scores(const Score* scores, Index count, Score* ranks) {
  for (Index begin = 0; begin < count; begin += lanes<Score>) {
    const auto own = load_bits<Score>(scores + begin, Whole{});
    const Index end = lesser(begin + lanes<Score>, count);
    // An earlier score goes first unless it is lower, and a later one only if it is higher.
    Batch<Score> lower(0), higher(0), distance = lane_numbers<Score>();
    for (Index i = 0; i < begin; ++i) lower = incr_if(lower, own > Batch<Score>(scores[i]));
    for (Index i = begin; i < end; ++i, distance -= 1) {
      const Batch<Score> other(scores[i]);
      higher = incr_if(higher, (other > own) | ((other == own) & (distance > Score{0})));
    }
    for (Index i = end; i < count; ++i) higher = incr_if(higher, Batch<Score>(scores[i]) > own);
    store_bits(ranks + begin, higher - lower + static_cast<Score>(begin), Whole{});
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
