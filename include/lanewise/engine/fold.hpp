#pragma once

// The two ways through a tile. An accumulator sees either as a "bundle": one block per lane, each with
// `length` elements, which it can fold as often as it likes. So it is written once, for any layout.
//
// A fold has a monoid (`Lanes`, `start`, `merge`) and a step, `step(lanes, value, parameters...)`, where each
// parameter is a batch with one lane per block.

#include <lanewise/accum/fold_kind.hpp>
#include <lanewise/expr/node.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Rounding errors grow with the steps in one chain, so after these it is merged and a new one begins.
inline constexpr Index chain_steps = 8;

/// Field by field, because g++ moves a larger aggregate through memory.
template <class Lanes>
LANEWISE_INLINE void assign(Lanes& to, const Lanes& from) {
  unroll<std::tuple_size_v<Lanes>>([&](std::size_t i) { to[i] = from[i]; });
}

template <class A, std::size_t N>
LANEWISE_INLINE Batches<A, N> select_fields(Mask<A> mask, const Batches<A, N>& chosen,
                                            const Batches<A, N>& others) {
  return make_record<A, Batches<A, N>>([&](std::size_t i) { return select(mask, chosen[i], others[i]); });
}

/// Folds the steps `[begin, end)` one after the other.
template <class Monoid>
LANEWISE_INLINE typename Monoid::Lanes fold_chain(Index begin, Index end, const auto& step) {
  auto chain = Monoid::start();
  for (Index i = begin; i < end; ++i) assign(chain, step(chain, i));
  return chain;
}

/// Folds a multiple of four steps in four chains, which hides their latency.
template <class Monoid>
LANEWISE_INLINE typename Monoid::Lanes fold_four_chains(Index begin, Index end, const auto& step) {
  auto a = Monoid::start(), b = Monoid::start(), c = Monoid::start(), d = Monoid::start();
  for (Index i = begin; i < end; i += 4) {
    assign(a, step(a, i));
    assign(b, step(b, i + 1));
    assign(c, step(c, i + 2));
    assign(d, step(d, i + 3));
  }
  return Monoid::merge(Monoid::merge(a, c), Monoid::merge(b, d));
}

/// Merges `round(begin, end)` over the steps `[0, count)`, of which there is at least one.
template <class Monoid, Index RoundSteps>
LANEWISE_INLINE typename Monoid::Lanes fold_rounds(Index count, const auto& round) {
  constexpr Index length = requires { Monoid::is_exact; } ? Index{1} << 32 : RoundSteps;
  auto total = Monoid::start();
  for (Index i = 0; i < count; i += length) {
    const auto part = round(i, lesser(i + length, count));
    if (i == 0) {
      assign(total, part);
    } else {
      assign(total, Monoid::merge(total, part));
    }
  }
  return total;
}

/// Gives a step the position of its value too, as the bits of an integer, if the monoid asks for that.
template <class Monoid, class A>
LANEWISE_INLINE auto take_step(const auto& step, const auto& lanes_so_far, const auto& value,
                               Batch<BitsOf<A>> offsets, Index position, const auto&... parameters) {
  if constexpr (requires { Monoid::needs_position; }) {
    return step(lanes_so_far, value, xsimd::bitwise_cast<A>(offsets + static_cast<BitsOf<A>>(position)));
  } else {
    return step(lanes_so_far, value, parameters...);
  }
}

/// Blocks that are rows of the tile. Each is folded on its own, and their lanes are then reduced together.
template <class A, class Read>
struct Along {
  Read read;
  Index first_row;
  int blocks;
  Index length;
  Index offset;  // Of the first element within its block.

  /// Lanes past the last block repeat other blocks.
  Mask<A> used() const { return Mask<A>(true); }

  template <class Function>
  LANEWISE_INLINE auto through(const Function& function) const {
    const auto composed = combine_readers(function, read);
    return Along<A, decltype(composed)>{composed, first_row, blocks, length, offset};
  }

  template <class Monoid, Fold Kind = Fold::first, class Step, class... Parameters>
  LANEWISE_INLINE typename Monoid::Lanes fold(const Step& step, const Parameters&... parameters) const {
    std::array<typename Monoid::Lanes, Batch<A>::size> rows;
    const auto fold_rows = [&](const auto&... per_block) LANEWISE_LAMBDA {
      for (std::size_t i = 0; i < static_cast<std::size_t>(blocks); ++i) {
        assign(rows[i],
               fold_row<Monoid, Kind>(first_row + static_cast<Index>(i), step, Batch<A>(per_block[i])...));
      }
    };
    fold_rows(detail::bit_cast<std::array<A, Batch<A>::size>>(parameters)...);

    // Each round halves the lanes of every row, and packs two rows into one batch.
    auto remaining = static_cast<std::size_t>(blocks);
    for (std::size_t half = Batch<A>::size / 2; half > 0; half /= 2) {
      for (std::size_t i = 0; i < half && i < remaining; ++i) {
        const auto& partner = rows[i + half < remaining ? i + half : i];
        typename Monoid::Lanes low, high;
        unroll<std::tuple_size_v<typename Monoid::Lanes>>([&](std::size_t k) {
          const auto both = interleave(rows[i][k], partner[k]);
          low[k] = both[0];
          high[k] = both[1];
        });
        assign(rows[i], Monoid::merge(low, high));
      }
      if (half < remaining) remaining = half;
    }
    return make_record<A, typename Monoid::Lanes>([&](std::size_t k) { return rows[0][k]; });
  }

