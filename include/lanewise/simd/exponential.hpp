#pragma once

// Exponentials. The exponent is cut into a whole number of steps, whose power comes from a table and a shift,
// and a rest for a polynomial. The polynomials minimize the largest relative error over their ranges.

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

/// A step is `2^-step_bits`: as fine as a table that one instruction can search allows.
template <class A>
inline constexpr int step_bits =
#if defined(LANEWISE_AVX512)
    std::is_same_v<A, float> ? 5 : 4;
#elif defined(LANEWISE_AVX2)
    std::is_same_v<A, float> && has_fma ? 3 : 0;
#else
    0;
#endif

/// Adding this rounds an exponent to a step. The lowest bits of the sum are then an index into the table, and
/// those above them the exponent field of the power.
template <class A, int Bits = step_bits<A>>
inline constexpr A step_bias = rounding_bias<A> / (1 << Bits) + exponent_bias<A>;

/// The powers of two for the steps in `[0, 1)`.
template <class A>
struct StepTable {
  static constexpr int size = 1 << step_bits<A>;

  BitsOf<A> powers[std::size_t{size}];
  BitsOf<A> excess[std::size_t{size}];  // Over the straight line from 1 to 2.

  consteval StepTable() {
    for (int i = 0; i < size; ++i) {
      long double power = 1;
      for (int k = 20; k > 0; --k) power = 1 + power * std::numbers::ln2_v<long double> * i / (size * k);
      powers[i] = bit_cast<BitsOf<A>>(static_cast<A>(power));
      excess[i] = powers[i] - bit_cast<BitsOf<A>>(1 + static_cast<A>(i) / size);
    }
  }
};

template <class A>
inline constexpr StepTable<A> step_table;

/// The entries of a table that the lowest bits of `biased` name.
template <class A>
LANEWISE_INLINE Batch<BitsOf<A>> look_up([[maybe_unused]] const BitsOf<A>* table, Batch<A> biased) {
  [[maybe_unused]] const auto index = xsimd::bitwise_cast<BitsOf<A>>(biased);
#if defined(LANEWISE_AVX512)
  const __m512i low = _mm512_loadu_si512(table), high = _mm512_loadu_si512(table + lanes<A>);
  return sizeof(A) == 4 ? _mm512_permutex2var_epi32(low, index, high)
                        : _mm512_permutex2var_epi64(low, index, high);
#elif defined(LANEWISE_AVX2)
  return _mm256_permutevar8x32_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(table)), index);
#else
  return Batch<BitsOf<A>>(table[0]);
#endif
}

/// `2^n` from `n + step_bias`, for the normal range. It is zero at the integer just below that range, and
/// infinite at the one just above.
template <class A, int Bits = step_bits<A>>
LANEWISE_INLINE Batch<A> step_power(Batch<A> biased) {
  auto bits = xsimd::bitwise_cast<BitsOf<A>>(biased) << (fraction_bits<A> - Bits);
  if constexpr (Bits > 0) bits += look_up(step_table<A>.excess, biased);
  return xsimd::bitwise_cast<A>(bits);
}

/// `(exp(r) - 1) / r` within half a step of zero.
template <class A, int Bits>
LANEWISE_INLINE Batch<A> growth_rate(Batch<A> r) {
  if constexpr (Bits > 0 && std::is_same_v<A, float>) {
    return polynomial(r, 1.0f, 0.500064552f, 0.166669264f);
  } else if constexpr (Bits > 0) {
    return polynomial(r, 1.0000000000000022, 0.49999999999999667, 0.16666666662857896, 0.041666666686005646,
                      0.008333496062540512, 0.001388872993367314);
  } else if constexpr (std::is_same_v<A, float>) {
    return polynomial(r, 1.0f, 0.499999935f, 0.166665207f, 0.0416683874f, 0.00836871003f, 0.00138146117f);
  } else {
    return polynomial(r, 1.0, 0.5000000000000011, 0.16666666666666413, 0.04166666666653022,
                      0.008333333333493351, 0.0013888888943607545, 0.00019841269508933307,
                      2.4801493128091152e-05, 2.7557584318373764e-06, 2.7630236157688184e-07,
                      2.500069644112692e-08);
  }
}

/// An exponential as `2^n * (1 + r * rate)`, where `biased` is `n + step_bias`.
template <class A>
struct ExponentialParts {
  Batch<A> biased;
  Batch<A> r;
  Batch<A> rate;
};

/// The parts of `exp(Sign * x) * 2^Shift`, for a moderate `x`.
template <class A, int Sign = 1, int Shift = 0, int Bits = step_bits<A>>
LANEWISE_INLINE ExponentialParts<A> exponential_parts(Batch<A> x) {
  // In a fused product, all the digits of ln 2 leave so little for its second part that `rate` need not wait.
  constexpr bool early = Bits > 0 && std::is_same_v<A, float>;
  constexpr A high = early ? std::numbers::ln2_v<A> : ln2_high<A>;
  constexpr A low = static_cast<A>(ln2_low<double> + (ln2_high<double> - high));
  const Batch<A> bias(step_bias<A, Bits> + Shift);
  const auto biased = multiply_add(x, Batch<A>(Sign * std::numbers::log2e_v<A>), bias);
  const auto n = opaque(biased - bias);
  const auto rough =
      Sign > 0 ? multiply_add(n, Batch<A>(-high), x) : multiply_subtract(n, Batch<A>(-high), x);
  const auto r = multiply_add(n, Batch<A>(-low), rough);
  return {biased, r, growth_rate<A, Bits>(early ? rough : r)};
}

