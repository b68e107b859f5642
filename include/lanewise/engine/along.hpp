#pragma once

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

  /// The elements worth reading to guess what a block holds. A short row is as cheap to fold twice.
  Index sample_length() const { return length >= 128 * lanes<A> ? 4 * lanes<A> : 0; }

  /// Lanes past the last block repeat other blocks.
  Mask<A> used() const { return Mask<A>(true); }

  LANEWISE_INLINE auto through(const auto& function) const {
    return Along<A, decltype(values.through(function))>{values.through(function), first_row, blocks, length,
                                                        offset};
  }

  /// Out of line, since inside an accumulator's retry loops g++ keeps the chains in memory.
  template <class Monoid, Fold Kind = Fold::first, class Step, class... Parameters>
  LANEWISE_KERNEL LANEWISE_NOINLINE typename Monoid::Lanes fold(Step step,
                                                                const Parameters&... parameters) const {
    using Lanes = typename Monoid::Lanes;
    auto read = values.reader();
    auto hold = values.holder();
    const Index first = first_row, elements = length;
    const auto count = static_cast<std::size_t>(blocks);
    std::array<Lanes, Batch<A>::size> rows;
    for (std::size_t i = 0; i < count; ++i) {
      assign(rows[i], fold_row<Monoid, Kind>(read, hold, first + static_cast<Index>(i), elements, step,
                                             lane_of(parameters, i)...));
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
                                       const auto& step, const auto&... parameters) {
    auto held = hold(Place<Repeated>{row, 0, {}});
    const auto step_at = [&](const auto& so_far, Index i, auto count) LANEWISE_LAMBDA {
      const Index column = i * lanes<A>;
      return take_step<Monoid, A>(step, so_far,
                                  read(Place<decltype(count), decltype(held)>{row, column, count, held}),
                                  lane_numbers<BitsOf<A>>(), column, parameters...);
    };
    const auto whole_step = [&](const auto& so_far, Index i) LANEWISE_LAMBDA {
      if constexpr (Kind == Fold::first || Kind == Fold::prepared) {
        return step_at(so_far, i, Ahead{});
      } else if constexpr (Kind == Fold::prepared_again) {
        return step_at(so_far, i, Ahead{{}, 32768});  // Past the tile, which is in cache.
      } else {
        return step_at(so_far, i, Whole{});
      }
    };
    auto whole = static_cast<Index>(static_cast<std::size_t>(elements) / Batch<A>::size);
    const Index chained = Kind == Fold::rare ? 0 : whole & -4;
    auto total = Monoid::start();
    if constexpr (Kind != Fold::rare) {
      assign(total, fold_rounds<Monoid>(chained / 4, [&](Index begin, Index end) LANEWISE_LAMBDA {
               return fold_four_chains<Monoid>(begin, end, whole_step);
             }));
    }
    if (chained * lanes<A> == elements) return total;

    // Only the last load is masked: processors do not prefetch for masked loads.
    auto rest = Monoid::start();
    if constexpr (has_long_chains<Monoid>) assign(rest, total);
    extend_chain(rest, chained, whole, whole_step);
    if (const auto count = static_cast<int>(elements - whole * lanes<A>); count > 0) {
      assign(rest, select_fields<A>(first_lanes<A>(count), step_at(rest, whole, count), rest));
    }
    if (!has_long_chains<Monoid> && chained > 0) assign(rest, Monoid::merge(total, rest));
    assign(total, rest);
    return total;
  }

  /// Each round halves the lanes of every row, and packs two rows into one batch.
  template <class Monoid, std::size_t Half = Batch<A>::size / 2>
  LANEWISE_INLINE static typename Monoid::Lanes merge_lanes(
      std::array<typename Monoid::Lanes, Batch<A>::size>& rows, std::size_t count) {
    using Lanes = typename Monoid::Lanes;
    const auto pack = [&](std::size_t i) LANEWISE_LAMBDA {
      const Lanes& partner = rows[i + Half < count ? i + Half : i];
      const auto side = [&](std::size_t which) {
        return make_record<A, Lanes>(
            [&](std::size_t k) { return interleave(rows[i][k], partner[k])[which]; });
      };
      return Monoid::merge(side(0), side(1));
    };
    if constexpr (Half == 1) {
      return pack(0);
    } else {
      const std::size_t packed = count < Half ? count : Half;
      for (std::size_t i = 0; i < packed; ++i) assign(rows[i], pack(i));
      return merge_lanes<Monoid, Half / 2>(rows, packed);
    }
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
