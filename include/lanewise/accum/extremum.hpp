#pragma once

#include <lanewise/simd/convert.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

enum class Seek { minimum, maximum };

/// What any element replaces.
template <class A, Seek Goal>
inline constexpr A worst = std::is_integral_v<A> ? (Goal == Seek::maximum ? lowest<A> : highest<A>)
                                                 : static_cast<A>(Goal == Seek::maximum ? -infinity<A> : infinity<A>);

/// The monoid of the largest value, for folds that need not care about NaN.
template <class A>
struct Largest {
  using Lanes = Batches<A, 1>;

  static Lanes start() { return {Batch<A>(lowest<A>)}; }
  static Lanes merge(const Lanes& a, const Lanes& b) { return {larger(b[0], a[0])}; }

  /// The largest element of each block of a bundle, or the lowest finite number if that is more.
  template <std::size_t Chains>
  LANEWISE_INLINE static Batch<A> of(const auto& bundle) {
    return bundle.template fold<Largest, Chains>([](const Lanes& so_far, Batch<A> x) { return merge(so_far, {x}); })[0];
  }
};

/// The least or greatest element, where NaN wins.
template <class A, Seek Goal>
struct Extremum {
  using Lane = A;

  Batch<A> value;

  struct Monoid {
    using Lanes = Batches<A, 1>;

    static Lanes start() { return {Batch<A>(worst<A, Goal>)}; }
    static Lanes merge(const Lanes& a, const Lanes& b) {
      return {keep_nan(b[0], Goal == Seek::maximum ? larger(b[0], a[0]) : smaller(b[0], a[0]))};
    }
  };

  static Extremum none() { return {Monoid::start()[0]}; }
  Extremum merge(const Extremum& other) const { return {Monoid::merge({value}, {other.value})[0]}; }

  LANEWISE_INLINE static Extremum of(const auto& bundle) {
    return {bundle.template fold<Monoid>([](const auto& so_far, Batch<A> x) { return Monoid::merge(so_far, {x}); })[0]};
  }
};

/// The first least or greatest element and its index, `high * unit + low`: two parts that any `A` holds exactly.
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

  struct Monoid {
    using Lanes = Batches<A, 2>;  // A value and its position.
    static constexpr bool needs_position = true;

    // If no element beats this start, all are equal to it, and the first is indeed at 0.
    static Lanes start() { return {Batch<A>(worst<A, Goal>), Batch<A>(0)}; }
    static Lanes merge(const Lanes& a, const Lanes& b) {
      const auto take_b = replaces(b[0], a[0]) | (~replaces(a[0], b[0]) & (b[1] < a[1]));
      return {select(take_b, b[0], a[0]), select(take_b, b[1], a[1])};
    }
  };

  static ExtremumAt none() { return {Batch<A>(worst<A, Goal>), Batch<A>(0), Batch<A>(0)}; }

  ExtremumAt merge(const ExtremumAt& later) const {
    const auto take = replaces(later.value, value);
    return {select(take, later.value, value), select(take, later.high, high), select(take, later.low, low)};
  }

  LANEWISE_INLINE static ExtremumAt of(const auto& bundle) {
    const auto [best, position] = bundle.template fold<Monoid>([](const auto& so_far, Batch<A> x, Batch<A> at) {
      const auto take = replaces(x, so_far[0]);
      return Batches<A, 2>{select(take, x, so_far[0]), select(take, at, so_far[1])};
    });
    return {best, Batch<A>(static_cast<A>(bundle.offset / unit)), position + static_cast<A>(bundle.offset % unit)};
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
