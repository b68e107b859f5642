#pragma once

#include <lanewise/engine/call.hpp>
#include <lanewise/engine/row_folds.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Blocks that are rows of the tile. Each is folded on its own, and their lanes are then reduced
/// together.
template <class A, class Values>
struct Along {
  Values values;
  Index first_row;
  int blocks;
  Index length;
  Index offset;  // Of the first element within its block.
  const Tile& tile;

  /// The elements worth reading to guess what a block holds. A short row is as cheap to fold twice.
  Index sample_length() const { return length >= 128 * lanes<A> ? 4 * lanes<A> : 0; }

  /// Lanes past the last block repeat other blocks.
  Mask<A> used() const { return Mask<A>(true); }

  LANEWISE_INLINE auto through(const auto& function) const {
    return Along<A, decltype(values.through(function))>{
        values.through(function), first_row, blocks, length, offset, tile};
  }

  /// Out of line, since inside an accumulator's retry loops g++ keeps the chains in memory.
  template <class Monoid, Fold Kind = Fold::first, class Step, class... Parameters>
  LANEWISE_LOOP typename Monoid::Lanes fold(Step step, const Parameters&... parameters) const {
    auto read = values.reader();
    auto hold = values.holder();
    const Index first = first_row, elements = length;
    const int count = blocks;
    Destination output = tile.destination;
    const Index lead = lead_of(Kind);
    // A fold after `prepare` is bound by arithmetic, which leaves time to fetch the lines that will be
    // written.
    const bool fetches = Kind == Fold::prepared_again && output.address != 0 && !output.streaming;

    const auto row_of = [&](int block, Index rows_ahead = 0) LANEWISE_LAMBDA {
      const Index row = first + block;
      const Ahead ahead{Kind != Fold::again && Kind != Fold::rare, rows_ahead, lead * lanes<A>};
      auto held = hold(Place<Repeated>{row, 0, {}});
      using HeldType = decltype(held);
      return folded_row(
          [&, row, ahead, held](Index i, auto used, Index chain) LANEWISE_LAMBDA {
            Place<decltype(used), HeldType> at{row, i * lanes<A>, used, held, ahead, chain * lanes<A>};
            if (fetches && at.template starts_cache_line<A>()) prefetch(output.at(row, at.column));
            return read(at);
          },
          [&step, ... own = lane_of(parameters, block)](const auto& so_far, const auto& value, Index i,
                                                        int chain) LANEWISE_LAMBDA {
            // So a group's batches share one position, and add constants to it.
            const auto offsets = lane_numbers<BitsOf<A>>() + BitsOf<A>{chain * lanes<A>};
            return take_step<Monoid, A>(step, so_far, value, offsets, (i - chain) * lanes<A>, own...);
          });
    };

    // A short row is one chain, as merging four would take longer than it saves.
    Table<typename Monoid::Lanes, greater(lanes<A>, group_size)> rows;
    auto done = static_cast<Index>(static_cast<std::size_t>(elements) / Batch<A>::size);
    if constexpr (Kind == Fold::rare) {
      done = 0;
      for (int block = 0; block < count; ++block) assign(rows[block], Monoid::start());
    } else if (done <= chain_steps) {
      for (int block = 0; block < count; block += group_size) {
        const auto next = [&](int k) LANEWISE_LAMBDA {
          return row_of(block + k < count ? block + k : block, group_size);
        };
        fold_four_rows<Monoid>(&rows[block], done, next(0), next(1), next(2), next(3));
      }
    } else {
      done -= done % group_size;
      for (int block = 0; block < count; ++block) assign(rows[block], fold_row<Monoid>(done, row_of(block)));
    }

    // Only the last loads are masked: processors do not prefetch for masked loads.
    for (Index i = done; i * lanes<A> < elements; ++i) {
      const int used = lanes_for<A>(elements - i * lanes<A>);
      for (int block = 0; block < count; ++block) {
        auto own = row_of(block);
        assign(rows[block],
               select_fields<A>(first_lanes<A>(used), own.step(rows[block], own.value(i, used, 0), i, 0),
                                rows[block]));
      }
    }
    return merge_lanes<A, Monoid>(rows.entries, count);
  }

  /// The batches to prefetch ahead.
  LANEWISE_INLINE Index lead_of(Fold kind) const {
    const bool in_cache = kind == Fold::prepared_again;  // So the next tile is what to fetch.
    // A long lead runs past the end of a thread's share, and may take lines from a thread that writes them.
    // A short call cannot afford that.
    if (tile.residence == Residence::own_cache) return in_cache ? 32 : 8;
    // It would also crowd out a tile that is mapped at once.
    if (tile.destination.follows_at_once && !tile.destination.streaming) return in_cache ? 256 : 0;
    if (in_cache) return 512;
    return tile.residence == Residence::memory ? 160 : 48;
  }

  /// One lane of a batch in memory, in all lanes.
  LANEWISE_INLINE static Batch<A> lane_of(const Batch<A>& batch, int lane) {
    A value;
    std::memcpy(&value, reinterpret_cast<const std::byte*>(&batch) + lane * Index{sizeof(A)}, sizeof(A));
    return Batch<A>(value);
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
