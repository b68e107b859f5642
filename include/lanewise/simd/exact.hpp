#pragma once

// Arithmetic that loses nothing: sums and products with their rounding errors, and scaling by powers of
// two.

#include <lanewise/simd/batch.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

#if defined(__FMA__) || defined(__AVX512F__) || defined(__aarch64__)
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

template <class A>
using BitsOf = std::conditional_t<sizeof(A) == 4, std::int32_t, std::int64_t>;

template <class A>
inline constexpr int fraction_bits = std::numeric_limits<A>::digits - 1;

template <class A>
inline constexpr int exponent_bias = std::numeric_limits<A>::max_exponent - 1;

/// `2^Exponent`
template <class A, int Exponent>
inline constexpr A power_of_two = bit_cast<A>(BitsOf<A>{Exponent + exponent_bias<A>} << fraction_bits<A>);

/// A scale at which a sum of any length stays finite.
template <class A>
inline constexpr A headroom = power_of_two<A, -48>;

/// `a * b + c`, in one rounding where the processor can.
template <class A>
LANEWISE_INLINE Batch<A> multiply_add(Batch<A> a, Batch<A> b, Batch<A> c) {
  return opaque(has_fma ? xsimd::fma(a, b, c) : opaque(a * b) + c);
}

template <class A>
LANEWISE_INLINE Batch<A> multiply_subtract(Batch<A> a, Batch<A> b, Batch<A> c) {
  return opaque(has_fma ? xsimd::fms(a, b, c) : opaque(a * b) - c);
}

// On NEON, xsimd's division and square root of floats are estimates.

template <class A>
LANEWISE_INLINE Batch<A> quotient(std::type_identity_t<Batch<A>> a, std::type_identity_t<Batch<A>> b) {
#ifdef __aarch64__
  if constexpr (std::is_same_v<A, float>) return opaque(Batch<A>(vdivq_f32(a, b)));
#endif
  return opaque(opaque(a) / opaque(b));
}

template <class A>
LANEWISE_INLINE Batch<A> square_root(Batch<A> x) {
#ifdef __aarch64__
  if constexpr (std::is_same_v<A, float>) return opaque(Batch<A>(vsqrtq_f32(x)));
#endif
  return opaque(xsimd::sqrt(x));
}

/// The number `value + error`, with twice the precision of `A`. Batches that are copied into one are not
/// declared `const`, or g++ 12 stores them to the stack in every step of a loop.
template <class A>
struct Twofold {
  Batch<A> value;
  Batch<A> error;
};

/// Knuth's TwoSum, which finds the error that Neumaier's method does without comparing magnitudes.
template <class A>
LANEWISE_INLINE Twofold<A> two_sum(Batch<A> a, Batch<A> b) {
  auto sum = opaque(a + b);
  const auto from_b = opaque(sum - a);
  return {sum, opaque(opaque(a - opaque(sum - from_b)) + opaque(b - from_b))};
}

/// Adds `x` to a sum and what it has lost so far. Half of the additions are written as multiply-adds, which
/// many processors run on other ports.
template <class A>
LANEWISE_INLINE Twofold<A> compensated_add(Batch<A> sum, Batch<A> lost, Batch<A> x) {
  const auto plus = [](Batch<A> a, Batch<A> b) {
    return has_fma ? multiply_add(b, opaque(Batch<A>(1)), a) : opaque(a + b);
  };
  const auto minus = [](Batch<A> a, Batch<A> b) {
    return has_fma ? multiply_add(b, opaque(Batch<A>(-1)), a) : opaque(a - b);
  };
  auto next = opaque(sum + x);
#ifdef LANEWISE_AVX512  // Which orders by magnitude in one instruction, as Neumaier's own form needs.
  constexpr int greater_magnitude = 7, lesser_magnitude = 6;
  Batch<A> big, small;
  if constexpr (std::is_same_v<A, float>) {
    big = _mm512_range_ps(sum, x, greater_magnitude);
    small = _mm512_range_ps(sum, x, lesser_magnitude);
  } else {
    big = _mm512_range_pd(sum, x, greater_magnitude);
    small = _mm512_range_pd(sum, x, lesser_magnitude);
  }
  return {next, plus(lost, minus(small, minus(next, big)))};
#else
  const auto added = opaque(next - sum);
  return {next, opaque(lost + plus(minus(sum, minus(next, added)), minus(x, added)))};
#endif
}