template <class A>
LANEWISE_INLINE Batch<A> exponential(Batch<A> x) {
  constexpr A reach = std::is_same_v<A, float> ? 110 : 750;
  auto [biased, r, rate] = exponential_parts(bounded(x, -reach, reach));
#ifdef LANEWISE_AVX512  // Where `times_power` rounds its exponent down.
  const auto power = xsimd::bitwise_cast<A>(look_up(step_table<A>.powers, biased));
  return times_power(multiply_add(opaque(r * rate), power, power), biased - step_bias<A>);
#else
  // The power is moved into the normal range, and the last product moves the result back.
  const auto shift = select(x < A{0}, Batch<A>(-60), Batch<A>(60));
  const auto power = step_power(opaque(biased - shift));
  return opaque(multiply_add(opaque(r * rate), power, power) * power_from(shift));
#endif
}

/// `2^x` for what `quick_power` leaves of an exponent: with AVX-512 up to a step, else half a step either
/// way.
template <class A>
LANEWISE_INLINE Batch<A> fractional_power(Batch<A> x) {
  if constexpr (step_bits<A> == 5) {
    return polynomial(x, 1.0f, 0.693123698f, 0.242654011f);
  } else if constexpr (step_bits<A> == 4) {
    return polynomial(x, 1.0, 0.6931471805599377, 0.24022650696146405, 0.055504108419483694,
                      0.009618140805023401, 0.0013330741951156732, 0.0001573629949370546);
  } else if constexpr (step_bits<A> == 3) {
    return polynomial(x, 1.0f, 0.693147242f, 0.240257561f, 0.0554887392f);
  } else if constexpr (std::is_same_v<A, float>) {
    return polynomial(x, 1.0f, 0.693146978f, 0.240222421f, 0.0555073375f, 0.00967151287f, 0.00132647239f);
  } else {
    return polynomial(x, 1.0, 0.6931471805599453, 0.2402265069591013, 0.055504108664820084,
                      0.00961812910759413, 0.0013333558146774662, 0.00015403530457096403,
                      1.5252733493172307e-05, 1.321543529100686e-06, 1.0178199511636576e-07,
                      7.073781661899047e-09, 4.434786133179957e-10);
  }
}

/// The number `power * rest`, left apart so that the product can be fused into a sum.
template <class A>
struct Factors {
  Batch<A> power;
  Batch<A> rest;
};

#ifdef LANEWISE_AVX512
inline constexpr bool quick_power_saturates = true;
#else
inline constexpr bool quick_power_saturates = false;
#endif

/// `2^(x * rate)`, where the product may be rounded. Unless `quick_power_saturates`, it must be in the range
/// of `step_power`.
template <class A>
LANEWISE_INLINE Factors<A> quick_power(Batch<A> x, Batch<A> rate) {
  const Batch<A> bias(step_bias<A>);
#ifdef LANEWISE_AVX512  // Everything rounds down, as `times_power` does.
  constexpr int down = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
  const auto exponent = opaque(x * rate);
  Batch<A> biased, fraction;
  if constexpr (std::is_same_v<A, float>) {
    biased = _mm512_fmadd_round_ps(exponent, Batch<A>(1), bias, down);
    fraction = _mm512_reduce_ps(exponent, step_bits<A> << 4 | down);
  } else {
    biased = _mm512_fmadd_round_pd(exponent, Batch<A>(1), bias, down);
    fraction = _mm512_reduce_pd(exponent, step_bits<A> << 4 | down);
  }
  return {times_power(xsimd::bitwise_cast<A>(look_up(step_table<A>.powers, biased)), exponent),
          fractional_power(fraction)};
#else
  const auto biased = multiply_add(x, rate, bias);
  return {step_power(biased), fractional_power(multiply_subtract(x, rate, opaque(biased - bias)))};
#endif
}

/// `quick_power` for any `x`.
template <class A>
LANEWISE_INLINE Factors<A> saturating_power(Batch<A> x, A rate) {
  if constexpr (!quick_power_saturates)
    x = bounded<A>(x, -exponent_bias<A> / rate, (exponent_bias<A> + 1) / rate);
  return quick_power(x, Batch<A>(rate));
}

/// `exp(x)` for softmax, where `x` is a rounded difference that is at most 0, or else infinite or NaN.
/// It adds an error that grows with `abs(x)`, like that of the difference, and may flush a subnormal
/// result to zero.
template <class A>
LANEWISE_INLINE Batch<A> quick_exponential(Batch<A> x) {
  auto [power, rest] = saturating_power(x, std::numbers::log2e_v<A>);
  return opaque(power * rest);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
