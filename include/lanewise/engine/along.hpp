#pragma once

#include <lanewise/engine/call.hpp>
#include <lanewise/engine/fold.hpp>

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
  const Destination& destination;

  /// The elements worth reading to guess what a block holds. A short row is as cheap to fold twice.
  Index sample_length() const { return length >= 128 * lanes<A> ? 4 * lanes<A> : 0; }

  /// Lanes past the last block repeat other blocks.
  Mask<A> used() const { return Mask<A>(true); }

  LANEWISE_INLINE auto through(const auto& function) const {
    return Along<A, decltype(values.through(function))>{
        values.through(function), first_row, blocks, length, offset, destination};
  }

  /// Out of line, since inside an accumulator's retry loops g++ keeps the chains in memory.
  template <class Monoid, Fold Kind = Fold::first, class Step, class... Parameters>
  LANEWISE_LOOP typename Monoid::Lanes fold(Step step, const Parameters&... parameters) const {
    using Lanes = typename Monoid::Lanes;
    auto read = values.reader();
    auto hold = values.holder();
    const Index first = first_row, elements = length;
    const auto count = static_cast<std::size_t>(blocks);
    Destination output = destination;
    // The batches to prefetch ahead. After `prepare`, that is past the tile, which is in cache. Where a map
    // follows at once, a long lead would crowd the tile out, and pays only for data in main memory.
    const bool crowded = output.follows_at_once && !output.streaming;
    const Index lead = Kind == Fold::prepared_again ? (crowded ? 256 : 512) : (crowded ? 16 : 128);
    std::array<Lanes, Batch<A>::size> rows;
    for (std::size_t i = 0; i < count; ++i) {
      auto row = fold_row<Monoid, Kind>(read, hold, first + static_cast<Index>(i), elements, output, lead,
                                        step, lane_of(parameters, i)...);
      if (count == 1) {  // The same merges as below, without going through memory.
        for (int left = lanes<A>; left > 1; left /= 2) assign(row, pack<Monoid>(row, row));
        return make_record<A, Lanes>([&](std::size_t k) { return row[k]; });
      }
      assign(rows[i], row);
    }
    return merge_lanes<Monoid>(rows, count);
  }

  /// One lane of a batch in memory, in all lanes.
  LANEWISE_INLINE static Batch<A> lane_of(const Batch<A>& batch, std::size_t lane) {
    A value;
    std::memcpy(&value, reinterpret_cast<const std::byte*>(&batch) + lane * sizeof(A), sizeof(A));
    return Batch<A>(value);
  }

  template <class Monoid, Fold Kind>
  LANEWISE_INLINE static auto fold_row(const auto& read, const auto& hold, Index row, Index elements,
                                       const Destination& output, Index lead, const auto& step,
                                       const auto&... parameters) {
    auto held = hold(Place<Repeated>{row, 0, {}});
    const Ahead ahead{Kind != Fold::again && Kind != Fold::rare, 0, lead * lanes<A>};
    const bool fetches = Kind == Fold::prepared_again && output.address != 0 && !output.streaming;
    const auto place = [&](Index i, auto count, Index chain) LANEWISE_LAMBDA {
      return Place<decltype(count), decltype(held)>{row, i * lanes<A>, count, held, ahead, chain * lanes<A>};
    };
    const auto whole_at = [&](Index i, Index chain) LANEWISE_LAMBDA {
      auto at = place(i, Whole{}, chain);
      // Such a fold is bound by arithmetic, which leaves time to fetch the lines that will be written.
      if (fetches && at.template starts_line<A>())
        prefetch(output.address + row * output.pitch + i * (Index{lanes<A>} << output.shift));
      return read(at);
    };
    const auto step_at = [&](const auto& so_far, const auto& value, Index i) LANEWISE_LAMBDA {
      return take_step<Monoid, A>(step, so_far, value, lane_numbers<BitsOf<A>>(), i * lanes<A>,
                                  parameters...);
    };
    auto whole = static_cast<Index>(static_cast<std::size_t>(elements) / Batch<A>::size);
    // A short row is one chain, as merging four would take longer than it saves.
    const Index chained = Kind == Fold::rare || whole < chain_steps ? 0 : whole & -4;
    auto total = Monoid::start();
    if constexpr (Kind != Fold::rare) {
      assign(total, fold_rounds<Monoid>(chained / 4, [&](Index begin, Index end) LANEWISE_LAMBDA {
               return fold_four_chains<Monoid>(begin, end, whole_at, step_at);
             }));
    }
    if (chained * lanes<A> == elements) return total;

    // Only the last load is masked: processors do not prefetch for masked loads.
    auto rest = Monoid::start();
    if constexpr (has_long_chains<Monoid>) assign(rest, total);
    for (Index i = chained; i < whole; ++i) assign(rest, step_at(rest, whole_at(i, 0), i));
    if (const auto count = static_cast<int>(elements - whole * lanes<A>); count > 0) {
      assign(rest, select_fields<A>(first_lanes<A>(count), step_at(rest, read(place(whole, count, 0)), whole),
                                    rest));
    }
    if (!has_long_chains<Monoid> && chained > 0) assign(rest, Monoid::merge(total, rest));
    assign(total, rest);
    return total;
  }

  /// Halves the lanes of two rows, and packs them into one batch.
  template <class Monoid, class Lanes>
  LANEWISE_INLINE static Lanes pack(const Lanes& first, const Lanes& second) {
    const auto side = [&](std::size_t which) LANEWISE_LAMBDA {
      return make_record<A, Lanes>([&](std::size_t k) { return interleave(first[k], second[k])[which]; });
    };
    return Monoid::merge(side(0), side(1));
  }

  template <class Monoid, class Lanes>
  LANEWISE_INLINE static Lanes merge_lanes(std::array<Lanes, Batch<A>::size>& rows, std::size_t count) {
    for (std::size_t half = Batch<A>::size / 2; half > 1; half /= 2) {
      for (std::size_t i = 0; i < half && i < count; ++i)
        assign(rows[i], pack<Monoid>(rows[i], rows[i + half < count ? i + half : i]));
      count = count < half ? count : half;
    }
    return pack<Monoid>(rows[0], rows[1]);
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
