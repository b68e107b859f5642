#pragma once

// Elementary functions. xsimd's fall short in range, accuracy or speed, and at -O0 they call scalar helpers
// that files built for different instruction sets would share.

#include <lanewise/simd/exact.hpp>

#include <numbers>

namespace lanewise::inline LANEWISE_ISA::detail {

/// `first + x * (second + x * ...)`
template <class A, class... Rest>
LANEWISE_INLINE Batch<A> polynomial(Batch<A> x, A first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Batch<A>(first);
  } else {
    return multiply_add(polynomial<A>(x, rest...), x, Batch<A>(first));
  }
}

/// The logarithm of 2 in two parts, of which the first has an exact product with any exponent.
template <class A>
inline constexpr A ln2_high = A{0x1.62e4p-1};
template <class A>
inline constexpr A ln2_low = static_cast<A>(1.4286068203094173e-06);

// The polynomials in this file, but for a series, minimize the largest relative error over their ranges.

/// `exp(x)` as `2^n * (1 + r + r^2 * tail)`, for a moderate `x`.
template <class A>
struct ExponentialParts {
  Batch<A> n;
  Batch<A> r;
  Batch<A> tail;
};

template <class A>
LANEWISE_INLINE ExponentialParts<A> exponential_parts(Batch<A> x) {
  const auto n = opaque(multiply_add(x, Batch<A>(std::numbers::log2e_v<A>), Batch<A>(rounding_bias<A>)) -
                        rounding_bias<A>);
  const auto r = multiply_add(n, Batch<A>(-ln2_low<A>), multiply_add(n, Batch<A>(-ln2_high<A>), x));
  if constexpr (std::is_same_v<A, float>) {
    return {n, r, polynomial(r, 0.499999935f, 0.166665207f, 0.0416683874f, 0.00836871003f, 0.00138146117f)};
  } else {
    return {n, r,
            polynomial(r, 0.5000000000000011, 0.16666666666666413, 0.04166666666653022, 0.008333333333493351,
                       0.0013888888943607545, 0.00019841269508933307, 2.4801493128091152e-05,
                       2.7557584318373764e-06, 2.7630236157688184e-07, 2.500069644112692e-08)};
  }
}

template <class A>
LANEWISE_INLINE Batch<A> exponential(Batch<A> x) {
  constexpr A reach = std::is_same_v<A, float> ? 110 : 750;
  auto [n, r, tail] = exponential_parts(bounded(x, -reach, reach));
  return times_power(multiply_add(multiply_add(tail, r, Batch<A>(1)), r, Batch<A>(1)), n);
}

/// `2^x` for `x` in `[-1/2, 1/2]`.
template <class A>
LANEWISE_INLINE Batch<A> fractional_power(Batch<A> x) {
  if constexpr (std::is_same_v<A, float>) {
    return polynomial(x, 1.0f, 0.693146978f, 0.240222421f, 0.0555073375f, 0.00967151287f, 0.00132647239f);
  } else {
    return polynomial(x, 1.0, 0.6931471805599453, 0.2402265069591013, 0.055504108664820084,
                      0.00961812910759413, 0.0013333558146774662, 0.00015403530457096403,
                      1.5252733493172307e-05, 1.321543529100686e-06, 1.0178199511636576e-07,
                      7.073781661899047e-09, 4.434786133179957e-10);
  }
}

/// `exp(x)` for softmax, where `x` is a rounded difference that is at most 0, or else infinite or NaN.
/// It adds an error that grows with `abs(x)`, like that of the difference, and may flush a subnormal
/// result to zero.
template <class A>
LANEWISE_INLINE Batch<A> quick_exponential(Batch<A> x) {
#ifdef LANEWISE_AVX512
  const auto exponent = opaque(x * std::numbers::log2e_v<A>);
  constexpr int to_nearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
  Batch<A> fraction;
  if constexpr (std::is_same_v<A, float>) {
    fraction = _mm512_reduce_ps(exponent, to_nearest);
  } else {
    fraction = _mm512_reduce_pd(exponent, to_nearest);
  }
  return times_power(fractional_power(fraction), exponent - fraction);
#else
  constexpr A ln2 = std::numbers::ln2_v<A>, bias = rounding_bias<A> + exponent_bias<A>;
  const Batch<A> log2e(std::numbers::log2e_v<A>);
  x = bounded<A>(x, -exponent_bias<A> * ln2, (exponent_bias<A> + 1) * ln2);
  const auto biased = multiply_add(x, log2e, Batch<A>(bias));
  const auto power = xsimd::bitwise_cast<A>(xsimd::bitwise_cast<BitsOf<A>>(biased) << fraction_bits<A>);
  return opaque(fractional_power(multiply_subtract(x, log2e, opaque(biased - bias))) * power);
#endif
}

/// Splits off a power of two, and takes the series of `2 atanh(s)` for the rest.
template <class A>
LANEWISE_INLINE Batch<A> logarithm(Batch<A> x) {
  // Away from the ends of the range, every power of two has an inverse.
  const auto first_scale = select(x < A{1}, Batch<A>(power_of_two<A, 60>), Batch<A>(power_of_two<A, -60>));
  const auto moderate = opaque(x * first_scale);
  const auto scale = scale_to_unit(moderate * std::numbers::sqrt2_v<A>);
  const auto n = -exponent_of(scale) - exponent_of(first_scale);
  const auto f = multiply_add(moderate, scale, Batch<A>(-1));
  const auto s = quotient<A>(f, f + A{2});
  const auto z = opaque(s * s);
  const auto series = [&]<int... K>(std::integer_sequence<int, K...>) {
    return polynomial<A>(z, (A{2} / (2 * K + 3))...);
  }(std::make_integer_sequence<int, std::is_same_v<A, float> ? 4 : 10>{});
  // `2 s` is `f - s f`, so the leading term, `f`, is exact.
  const auto small = multiply_add(s, multiply_subtract(z, series, f), opaque(n * ln2_low<A>));
  const auto result = multiply_add(n, Batch<A>(ln2_high<A>), opaque(small + f));
  const auto special =
      select(x == A{0}, Batch<A>(-infinity<A>), select(x < A{0}, Batch<A>(not_a_number<A>), x));
  return select((x > A{0}) & (x < infinity<A>), result, special);
}

/// `log(1 + x)`: the logarithm of the rounded sum, corrected by what the rounding lost.
template <class A>
LANEWISE_INLINE Batch<A> logarithm_1p(Batch<A> x) {
  auto [sum, lost] = two_sum(Batch<A>(1), x);
  const auto rough = logarithm(sum);
  return select(sum == A{1}, x, select(isfinite(rough), rough + quotient<A>(lost, sum), rough));
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
