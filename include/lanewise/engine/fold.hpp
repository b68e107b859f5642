#pragma once

// What the two ways through a tile, along.hpp and across.hpp, share. An accumulator sees either as a
// "bundle": one block per lane, each with `length` elements, which it can fold as often as it likes. So
// it is written once, for any layout.
//
// A fold has a monoid (`Lanes`, `start`, `merge`) and a step, `step(lanes, value, parameters...)`,
// where each parameter is a batch with one lane per block.

#include <lanewise/accum/fold_kind.hpp>
#include <lanewise/expr/apply.hpp>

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

/// A monoid that keeps its rounding errors, or has none, says so, and its chains then run through a
/// whole tile.
template <class Monoid>
inline constexpr bool has_long_chains = requires { Monoid::long_chains; };

/// Merges `round(begin, end)` over the steps `[0, count)`.
template <class Monoid>
LANEWISE_INLINE typename Monoid::Lanes fold_rounds(Index count, const auto& round) {
  constexpr Index length = has_long_chains<Monoid> ? Index{1} << 32 : chain_steps;
  auto total = Monoid::start();
  for (Index i = 0; i < count; i += length) {
    auto part = round(i, lesser(i + length, count));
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

/// A bound source within one tile. `outer`, which its `Held` nodes yield, is the same throughout a block.
template <class A, class Source, class Outer>
struct TileOf {
  Source source;
  Outer outer;
  const Stream* streams;

  LANEWISE_INLINE auto reader() const { return source.template reader<A>(streams); }
  LANEWISE_INLINE auto holder() const { return outer.template reader<A>(streams); }

  LANEWISE_INLINE auto through(const auto& function) const {
    return TileOf<A, decltype(formula(function, source)), Outer>{formula(function, source), outer, streams};
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
