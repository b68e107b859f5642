#pragma once

// Elementary functions. xsimd's fall short in range, accuracy or speed, and at -O0 they call scalar helpers
// that files built for different instruction sets would share.

#include <lanewise/simd/exponential.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Splits off a power of two, and takes the series of `2 atanh(s)` for the rest.
template <class A>
LANEWISE_INLINE Batch<A> logarithm(Batch<A> x) {
  const auto is_tiny = x < least_normal<A>;
  const auto bits = xsimd::bitwise_cast<BitsOf<A>>(select(is_tiny, opaque(x * power_of_two<A, 60>), x));
  // From the square root of 2 on, the fraction carries into the exponent.
  constexpr auto one = bit_cast<BitsOf<A>>(A{1});
  constexpr auto carry = one - bit_cast<BitsOf<A>>(std::numbers::sqrt2_v<A> / 2);
  const auto power = (bits + carry) & bit_cast<BitsOf<A>>(infinity<A>);
  const auto n =
      opaque(exponent_of(xsimd::bitwise_cast<A>(power)) - select(is_tiny, Batch<A>(60), Batch<A>(0)));
  const auto f = opaque(xsimd::bitwise_cast<A>(bits + one - power) - A{1});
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
