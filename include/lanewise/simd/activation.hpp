#pragma once

// The functions that activations are made of.

#include <lanewise/simd/math.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

template <class A>
LANEWISE_INLINE Batch<A> logistic(Batch<A> x) {
  const auto small = exponential(x | Batch<A>(A{-0.0}));
  return quotient<A>(select(x < A{0}, small, Batch<A>(1)), small + A{1});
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
  auto [n, r, tail] = exponential_parts(size + size);
  const auto power = power_from(n);
  const auto grown = multiply_add(multiply_add(opaque(tail * r), r, r), power, opaque(power - A{1}));
  return with_sign_of(x, quotient<A>(grown, grown + A{2}));
}

/// `erfc(z)` for a `z` that is not negative.
LANEWISE_INLINE Batch<float> complementary_error(Batch<float> z) {
  const auto t = quotient<float>(2, z + 2.0f);
  return opaque(
      opaque(polynomial(t - 0.5f, 0.51079136f, 0.687160948f, 0.558942343f, 0.14574192f, -0.171992084f,
                        -0.102947912f, 0.0969365268f, 0.0467384998f, -0.0657328186f, 0.0094387446f) *
             t) *
      exponential(opaque(z * -z)));
}

template <class A>
LANEWISE_INLINE Batch<A> error_function(Batch<A> x) {
  if constexpr (std::is_same_v<A, float>) {
    const auto size = abs(x);
    const auto near_zero = size * polynomial(opaque(x * x), 1.12837917f, -0.376126258f, 0.112835851f,
                                             -0.0268538116f, 0.00518832698f, -0.000801018746f, 7.853841e-05f);
    return with_sign_of(x, select(size < A{1}, near_zero, A{1} - complementary_error(size)));
  } else {
    return per_lane(std::erf, x);
  }
}

/// The standard normal distribution function, by way of `erfc` so that its lower tail keeps its digits.
template <class A>
LANEWISE_INLINE Batch<A> normal_distribution(Batch<A> x) {
  const auto z = opaque(x * (-std::numbers::sqrt2_v<A> / 2));
  if constexpr (std::is_same_v<A, float>) {
    const auto tail = opaque(complementary_error(abs(z)) * A{0.5});
    return select(x < A{0}, tail, A{1} - tail);
  } else {
    return per_lane(std::erfc, z) * A{0.5};
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
