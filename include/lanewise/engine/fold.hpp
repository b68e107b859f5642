#pragma once

// The two ways through a tile. An accumulator sees either as a "bundle": one block per lane, each with
// `length` elements, which it can fold as often as it likes. So it is written once, for any layout.
//
// A fold has a monoid (`Lanes`, `start`, `merge`) and a step, `step(lanes, value, parameters...)`, where each
// parameter is a batch with one lane per block.

#include <lanewise/expr/node.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Rounding errors grow with the steps in one chain, so after these it is merged and a new one begins.
inline constexpr Index chain_steps = 8;

template <class A, std::size_t N>
LANEWISE_INLINE Batches<A, N> select_fields(Mask<A> mask, Batches<A, N> chosen, const Batches<A, N>& others) {
  unroll<N>([&](std::size_t i) { chosen[i] = select(mask, chosen[i], others[i]); });
  return chosen;
}

/// Folds steps `[0, count)`, of which the first `whole` can take `step`. The rest take `careful_step`. A
/// `Hot` fold keeps four chains of steps in flight, to hide their latency; a cold one keeps its code small.
template <class Monoid, bool Hot>
LANEWISE_INLINE typename Monoid::Lanes fold_steps(Index whole, Index count, const auto& step,
                                                  const auto& careful_step) {
  constexpr Index round_steps = 4 * (requires { Monoid::is_exact; } ? Index{1} << 32 : chain_steps);
  const auto round = [&](Index begin, Index end) LANEWISE_LAMBDA {
    auto a = Monoid::start(), b = a, c = a, d = a;
    for (Index i = begin; i < end; i += 4) {
      a = step(a, i);
      b = step(b, i + 1);
      c = step(c, i + 2);
      d = step(d, i + 3);
    }
    return Monoid::merge(Monoid::merge(a, c), Monoid::merge(b, d));
  };
  const Index chained = Hot ? whole & -4 : 0;
  auto total = Monoid::start();
  if constexpr (Hot) {
    for (Index i = 0; i < chained; i += round_steps)
      total = Monoid::merge(total, round(i, lesser(i + round_steps, chained)));
  }
  if (chained < count) {
    auto rest = Monoid::start();
    for (Index i = chained; i < count; ++i) rest = careful_step(rest, i);
    if (chained > 0) rest = Monoid::merge(total, rest);
    total = rest;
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

  template <class Monoid, bool Hot = true, class Step, class... Parameters>
  LANEWISE_INLINE typename Monoid::Lanes fold(const Step& step, const Parameters&... parameters) const {
    std::array<typename Monoid::Lanes, Batch<A>::size> rows;
    const auto fold_rows = [&](const auto&... per_block) LANEWISE_LAMBDA {
      for (std::size_t i = 0; i < static_cast<std::size_t>(blocks); ++i) {
        rows[i] = fold_row<Monoid, Hot>(first_row + static_cast<Index>(i), step, Batch<A>(per_block[i])...);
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
        rows[i] = Monoid::merge(low, high);
      }
      if (half < remaining) remaining = half;
    }
    return rows[0];
  }

  template <class Monoid, bool Hot>
  LANEWISE_INLINE auto fold_row(Index row, const auto& step, const auto&... parameters) const {
    const auto step_at = [&](const auto& so_far, Index i, auto count) LANEWISE_LAMBDA {
      const Index column = i * lanes<A>;
      return take_step<Monoid, A>(step, so_far, read(Place<decltype(count)>{row, column, count}),
                                  lane_numbers<BitsOf<A>>(), column, parameters...);
    };
    const auto elements = static_cast<std::size_t>(length);
    return fold_steps<Monoid, Hot>(
        static_cast<Index>(elements / Batch<A>::size),
        static_cast<Index>((elements + Batch<A>::size - 1) / Batch<A>::size),
        [&](const auto& so_far, Index i) LANEWISE_LAMBDA { return step_at(so_far, i, Whole{}); },
        [&](const auto& so_far, Index i) LANEWISE_LAMBDA {
          const int count = lanes_for<A>(length - i * lanes<A>);
          return select_fields<A>(first_lanes<A>(count), step_at(so_far, i, count), so_far);
        });
  }
};

/// Blocks that are columns of the tile, side by side in the lanes.
template <class A, class Read>
struct Across {
  Read read;
  Index first_column;
  int blocks;
  Index length;
  Index offset;

  Mask<A> used() const { return first_lanes<A>(blocks); }

  template <class Function>
  LANEWISE_INLINE auto through(const Function& function) const {
    const auto composed = combine_readers(function, read);
    return Across<A, decltype(composed)>{composed, first_column, blocks, length, offset};
  }

  template <class Monoid, bool Hot = true, class Step, class... Parameters>
  LANEWISE_INLINE typename Monoid::Lanes fold(const Step& step, const Parameters&... parameters) const {
    const auto step_at = [&](const auto& so_far, Index row) LANEWISE_LAMBDA {
      return take_step<Monoid, A>(step, so_far, read(Place<int, Downward>{row, first_column, blocks}),
                                  Batch<BitsOf<A>>(0), row, parameters...);
    };
    return fold_steps<Monoid, Hot>(length, length, step_at, step_at);
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
