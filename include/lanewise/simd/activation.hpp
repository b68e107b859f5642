#pragma once

// The functions that activations are made of.

#include <lanewise/simd/math.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Where `exp(-x) * 2^Shift` reaches infinity.
template <class A, int Shift = 0>
inline constexpr A logistic_floor = (Shift - exponent_bias<A> - 1) * std::numbers::ln2_v<A>;

/// `(1 + exp(-x)) * 2^Shift`, for an `x` that is not below `logistic_floor`.
template <class A, int Shift = 0>
LANEWISE_INLINE Batch<A> logistic_divisor(Batch<A> x) {
  auto [biased, r, rate] = exponential_parts<A, -1, Shift>(smaller(Batch<A>(40), x));
  return multiply_add(multiply_add(r, rate, Batch<A>(1)), step_power(biased),
                      Batch<A>(power_of_two<A, Shift>));
}

/// Scaled down, the divisor stays finite for as long as the result is not zero.
template <class A>
LANEWISE_INLINE Batch<A> logistic(Batch<A> x) {
  constexpr int shift = -fraction_bits<A> - 1;
  return quotient<A>(power_of_two<A, shift>,
                     logistic_divisor<A, shift>(larger(Batch<A>(logistic_floor<A, shift>), x)));
}

// The units below are `x` times a gate. At minus infinity they tend to zero.

/// `x * logistic(x)`
template <class A>
LANEWISE_INLINE Batch<A> logistic_unit(Batch<A> x) {
  x = larger(Batch<A>(logistic_floor<A>), x);
  return quotient<A>(x, logistic_divisor(x));
}

/// `x * logistic(sqrt(8 / pi) * (x + 0.044715 * x^3))`, which is the same as the form with `tanh`.
template <class A>
LANEWISE_INLINE Batch<A> cubic_logistic_unit(Batch<A> x) {
  const auto slope =
      polynomial(opaque(x * x), static_cast<A>(-2.302208198144325), static_cast<A>(-0.1029432395800235));
  auto [power, rest] = saturating_power(opaque(x * slope), A{1});
  return quotient<A>(larger(Batch<A>(lowest<A>), x), multiply_add(power, rest, Batch<A>(1)));
}

/// Applies a function of the C library to each lane.
LANEWISE_INLINE Batch<double> per_lane(double (*function)(double), Batch<double> x) {
  double values[Batch<double>::size];
  x.store_unaligned(values);
  for (double& value : values) value = function(value);
  return Batch<double>::load_unaligned(values);
}

template <class A>
LANEWISE_INLINE Batch<A> with_sign_of(Batch<A> source, Batch<A> magnitude) {
  return opaque(magnitude | (source & Batch<A>(A{-0.0})));
}

/// From `exp(2 x) - 1`, taken without cancellation.
template <class A>
LANEWISE_INLINE Batch<A> hyperbolic_tangent(Batch<A> x) {
  const auto size = smaller(Batch<A>(20), abs(x));
  // A table's entries are rounded, which subtracting 1 would magnify.
  auto [biased, r, rate] = exponential_parts<A, 1, 0, 0>(size + size);
  const auto power = step_power<A, 0>(biased);
  const auto grown = multiply_add(opaque(r * power), rate, opaque(power - A{1}));
  return with_sign_of(x, quotient<A>(grown, grown + A{2}));
}

/// Where the power in `normal_tail` is zero.
inline constexpr float normal_floor = quick_power_saturates ? -15.0f : -13.2631044f;

/// `weight` times the standard normal distribution function, for `x` in `[normal_floor, 0]`. The exponent and
/// the fraction are fitted together, to the relative error that `gelu` allows.
LANEWISE_INLINE Factors<float> normal_tail(Batch<float> x, Batch<float> weight) {
  auto [power, rest] = quick_power(x, polynomial(x, 0.0152128236f, -0.720600963f, 1.60106647e-05f));
  const auto above = polynomial(x, -6.12420464f, 2.293571f, -0.452960342f);
  const auto below = multiply_add(multiply_add(opaque(x - 6.0943718f), x, Batch<float>(14.2308502f)), x,
                                  Batch<float>(-12.2484093f));
  return {opaque(power * rest), quotient<float>(weight * above, below)};
}

template <class A>
LANEWISE_INLINE Batch<A> error_function(Batch<A> x) {
  if constexpr (std::is_same_v<A, float>) {
    const auto size = abs(x);
    const auto near_zero = size * polynomial(opaque(x * x), 1.12837917f, -0.376126258f, 0.112835851f,
                                             -0.0268538116f, 0.00518832698f, -0.000801018746f, 7.853841e-05f);
    auto [power, rest] = normal_tail(larger(Batch<A>(-6), size * -std::numbers::sqrt2_v<A>), Batch<A>(-2));
    return with_sign_of(x, select(size < A{1}, near_zero, multiply_add(power, rest, Batch<A>(1))));
  } else {
    return per_lane(std::erf, x);
  }
}

/// `x` times the standard normal distribution function, by way of its tail so that small results keep their
/// digits.
template <class A>
LANEWISE_INLINE Batch<A> normal_unit(Batch<A> x) {
  if constexpr (std::is_same_v<A, float>) {
    const Batch<A> minus_zero(-0.0f);
    const auto low = larger(x | minus_zero, Batch<A>(normal_floor));
    auto [power, rest] = normal_tail(low, low);
    return multiply_add(power, rest, larger(minus_zero, x));
  } else {
    const auto chance = per_lane(std::erfc, opaque(x * (-std::numbers::sqrt2_v<A> / 2))) * A{0.5};
    return opaque(larger(Batch<A>(lowest<A>), x) * opaque(chance));
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
