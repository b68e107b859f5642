#pragma once

// Folds of contiguous elements. They keep four chains going, which hides the latency of a step, and leave one
// partial result in each lane.

#include <lanewise/engine/fold.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// `value(i, count, chain)` reads batch `i`, which has the place `chain` in its group, and
/// `step(so_far, value, i, chain)` folds it.
template <class Value, class Step>
struct FoldedRow {
  Value value;
  Step step;
};

template <class Value, class Step>
LANEWISE_INLINE FoldedRow<Value, Step> folded_row(Value value, Step step) {
  return {value, step};
}

/// Folds whole groups of `batches` of one row.
template <class Monoid>
LANEWISE_INLINE typename Monoid::Lanes fold_row(Index batches, const auto& row) {
  return fold_rounds<Monoid>(batches / group_size, [&](Index begin, Index end) LANEWISE_LAMBDA {
    auto a = Monoid::start(), b = Monoid::start(), c = Monoid::start(), d = Monoid::start();
    for (Index i = group_size * begin; i < group_size * end; i += group_size) {
      const auto value = [&](Index chain) LANEWISE_LAMBDA { return row.value(i + chain, Whole{}, chain); };
      // A step may store, which no later load could pass.
      auto for_a = value(0), for_b = value(1), for_c = value(2), for_d = value(3);
      assign(a, row.step(a, for_a, i, 0));
      assign(b, row.step(b, for_b, i + 1, 1));
      assign(c, row.step(c, for_c, i + 2, 2));
      assign(d, row.step(d, for_d, i + 3, 3));
    }
    return Monoid::merge(Monoid::merge(a, c), Monoid::merge(b, d));
  });
}

/// Folds `batches` of four rows, each in one chain.
template <class Monoid>
LANEWISE_INLINE void fold_four_rows(typename Monoid::Lanes* results, Index batches, const auto& first,
                                    const auto& second, const auto& third, const auto& fourth) {
  auto a = Monoid::start(), b = Monoid::start(), c = Monoid::start(), d = Monoid::start();
  for (Index i = 0; i < batches; i = opaque(i + 1)) {
    const auto value = [&](const auto& row) LANEWISE_LAMBDA { return row.value(i, Whole{}, 0); };
    auto for_a = value(first), for_b = value(second), for_c = value(third), for_d = value(fourth);
    assign(a, first.step(a, for_a, i, 0));
    assign(b, second.step(b, for_b, i, 0));
    assign(c, third.step(c, for_c, i, 0));
    assign(d, fourth.step(d, for_d, i, 0));
  }
  assign(results[0], a);
  assign(results[1], b);
  assign(results[2], c);
  assign(results[3], d);
}

/// Merges the lanes of `Count` consecutive results, from `first` on, until each has a `Count`-th of them
/// left. With `OneForAll`, the first stands for all of them.
template <class A, class Monoid, std::size_t Count, bool OneForAll>
LANEWISE_INLINE typename Monoid::Lanes pack_lanes(const typename Monoid::Lanes* first) {
  using Lanes = typename Monoid::Lanes;
  if constexpr (Count == 1) {
    return make_record<A, Lanes>([&](std::size_t k) { return (*first)[k]; });
  } else {
    auto low = pack_lanes<A, Monoid, Count / 2, OneForAll>(first), high = Monoid::start();
    if constexpr (OneForAll) {
      assign(high, low);
    } else {
      assign(high, pack_lanes<A, Monoid, Count / 2, OneForAll>(first + Count / 2));
    }
    constexpr std::size_t cell = sizeof(A) / 4, reach = cell * Count / 2;
    return Monoid::merge(
        make_record<A, Lanes>([&](std::size_t k) { return deal<cell, reach, 0>(low[k], high[k]); }),
        make_record<A, Lanes>([&](std::size_t k) { return deal<cell, reach, 1>(low[k], high[k]); }));
  }
}

/// Merges the lanes of each of `count` results into one. There must be room for a result for each lane, and
/// the lanes past `count` repeat the first.
template <class A, class Monoid>
LANEWISE_LOOP typename Monoid::Lanes merge_lanes(typename Monoid::Lanes* results, int count) {
  if (count == 1) return pack_lanes<A, Monoid, Batch<A>::size, true>(results);
  for (int i = count; i < lanes<A>; ++i) assign(results[i], results[0]);
  return pack_lanes<A, Monoid, Batch<A>::size, false>(results);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
