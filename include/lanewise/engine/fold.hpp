#pragma once

// The two ways through a tile. An accumulator sees either as a "bundle": one block per lane, each with
// `length` elements, which it can fold as often as it likes. So it is written once, for any layout.
//
// A fold has a monoid (`Lanes`, `start`, `merge`) and a step, `step(lanes, value, parameters...)`, where each
// parameter is a batch with one lane per block.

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

/// A monoid that keeps its rounding errors, or has none, says so, and its chains then run through a whole
/// tile.
template <class Monoid>
inline constexpr bool has_long_chains = requires { Monoid::long_chains; };

/// Adds the steps `[begin, end)` to a chain.
LANEWISE_INLINE void extend_chain(auto& chain, Index begin, Index end, const auto& step) {
  for (Index i = begin; i < end; ++i) assign(chain, step(chain, i));
}

/// Folds steps `[4 * begin, 4 * end)` in four chains, which hides their latency.
template <class Monoid>
LANEWISE_INLINE typename Monoid::Lanes fold_four_chains(Index begin, Index end, const auto& step) {
  auto a = Monoid::start(), b = Monoid::start(), c = Monoid::start(), d = Monoid::start();
  for (Index i = 4 * begin; i < 4 * end; i += 4) {
    assign(a, step(a, i));
    assign(b, step(b, i + 1));
    assign(c, step(c, i + 2));
    assign(d, step(d, i + 3));
  }
  return Monoid::merge(Monoid::merge(a, c), Monoid::merge(b, d));
}

/// Merges `round(begin, end)` over the steps `[0, count)`.
template <class Monoid>
LANEWISE_INLINE typename Monoid::Lanes fold_rounds(Index count, const auto& round) {
  constexpr Index length = has_long_chains<Monoid> ? Index{1} << 32 : chain_steps;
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

/// Blocks that are rows of the tile. Each is folded on its own, and their lanes are then reduced together.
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
    const auto read = values.reader();
    const auto hold = values.holder();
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
    const auto whole_step = [&](const auto& so_far, Index i)
                                LANEWISE_LAMBDA { return step_at(so_far, i, Whole{}); };
    const auto whole = static_cast<Index>(static_cast<std::size_t>(elements) / Batch<A>::size);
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

LANEWISE_INLINE auto& last_of(auto& first, auto&... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return last_of(rest...);
  }
}

/// The first fold of all the bundles of a tile. Going down one column after another would read memory with a
/// large stride, so this fold is done for all columns at once, a few rows at a time.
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
    const auto read = values.reader();
    const auto hold = values.holder();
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
    auto held = hold(Place<decltype(count), Unmasked>{0, column, count});
    extend_chain(chain, top, bottom, [&](const auto& so_far, Index row) LANEWISE_LAMBDA {
      return take_step<Monoid, A>(step, so_far,
                                  read(Place<decltype(count), decltype(held)>{row, column, count, held}),
                                  Batch<BitsOf<A>>(0), row, parameters...);
    });
  }

  template <class Monoid, Fold Kind, class Step, class... Parameters>
  LANEWISE_KERNEL LANEWISE_NOINLINE static void sweep_tile(const Values& source, const Sweep<A>& given,
                                                           Index rows, Step step, Parameters... parameters) {
    const auto read = source.reader();
    const auto hold = source.holder();
    const Sweep<A> all{given.results, given.width, given.prepared, false};
    for (Index top = 0; top < rows; top += chain_steps) {
      for_each_batch<A>(
          all.width, [&, bottom = lesser(top + chain_steps, rows)](Index column, auto count) LANEWISE_LAMBDA {
            Batch<A>* result = result_at<Monoid>(all.results, column);
            if constexpr (Kind != Fold::first)
              last_of(parameters...) = all.prepared[static_cast<std::size_t>(column) / Batch<A>::size];
            auto part = Monoid::start();
            if (has_long_chains<Monoid> && top > 0) assign(part, stored<Monoid>(result));
            fold_down<Monoid>(part, read, hold, top, bottom, column, count, step, parameters...);
            if (!has_long_chains<Monoid> && top > 0)
              assign(part, Monoid::merge(stored<Monoid>(result), part));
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
