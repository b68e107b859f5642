#pragma once

// Finding the best `k` of a row. Every element first becomes a signed integer score that rises with its
// merit, so one selection serves all element types and both directions.

#include <lanewise/engine/sort.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Selects the `k` highest of up to `capacity` scores, with ties going to the first.
///
/// The row is dealt out to about `2 k` groups. The `k`-th highest of their maxima is a threshold that at
/// least `k` scores reach and few more usually do, so after two vectorized passes little is left to sort.
template <class Score>
class Selector {
 public:
  Selector(Index capacity, Index k, const Executor& on)
      : k_(k),
        on_(on),
        row_(capacity + width),
        scores_(capacity + 2 * width),
        positions_(capacity + 2 * width) {}

  /// Selects among adjacent elements, at least `k` of them.
  template <class T>
  void select_from(const T* source, Index count, bool largest) {
    const KeyOrder<T> order(!largest);
    Score* row = row_.data();
    for_each_batch<Score>(count, [&](Index i, auto used) LANEWISE_LAMBDA {
      Batch<Score> scores = order.scores(source + i, used);
      if constexpr (!std::is_same_v<decltype(used), Whole>) {
        // The padding comes last and scores lowest, so it never beats an element.
        scores = select(first_lanes<Score>(used), scores, Batch<Score>(lowest<Score>));
      }
      scores.store_aligned(row + i);
    });
    select_from_row(count);
  }

  /// Of the `k` selected, best first.
  const Score* scores() const { return scores_.data(); }
  const Index* positions() const { return positions_.data(); }

 private:
  static constexpr Index width = lanes<Score>;
  static constexpr Index few = ranking_limit<Score>;

  void select_from_row(Index count) {
    const Index groups = divide_up(2 * k_, width) * width;
    const bool is_long = count > groups + groups / 2;
    if (!is_long && count <= few) return rank_row(count);
    sort_candidates(collect(count, is_long ? threshold(count, groups) : lowest<Score>));
  }

  void rank_row(Index count) {
    Score ranks[few];
    rank_scores(row_.data(), count, ranks);
    for (Index i = 0; i < count; ++i) scores_[ranks[i]] = row_[i], positions_[ranks[i]] = i;
  }

  Score threshold(Index count, Index groups) {
    const Score* row = row_.data();
    Score* maxima = scores_.data();
    for (Index group = 0; group < groups; group += width) {
      auto maximum = Batch<Score>::load_aligned(row + group);
      for (Index i = group + groups; i < count; i += groups) {
        maximum = max(maximum, Batch<Score>::load_aligned(row + i));
      }
      maximum.store_aligned(maxima + group);
    }
    if (groups > few) {
      for (Index i = 0; i < groups; ++i) positions_[i] = i;
      radix_sort(maxima, positions_.data(), groups, on_, true);
      return maxima[k_ - 1];
    }
    // The least of the maxima that fewer than k others exceed.
    Batch<Score> least(highest<Score>);
    for (Index group = 0; group < groups; group += width) {
      const auto own = Batch<Score>::load_aligned(maxima + group);
      Batch<Score> higher(0);
      for (Index i = 0; i < groups; ++i) higher = incr_if(higher, Batch<Score>(maxima[i]) > own);
      least = select(higher < static_cast<Score>(k_), min(least, own), least);
    }
    return reduce_min(least);
  }

  /// Makes candidates of the scores that reach `floor`, and returns how many.
  Index collect(Index count, Score floor) {
    const Score* row = row_.data();
    Score* scores = scores_.data();
    Index* positions = positions_.data();
    Index found = 0;
    // Sixty-four at a time, as the branch on a mask is a poor guess.
    for (Index begin = 0; begin < count; begin += 64) {
      std::uint64_t below = 0;
      const Index length = lesser(count - begin, 64);
      for (Index i = 0; i < length; i += width) {
        below |= (Batch<Score>::load_aligned(row + begin + i) < floor).mask() << i;
      }
      std::uint64_t hits = ~below & ~std::uint64_t{0} >> (64 - length);
      if (hits == 0) continue;
      const bool had_enough = found >= k_;
      for (; hits != 0; hits &= hits - 1) {
        const Index position = begin + lowest_bit(hits);
        scores[found] = row[position];
        positions[found++] = position;
      }
      // From here on, a tie with the threshold loses to those already found.
      if (!had_enough && found >= k_) {
        if (floor == highest<Score>) break;
        ++floor;
      }
    }
    return found;
  }

  void sort_candidates(Index count) {
    Score* scores = scores_.data();
    Index* positions = positions_.data();
    if (count > few) return radix_sort(scores, positions, count, on_, true);
    Score ranks[few], old_scores[few];
    Index old_positions[few];
    rank_scores(scores, count, ranks);
    for (Index i = 0; i < count; ++i) old_scores[i] = scores[i], old_positions[i] = positions[i];
    for (Index i = 0; i < count; ++i) {
      scores[ranks[i]] = old_scores[i];
      positions[ranks[i]] = old_positions[i];
    }
  }

  Index k_;
  const Executor& on_;
  Scratch<Score> row_;
  Scratch<Score> scores_;  // Of the candidates.
  Scratch<Index> positions_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
