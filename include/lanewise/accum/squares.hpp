#pragma once

// Accumulators of squares. Squares leave the range of `A` long before the data do, so these hold the data
// times `scale`, a power of two. It is 1 unless a tile proves too large or too small and is folded again.

#include <lanewise/accum/extremum.hpp>
#include <lanewise/accum/totals.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Magnitudes from `1 / safe_magnitude` to this have squares that can be summed without scaling.
template <class A>
inline constexpr A safe_magnitude = power_of_two<A, exponent_bias<A> / 3 - 2>;

template <class A>
LANEWISE_INLINE Mask<A> is_safe_square(Batch<A> square) {
  constexpr A limit = safe_magnitude<A> * safe_magnitude<A>;
  return (square < limit) & (square > 1 / limit);
}

/// The scale for each block that `state` is not safe for, and 1 for the others.
template <class A>
LANEWISE_INLINE Batch<A> safe_scale(const auto& bundle, Mask<A> safe) {
  const auto largest = Largest<A>::template of<Fold::rare>(bundle.through([](Batch<A> x) { return abs(x); }));
  return select(safe, Batch<A>(1), scale_to_unit(largest));
}

/// The sum of squares.
template <class A>
struct Squares {
  using Lane = A;

  Batch<A> scale;
  Batch<A> squares;

  static Squares none() { return {Batch<A>(largest_scale<A>), Batch<A>(0)}; }

  /// At a scale of at most `limit`.
  Squares limited(Batch<A> limit) const {
    const auto lower = smaller(scale, limit);
    const auto ratio = lower * inverse_power(scale);
    return {lower, opaque(opaque(squares * ratio) * ratio)};
  }

  Squares merge(const Squares& other) const {
    Squares a = limited(other.scale), b = other.limited(scale);
    return {a.scale, a.squares + b.squares};
  }

  LANEWISE_INLINE static Squares of(const auto& bundle) {
    const auto add_square = [](const auto& so_far, Batch<A> x, auto... factor) {
      x = opaque((opaque(x) * ... * factor));
      return Batches<A, 1>{multiply_add(x, x, so_far[0])};
    };
    auto plain = bundle.template fold<Adding<A>>(add_square)[0];
    const auto safe = is_safe_square(plain) | ~bundle.used();
    if (all(safe)) [[likely]]
      return {Batch<A>(1), plain};
    auto factor = safe_scale<A>(bundle, safe);
    return {factor, select(safe, plain, bundle.template fold<Adding<A>, Fold::again>(add_square, factor)[0])};
  }
};

/// Count, mean and the sum of squared deviations: Welford's state, made per tile and merged by Chan's
/// formula. The mean is `mean + mean_error`, so that deviations from it keep their digits at any
/// offset.
template <class A>
struct Deviations {
  using Lane = A;

  Batch<A> scale;
  Batch<A> count;
  Batch<A> mean;
  Batch<A> mean_error;
  Batch<A> squares;

  static Deviations none() {
    return {Batch<A>(largest_scale<A>), Batch<A>(0), Batch<A>(0), Batch<A>(0), Batch<A>(0)};
  }

  /// At a scale of at most `limit`.
  Deviations limited(Batch<A> limit) const {
    const auto lower = smaller(scale, limit);
    const auto ratio = lower * inverse_power(scale);
    return {lower, count, opaque(mean * ratio), opaque(mean_error * ratio),
            opaque(opaque(squares * ratio) * ratio)};
  }

  Deviations merge(const Deviations& other) const {
    Deviations a = limited(other.scale), b = other.limited(scale);
    const auto total = a.count + b.count;
    const auto distance = opaque(b.mean - a.mean) + opaque(b.mean_error - a.mean_error);
    // The mean moves from the side with more elements, so that the step, which is rounded, is the
    // shorter one.
    const auto from_b = b.count > a.count;
    const auto step =
        opaque(distance * quotient<A>(select(from_b, -a.count, b.count), larger(total, Batch<A>(1))));
    auto [merged_mean, error] =
        two_sum(select(from_b, b.mean, a.mean), opaque(select(from_b, b.mean_error, a.mean_error) + step));
    return {a.scale, total, merged_mean, error,
            multiply_add(abs(distance * step), larger(a.count, b.count), a.squares + b.squares)};
  }

  /// Minus a guess of the mean.
  LANEWISE_INLINE static Batch<A> prepare(auto bundle) {
    bundle.length = bundle.sample_length();
    if (bundle.length == 0) return Batch<A>(0);
    const auto guess = Totals<A, 1>::of(bundle).sums[0] * (-1 / static_cast<A>(bundle.length));
    return select(isfinite(guess), guess, Batch<A>(0));
  }

  LANEWISE_INLINE static Deviations of(const auto& bundle, Batch<A> minus_guess) {
    Batch<A> factor(1);
    for (bool again = false;; again = true) {
      Deviations state = at_scale(bundle, factor, minus_guess);
      const auto safe =
          (is_safe_square(state.squares) & (abs(state.mean) < safe_magnitude<A>)) | ~bundle.used();
      if (again || all(safe)) [[likely]]
        return state;
      factor = safe_scale<A>(bundle, safe);
    }
  }

  /// Sums deviations from a guess of the mean, and their squares. A poor guess would cost digits when the
  /// two are combined, so the tile, now in cache, is then folded again around the mean just found.
  LANEWISE_INLINE static Deviations at_scale(const auto& bundle, Batch<A> scale, Batch<A> minus_guess) {
    minus_guess = opaque(minus_guess * scale);
    const auto add_deviation = [](const auto& so_far, Batch<A> x, Batch<A> factor, Batch<A> offset) {
      const auto deviation = multiply_add(x, factor, offset);
      return Batches<A, 2>{so_far[0] + deviation, multiply_add(deviation, deviation, so_far[1])};
    };
    const auto count = static_cast<A>(bundle.length);
    for (int retries = 3;; --retries) {
      auto [sum, squares] =
          bundle.template fold<Adding<A, 2>, Fold::prepared>(add_deviation, scale, opaque(minus_guess));
      const auto miss = quotient<A>(sum, count);
      const auto excess = opaque(miss * sum);
      const auto poor = excess > squares * A{0.375};
      if (retries == 0 || xsimd::none(poor & bundle.used())) [[likely]] {
        auto [found, error] = two_sum(-opaque(minus_guess), miss);
        return {scale, Batch<A>(count), found, error, larger(Batch<A>(0), squares - excess)};
      }
      minus_guess = select(poor, opaque(minus_guess) - miss, minus_guess);
    }
  }

  Batch<A> unscaled_mean() const { return mean * inverse_power(scale); }

  Batch<A> variance(A divisor) const {
    return opaque(opaque(quotient<A>(squares, divisor) * inverse_power(scale)) * inverse_power(scale));
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
