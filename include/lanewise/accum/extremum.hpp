#pragma once

#include <lanewise/accum/fold_kind.hpp>
#include <lanewise/simd/convert.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

enum class Seek { minimum, maximum };

/// What any element replaces.
template <class A, Seek Goal>
inline constexpr A worst =
    std::is_integral_v<A> ? (Goal == Seek::maximum ? lowest<A> : highest<A>)
                          : static_cast<A>(Goal == Seek::maximum ? -infinity<A> : infinity<A>);

/// The monoid of the largest value, for folds that need not care about NaN.
template <class A>
struct Largest {
  using Lanes = Batches<A, 1>;
  static constexpr bool long_chains = true;

  static Lanes start() { return {Batch<A>(lowest<A>)}; }
  static Lanes merge(const Lanes& a, const Lanes& b) { return {larger(b[0], a[0])}; }

  /// The largest element of each block of a bundle, or the lowest finite number if that is more.
  template <Fold Kind>
  LANEWISE_INLINE static Batch<A> of(const auto& bundle) {
    return bundle.template fold<Largest, Kind>(
        [](const Lanes& so_far, Batch<A> x) { return merge(so_far, {x}); })[0];
  }
};

/// The least or greatest element, where NaN wins.
template <class A, Seek Goal>
struct Extremum {
  using Lane = A;

  Batch<A> value;

  struct Monoid {
    using Lanes = Batches<A, 1>;
    static constexpr bool long_chains = true;

    static Lanes start() { return {Batch<A>(worst<A, Goal>)}; }
    static Lanes merge(const Lanes& a, const Lanes& b) {
      return {keep_nan(b[0], Goal == Seek::maximum ? larger(b[0], a[0]) : smaller(b[0], a[0]))};
    }
  };

  static Extremum none() { return {Monoid::start()[0]}; }
  Extremum merge(const Extremum& other) const { return {Monoid::merge({value}, {other.value})[0]}; }

  LANEWISE_INLINE static Extremum of(const auto& bundle) {
    return {bundle.template fold<Monoid>(
        [](const auto& so_far, Batch<A> x) { return Monoid::merge(so_far, {x}); })[0]};
  }
};

/// The first least or greatest element and its index, `high * unit + low`: two parts that any `A` holds
/// exactly.
template <class A, Seek Goal>
struct ExtremumAt {
  using Lane = A;
  static constexpr bool in_order = true;
  static constexpr Index unit = 1 << 23;

  Batch<A> value;
  Batch<A> high;
  Batch<A> low;

  /// Whether `later` replaces `earlier`: it is better, or it is the first NaN.
  static Mask<A> replaces(Batch<A> later, Batch<A> earlier) {
    return ~(Goal == Seek::maximum ? later <= earlier : later >= earlier) & (earlier == earlier);
  }

  static Mask<A> beats(Batch<A> a, Batch<A> b) { return Goal == Seek::maximum ? a > b : a < b; }
  static auto positions(Batch<A> bits) { return xsimd::bitwise_cast<BitsOf<A>>(bits); }

  /// The extremum and its position, which means nothing if that is NaN.
  struct Monoid {
    using Lanes = Batches<A, 2>;
    static constexpr bool long_chains = true;
    static constexpr bool needs_position = true;

    // If no element beats this start, all are equal to it, and the first is indeed at 0.
    static Lanes start() { return {Batch<A>(worst<A, Goal>), Batch<A>(0)}; }
    static Lanes merge(const Lanes& a, const Lanes& b) {
      const auto take_b =
          beats(b[0], a[0]) | ((a[0] == b[0]) & xsimd::batch_bool_cast<A>(positions(b[1]) < positions(a[1])));
      return {keep_nan(b[0], select(take_b, b[0], a[0])), select(take_b, b[1], a[1])};
    }
    static Lanes step(const Lanes& so_far, Batch<A> x, Batch<A> at) {
      return {Extremum<A, Goal>::Monoid::merge({so_far[0]}, {x})[0],
              select(beats(x, so_far[0]), at, so_far[1])};
    }
  };

  static ExtremumAt none() { return {Batch<A>(worst<A, Goal>), Batch<A>(0), Batch<A>(0)}; }

  ExtremumAt merge(const ExtremumAt& later) const {
    const auto take = replaces(later.value, value);
    return {select(take, later.value, value), select(take, later.high, high), select(take, later.low, low)};
  }

  LANEWISE_INLINE static ExtremumAt of(const auto& bundle) {
    const auto step = [](const auto&... x) { return Monoid::step(x...); };
    auto [best, position] = bundle.template fold<Monoid>(step);
    if constexpr (Real<A>) {
      if (any(isnan(best))) {
        const auto mark = [](Batch<A> x) { return select(isnan(x), Batch<A>(0), Batch<A>(worst<A, Goal>)); };
        position =
            select(isnan(best), bundle.through(mark).template fold<Monoid, Fold::rare>(step)[1], position);
      }
      // Small integers stand in the low bits of the bias.
      position = (position | Batch<A>(rounding_bias<A>)) - rounding_bias<A>;
    }
    const Index units = bundle.offset / unit;
    return {best, Batch<A>(static_cast<A>(units)), opaque(position) + static_cast<A>(bundle.offset % unit)};
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