template <class A>
LANEWISE_INLINE Twofold<A> two_product(Batch<A> a, Batch<A> b) {
  auto product = opaque(a * b);
  if constexpr (has_fma) {
    return {product, multiply_subtract(a, b, product)};
  } else {
    // Dekker's method, with factors split by a mask, which cannot overflow.
    const Batch<A> upper_bits(bit_cast<A>(-(BitsOf<A>{1} << (fraction_bits<A> / 2 + 1))));
    const auto a_high = a & upper_bits, a_low = opaque(a - a_high);
    const auto b_high = b & upper_bits, b_low = opaque(b - b_high);
    const auto error = multiply_add(a_high, b_low, multiply_add(a_high, b_high, -product));
    return {product, multiply_add(a_low, b_low, multiply_add(a_low, b_high, error))};
  }
}

/// `compensated_add` of the exact product `a * b`.
template <class A>
LANEWISE_INLINE Twofold<A> compensated_multiply_add(Batch<A> sum, Batch<A> lost, Batch<A> a, Batch<A> b) {
  if constexpr (has_fma) {  // TwoSum, where one instruction finds all that is lost of the product.
    auto next = opaque(sum + opaque(a * b));
    const auto added = opaque(next - sum);
    return {next, multiply_add(opaque(multiply_add(opaque(next - added), opaque(Batch<A>(-1)), sum) +
                                      multiply_subtract(a, b, added)),
                               opaque(Batch<A>(1)), lost)};
  } else {
    auto [product, error] = two_product(a, b);
    return compensated_add(sum, opaque(lost + error), product);
  }
}

/// `1 / power` for a normal power of two, without a division.
template <class A>
LANEWISE_INLINE Batch<A> inverse_power(Batch<A> power) {
  const Batch<BitsOf<A>> twice_one(BitsOf<A>{2 * exponent_bias<A>} << fraction_bits<A>);
  return xsimd::bitwise_cast<A>(twice_one - xsimd::bitwise_cast<BitsOf<A>>(power));
}

/// The largest scale that `scale_to_unit` returns.
template <class A>
inline constexpr A largest_scale = 1 / least_normal<A>;

/// The normal power of two that brings `magnitude` closest to `[1, 2)`.
template <class A>
LANEWISE_INLINE Batch<A> scale_to_unit(Batch<A> magnitude) {
  const auto normal = smaller(larger(magnitude, Batch<A>(least_normal<A>)), Batch<A>(largest_scale<A>));
  return inverse_power(normal & Batch<A>(infinity<A>));
}

/// Adding this rounds a small number to an integer, which then stands in the lowest bits of the sum.
template <class A>
inline constexpr A rounding_bias = A{1.5} * power_of_two<A, fraction_bits<A>>;

/// `2^exponent` for an integer in the normal range, and zero just below it.
template <class A>
LANEWISE_INLINE Batch<A> power_from(Batch<A> exponent) {
  const auto biased = opaque(exponent) + (rounding_bias<A> + A{exponent_bias<A>});
  return xsimd::bitwise_cast<A>(xsimd::bitwise_cast<BitsOf<A>>(biased) << fraction_bits<A>);
}

/// The inverse of `power_from`.
template <class A>
LANEWISE_INLINE Batch<A> exponent_of(Batch<A> power) {
  const auto field = xsimd::bitwise_cast<A>(xsimd::bitwise_cast<BitsOf<A>>(power) >> fraction_bits<A>);
  return opaque((field | Batch<A>(rounding_bias<A>)) - (rounding_bias<A> + A{exponent_bias<A>}));
}

/// The nearest integer, ties to even, for magnitudes below `rounding_bias / 3`.
template <class A>
LANEWISE_INLINE Batch<A> round_small(Batch<A> x) {
  return opaque(opaque(opaque(x) + rounding_bias<A>) - rounding_bias<A>);
}

/// `x * 2^exponent` for `x` near 1 and any integer, with gradual underflow.
template <class A>
LANEWISE_INLINE Batch<A> times_power(Batch<A> x, Batch<A> exponent) {
#ifdef LANEWISE_AVX512
  if constexpr (std::is_same_v<A, float>) {
    return _mm512_maskz_scalef_ps(0xffff, x, exponent);
  } else {
    return _mm512_maskz_scalef_pd(0xff, x, exponent);
  }
#else
  constexpr A reach = 2 * (exponent_bias<A> - 1);
  exponent = bounded(exponent, -reach, reach);
  const auto half = round_small(exponent * A{0.5});
  return opaque(opaque(x * power_from(half)) * power_from(exponent - half));
#endif
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
