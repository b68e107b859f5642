#pragma once

#include <lanewise/engine/call.hpp>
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
  const Tile& tile;
  const Batch<A>* prepared;  // The last parameter of the fold, for each bundle.
  bool unread;               // The current bundle has not folded yet.
};

/// Where the band of a tile that begins at `top` prefetches: `lead` columns ahead, and from its last columns
/// into whatever is read next.
struct BandAhead {
  Index wrap;  // The first of those last columns.
  Ahead near;
  Ahead wrapped;

  LANEWISE_INLINE BandAhead(const Tile& tile, Fold kind, Index top, Index lane_total) {
    const bool from_memory = tile.residence == Residence::memory;
    const Index width = tile.width, lead = (from_memory ? 28 : 8) * lane_total;
    wrap = width - lead;
    if (kind == Fold::prepared_again && from_memory && tile.rows <= chain_steps) {
      near = wrapped = {true, 0, width};  // This tile is in cache, and there is room for all of the next.
    } else if (width <= lead) {
      near = wrapped = {true, lead / width * chain_steps, 0};
    } else {
      // What follows a short tile is beside it. Rows below it may belong to another thread.
      const bool ends_short_tile = top + chain_steps >= tile.rows && tile.rows < 64;
      near = {true, 0, lead};
      wrapped = ends_short_tile ? Ahead{true, -top, lead} : Ahead{true, chain_steps, -wrap};
    }
  }

  LANEWISE_INLINE Ahead operator()(Index column) const {
    return {true, column < wrap ? near.rows : wrapped.rows, column < wrap ? near.columns : wrapped.columns};
  }
};

/// Calls `body(top, bottom, column, count, ahead)` for bands of `chain_steps` rows, from left to right. A
/// `Whole` count stands for four batches, and any other for one.
template <class A, Fold Kind>
LANEWISE_INLINE void for_each_strip(const Tile& tile, Index rows, const auto& body) {
  const Index width = tile.width;
  for (Index top = 0; top < rows; top = opaque(top + chain_steps)) {
    const Index bottom = lesser(top + chain_steps, rows);
    const BandAhead ahead_of(tile, Kind, top, lanes<A>);
    Index at = 0;
    for (; at <= width - group_size * lanes<A>; at = opaque(at + group_size * lanes<A>))
      body(top, bottom, at, Whole{}, ahead_of(at));
    for (; at < width; at = opaque(at + lanes<A>))
      body(top, bottom, at, lanes_for<A>(width - at), ahead_of(at));
  }
}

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
        // By its parts, so that the bundle itself need not be in memory.
        if (first_column == 0)
          sweep_tile<Monoid, Kind>(Values(values), sweep.tile, length, sweep.results, sweep.prepared, step,
                                   parameters...);
        return stored<Monoid>(result_at<Monoid>(sweep.results, first_column));
      }
    }
    auto read = values.reader();
    auto hold = values.holder();
    return fold_rounds<Monoid>(length, [&](Index top, Index bottom) LANEWISE_LAMBDA {
      auto chain = Monoid::start();
      auto held = hold(Place<int, NoRepeats>{0, first_column, blocks});
      for (Index row = top; row < bottom; ++row) {
        extend<Monoid>(chain, step, read(Place<int, decltype(held)>{row, first_column, blocks, held}), row,
                       parameters...);
      }
      return chain;
    });
  }

  template <class Monoid>
  LANEWISE_INLINE static void extend(auto& chain, const auto& step, const auto& value, Index row,
                                     const auto&... parameters) {
    assign(chain, take_step<Monoid, A>(step, chain, value, Batch<BitsOf<A>>(0), row, parameters...));
  }

  template <class Monoid, Fold Kind, class Step, class... Parameters>
  LANEWISE_LOOP static void sweep_tile(const Values& source, const Tile& tile, Index rows, Batch<A>* results,
                                       const Batch<A>* prepared, Step step, Parameters... parameters) {
    auto read = source.reader();
    auto hold = source.holder();
    const auto fold_band = [&](Index top, Index bottom, Index first, auto count,
                               Ahead ahead) LANEWISE_LAMBDA {
      constexpr std::size_t batches = std::is_same_v<decltype(count), Whole> ? group_size : 1;
      const auto column = [&](std::size_t i) { return first + static_cast<Index>(i) * lanes<A>; };
      Batch<A>* const result = result_at<Monoid>(results, first);
      constexpr std::size_t fields = std::tuple_size_v<typename Monoid::Lanes>;
      typename Monoid::Lanes chains[batches];
      unroll<batches>([&](std::size_t i) LANEWISE_LAMBDA {
        assign(chains[i], Monoid::start());
        if (has_long_chains<Monoid> && top > 0) assign(chains[i], stored<Monoid>(result + i * fields));
      });
      for (Index row = top; row < bottom; ++row) {
        all_at_once<batches>(
            [&](std::size_t i) LANEWISE_LAMBDA {
              auto held = hold(Place<decltype(count), NoRepeats>{0, column(i), count});
              return read(Place<decltype(count), decltype(held)>{row, column(i), count, held, ahead,
                                                                 column(i) - first});
            },
            [&](std::size_t i, const auto& value) LANEWISE_LAMBDA {
              if constexpr (Kind != Fold::first)
                last_of(parameters...) = prepared[static_cast<std::size_t>(first) / Batch<A>::size + i];
              extend<Monoid>(chains[i], step, value, row, parameters...);
            });
      }
      unroll<batches>([&](std::size_t i) LANEWISE_LAMBDA {
        if (!has_long_chains<Monoid> && top > 0)
          assign(chains[i], Monoid::merge(stored<Monoid>(result + i * fields), chains[i]));
        unroll<fields>([&](std::size_t k) { result[i * fields + k] = chains[i][k]; });
      });
    };
    for_each_strip<A, Kind>(tile, rows, fold_band);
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
