#pragma once

#include <lanewise/engine/fold.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

LANEWISE_INLINE auto& last_of(auto& first, auto&... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return last_of(rest...);
  }
}

/// The first fold of all the bundles of a tile. Going down one column after another would read memory
/// with a large stride, so this fold is done for all columns at once, a few rows at a time.
template <class A>
struct Sweep {
  static constexpr Index most_fields = 4;

  Batch<A>* results;
  Index width;
  const Batch<A>* prepared;  // The last parameter of the fold, for each bundle.
  bool unread;               // The current bundle has not folded yet.
};

/// Blocks that are columns of the tile, side by side in the lanes.
template <class A, class Values>
struct Across {
  Values values;
  Index first_column;
  int blocks;
  Index length;
  Index offset;
  Sweep<A>& sweep;

  Index sample_length() const { return lesser(length, 16); }
  Mask<A> used() const { return first_lanes<A>(blocks); }

  LANEWISE_INLINE auto through(const auto& function) const {
    return Across<A, decltype(values.through(function))>{
        values.through(function), first_column, blocks, length, offset, sweep};
  }

  template <class Monoid, Fold Kind = Fold::first, class Step, class... Parameters>
  LANEWISE_INLINE typename Monoid::Lanes fold(Step step, const Parameters&... parameters) const {
    if constexpr (Kind != Fold::again && Kind != Fold::rare) {
      if (std::exchange(sweep.unread, false)) [[likely]] {
        if (first_column == 0) sweep_tile<Monoid, Kind>(values, sweep, length, step, parameters...);
        return stored<Monoid>(result_at<Monoid>(sweep.results, first_column));
      }
    }
    auto read = values.reader();
    auto hold = values.holder();
    return fold_rounds<Monoid>(length, [&](Index top, Index bottom) LANEWISE_LAMBDA {
      auto chain = Monoid::start();
      fold_down<Monoid>(chain, read, hold, top, bottom, first_column, blocks, step, parameters...);
      return chain;
    });
  }

  template <class Monoid>
  LANEWISE_INLINE static void fold_down(auto& chain, const auto& read, const auto& hold, Index top,
                                        Index bottom, Index column, auto count, const auto& step,
                                        const auto&... parameters) {
    auto held = hold(Place<std::conditional_t<std::is_same_v<decltype(count), int>, int, Whole>, Unmasked>{
        0, column, count});
    extend_chain(chain, top, bottom, [&](const auto& so_far, Index row) LANEWISE_LAMBDA {
      return take_step<Monoid, A>(step, so_far,
                                  read(Place<decltype(count), decltype(held)>{row, column, count, held}),
                                  Batch<BitsOf<A>>(0), row, parameters...);
    });
  }

  template <class Monoid, Fold Kind, class Step, class... Parameters>
  LANEWISE_KERNEL LANEWISE_NOINLINE static void sweep_tile(const Values& source, const Sweep<A>& given,
                                                           Index rows, Step step, Parameters... parameters) {
    auto read = source.reader();
    auto hold = source.holder();

    Sweep<A> all{given.results, given.width, given.prepared, false};
    static_assert(rows_together <= chain_steps);
    for (Index top = 0; top < rows; top += rows_together) {
      for_each_batch<A>(all.width, [&, bottom = lesser(top + rows_together, rows)](
                                       Index column, auto count) LANEWISE_LAMBDA {
        Batch<A>* result = result_at<Monoid>(all.results, column);
        if constexpr (Kind != Fold::first)
          last_of(parameters...) = all.prepared[static_cast<std::size_t>(column) / Batch<A>::size];
        auto part = Monoid::start();
        if (has_long_chains<Monoid> && top > 0) assign(part, stored<Monoid>(result));
        fold_down<Monoid>(part, read, hold, top, bottom, column, downward(count), step, parameters...);
        if (!has_long_chains<Monoid> && top > 0) assign(part, Monoid::merge(stored<Monoid>(result), part));
        unroll<std::tuple_size_v<decltype(part)>>([&](std::size_t k) { result[k] = part[k]; });
      });
    }
  }

  template <class Monoid>
  LANEWISE_INLINE static Batch<A>* result_at(Batch<A>* results, Index column) {
    static_assert(field_count<A, typename Monoid::Lanes> <= Sweep<A>::most_fields);
    return results +
           static_cast<std::size_t>(column) / Batch<A>::size * field_count<A, typename Monoid::Lanes>;
  }

  template <class Monoid>
  LANEWISE_INLINE static auto stored(const Batch<A>* result) {
    return make_record<A, typename Monoid::Lanes>([&](std::size_t k) { return result[k]; });
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
