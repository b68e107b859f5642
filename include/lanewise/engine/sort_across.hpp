#pragma once

// Finding the best `k` of many short lines at once, with one line in each lane.

#include <lanewise/engine/scratch.hpp>
#include <lanewise/engine/sort_order.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Selects the `k` best of each column of a matrix by insertion, with ties going to the first.
template <class T>
class ColumnSelector {
  using Score = typename KeyOrder<T>::Score;

 public:
  /// Whether that is quicker than a `Selector` for each line, which takes long to start but little for each
  /// element, unless the lines are `interleaved`.
  static bool suits(Index lines, Index length, Index k, bool interleaved) {
    if (lines < lanes<Score> || length > 2048) return false;
    return length * (k + 2) <= (48 + 6 * k + (interleaved ? length / 2 : 0)) * lanes<Score>;
  }

  ColumnSelector(Index length, Index k)
      : pitch(greater(2048 / length / max_lanes, 4) * max_lanes),
        length_(length),
        k_(k),
        elements_(length * pitch),
        scores_(k * pitch),
        places_(k * pitch),
        positions_(k * pitch) {}

  /// Selects from the first `columns` of `elements()`.
  void select_from(Index columns, bool largest) const {
    const KeyOrder<T> order(!largest);
    for (Index row = 0; row < length_; ++row) insert_row(order, row, columns);
    for (Index i = 0; i < k_ * pitch; i += pitch) {
      for (Index column = 0; column < columns; column += lanes<Index>)
        store(&positions_[i + column], load<Index>(&places_[i + column], Whole{}), Whole{});
    }
  }

  T* elements() const { return elements_.data(); }

  /// The rows of the selected, best first.
  const Index* positions() const { return positions_.data(); }

  const Index pitch;  // Of both matrices, and the most columns that they have.

 private:
  LANEWISE_INLINE void insert_row(const KeyOrder<T>& order, Index row, Index columns) const {
    const Index step = pitch, filled = lesser(row, k_) * step;
    const bool has_room = row < k_;
    const T* const elements = elements_.data() + row * step;
    Score *const scores = scores_.data(), *const places = places_.data();
    for_each_batch<Score>(columns, [&](Index column, auto used) LANEWISE_LAMBDA {
      const Batch<Score> own = order.scores(elements + column, used);
      // The newcomer takes the place of the first that it beats, and pushes the rest down.
      Batch<Score> score = own, place(static_cast<Score>(row));
      for (Index i = column; i < column + filled; i += step) {
        const auto old_score = Batch<Score>::load_aligned(scores + i);
        const auto old_place = Batch<Score>::load_aligned(places + i);
        const Mask<Score> beats = own > old_score;
        select(beats, score, old_score).store_aligned(scores + i);
        select(beats, place, old_place).store_aligned(places + i);
        score = select(beats, old_score, score), place = select(beats, old_place, place);
      }
      if (has_room)
        score.store_aligned(scores + column + filled), place.store_aligned(places + column + filled);
    });
  }

  Index length_;
  Index k_;
  Scratch<T> elements_;
  Scratch<Score> scores_;  // Of the best so far,
  Scratch<Score> places_;  // and their rows.
  Scratch<Index> positions_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