  template <class Monoid, Fold Kind>
  LANEWISE_INLINE auto fold_row(Index row, const auto& step, const auto&... parameters) const {
    const auto step_at = [&](const auto& so_far, Index i, auto count) LANEWISE_LAMBDA {
      const Index column = i * lanes<A>;
      return take_step<Monoid, A>(step, so_far, read(Place<decltype(count)>{row, column, count}),
                                  lane_numbers<BitsOf<A>>(), column, parameters...);
    };
    const auto whole_step = [&](const auto& so_far, Index i)
                                LANEWISE_LAMBDA { return step_at(so_far, i, Whole{}); };
    const auto masked_step = [&](const auto& so_far, Index i) LANEWISE_LAMBDA {
      const int count = lanes_for<A>(length - i * lanes<A>);
      return select_fields<A>(first_lanes<A>(count), step_at(so_far, i, count), so_far);
    };
    const auto elements = static_cast<std::size_t>(length);
    const auto steps = static_cast<Index>((elements + Batch<A>::size - 1) / Batch<A>::size);
    const auto chained = Kind == Fold::rare ? 0 : static_cast<Index>(elements / Batch<A>::size) & -4;
    auto total = fold_chain<Monoid>(chained, steps, masked_step);
    if constexpr (Kind != Fold::rare) {
      if (chained > 0) {
        const auto most =
            fold_rounds<Monoid, 4 * chain_steps>(chained, [&](Index begin, Index end) LANEWISE_LAMBDA {
              return fold_four_chains<Monoid>(begin, end, whole_step);
            });
        if (chained < steps) {
          assign(total, Monoid::merge(most, total));
        } else {
          assign(total, most);
        }
      }
    }
    return total;
  }
};

/// The first fold of all the bundles of a tile. Going down one column after another would read memory with a
/// large stride, so this fold is done for all columns at once, a few rows at a time.
template <class A>
struct Sweep {
  static constexpr Index most_fields = 4;

  Batch<A>* results;
  Index width;
  bool unread;  // The current bundle has not folded yet.
};

/// Blocks that are columns of the tile, side by side in the lanes.
template <class A, class Read>
struct Across {
  Read read;
  Index first_column;
  int blocks;
  Index length;
  Index offset;
  Sweep<A>& sweep;

  Mask<A> used() const { return first_lanes<A>(blocks); }

  template <class Function>
  LANEWISE_INLINE auto through(const Function& function) const {
    const auto composed = combine_readers(function, read);
    return Across<A, decltype(composed)>{composed, first_column, blocks, length, offset, sweep};
  }

  template <class Monoid, Fold Kind = Fold::first, class Step, class... Parameters>
  LANEWISE_INLINE typename Monoid::Lanes fold(const Step& step, const Parameters&... parameters) const {
    using Lanes = typename Monoid::Lanes;
    const auto down = [&](Index column, auto count, Index begin, Index end) LANEWISE_LAMBDA {
      return fold_chain<Monoid>(begin, end, [&](const Lanes& so_far, Index row) LANEWISE_LAMBDA {
        return take_step<Monoid, A>(step, so_far, read(Place<decltype(count)>{row, column, count}),
                                    Batch<BitsOf<A>>(0), row, parameters...);
      });
    };
    if (Kind != Fold::first || !std::exchange(sweep.unread, false)) {
      return fold_rounds<Monoid, chain_steps>(length, [&](Index begin, Index end) LANEWISE_LAMBDA {
        return down(first_column, blocks, begin, end);
      });
    }
    static_assert(std::tuple_size_v<Lanes> <= Sweep<A>::most_fields);
    const auto result_at = [results = sweep.results](Index column) {
      return results + static_cast<std::size_t>(column) / Batch<A>::size * std::tuple_size_v<Lanes>;
    };
    const auto stored = [](const Batch<A>* result) {
      return make_record<A, Lanes>([&](std::size_t k) { return result[k]; });
    };
    for (Index top = 0; first_column == 0 && top < length; top += chain_steps) {
      for_each_batch<A>(sweep.width, [&, bottom = lesser(top + chain_steps, length)](
                                         Index column, auto count) LANEWISE_LAMBDA {
        Batch<A>* result = result_at(column);
        auto part = down(column, count, top, bottom);
        if (top > 0) assign(part, Monoid::merge(stored(result), part));
        unroll<std::tuple_size_v<Lanes>>([&](std::size_t k) { result[k] = part[k]; });
      });
    }
    return stored(result_at(first_column));
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
