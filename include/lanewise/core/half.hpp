#pragma once

#include <lanewise/core/integer.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace lanewise {

/// How a 16-bit floating-point type lays out its bits.
enum class HalfFormat { none, binary16, bfloat16 };

/// Admits a program's own trivially copyable 16-bit type wherever `float16` or `bfloat16` is taken:
///
///     template <> inline constexpr auto lanewise::half_format<MyHalf> = lanewise::HalfFormat::binary16;
template <class T>
inline constexpr HalfFormat half_format = HalfFormat::none;

/// A 16-bit floating-point type.
template <class T>
concept Half = half_format<std::remove_cv_t<T>> != HalfFormat::none && sizeof(T) == 2;

/// `float`, `double` or a 16-bit floating-point type.
template <class T>
concept Real =
    std::is_same_v<std::remove_cv_t<T>, float> || std::is_same_v<std::remove_cv_t<T>, double> || Half<T>;

/// Any type that an operation can read or write.
template <class T>
concept Element = Real<T> || Integral<T> || std::is_same_v<std::remove_cv_t<T>, bool>;

}  // namespace lanewise

namespace lanewise::inline LANEWISE_ISA::detail {

/// `std::bit_cast` is a shared symbol at -O0, and one that moves floats is specific to an instruction set.
template <class To, class From>
LANEWISE_INLINE constexpr To bit_cast(const From& value) {
  return __builtin_bit_cast(To, value);
}

template <HalfFormat Format>
struct HalfLayout {
  static constexpr int fraction_bits = Format == HalfFormat::binary16 ? 10 : 7;
  static constexpr int bias = Format == HalfFormat::binary16 ? 15 : 127;
  static constexpr unsigned infinity = (2 * bias + 1) << fraction_bits;
  static constexpr unsigned quiet_nan = infinity | 1u << (fraction_bits - 1);
};

template <HalfFormat Format>
LANEWISE_INLINE constexpr float decode_half(std::uint16_t half) {
  const std::uint32_t bits = half;
  if constexpr (Format == HalfFormat::bfloat16) {
    return bit_cast<float>(bits << 16);
  } else {
    const std::uint32_t size = bits & 0x7fff;
    std::uint32_t result = (size << 13) + ((127u - 15u) << 23);
    if (size >= 0x7c00) result |= 0x7f800000;
    if (size < 0x0400) result = bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24f);
    return bit_cast<float>(result | (bits & 0x8000) << 16);
  }
}

/// `value / 2^shift`, rounded to nearest even.
template <class Bits>
LANEWISE_INLINE constexpr Bits shift_to_nearest(Bits value, int shift) {
  return (value + (Bits{1} << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

/// Rounds a `float` or `double` with integer arithmetic, which no floating-point mode can disturb.
template <HalfFormat Format, class Source>
constexpr std::uint16_t round_to_half(Source value) {
  using Target = HalfLayout<Format>;
  using Bits = std::conditional_t<sizeof(Source) == 4, std::uint32_t, std::uint64_t>;
  constexpr int fraction_bits = std::numeric_limits<Source>::digits - 1;
  constexpr int bias = std::numeric_limits<Source>::max_exponent - 1;
  constexpr int dropped_bits = fraction_bits - Target::fraction_bits;
  constexpr Bits one = Bits{1} << fraction_bits;

  const Bits bits = bit_cast<Bits>(value);
  const Bits size = bits << 1 >> 1;
  const int exponent = static_cast<int>(size >> fraction_bits);
  Bits result = 0;
  if (size > (2 * bias + 1) * one) {
    result = Target::quiet_nan | (size & (one - 1)) >> dropped_bits;
  } else if (exponent > bias - Target::bias || bias == Target::bias) {
    result = shift_to_nearest<Bits>(size - (bias - Target::bias) * one, dropped_bits);
    if (result > Target::infinity) result = Target::infinity;
  } else if (const int lost = bias - Target::bias + 1 - exponent; lost <= Target::fraction_bits + 1) {
    result = shift_to_nearest<Bits>((size & (one - 1)) | one, dropped_bits + lost);
  }
  return static_cast<std::uint16_t>(result | (bits != size ? 0x8000u : 0u));
}

/// The bits of the 16-bit value nearest to `value`. Types wider than `double` are first rounded to odd, which
/// keeps the second rounding from seeing a tie that was not there.
template <HalfFormat Format, class Source>
constexpr std::uint16_t encode_half(Source value) {
  if constexpr (std::is_same_v<Source, float> || std::is_same_v<Source, double>) {
    return round_to_half<Format>(value);
  } else if constexpr (std::is_integral_v<Source>) {
    bool negative = false;
    if constexpr (std::is_signed_v<Source>) negative = value < 0;
    auto size = static_cast<std::uint64_t>(value);
    if (negative) size = 0 - size;
    if (size >> 53 != 0 && (size & 0x7ff) != 0) size = (size >> 11 | 1) << 11;
    return round_to_half<Format>(negative ? -static_cast<double>(size) : static_cast<double>(size));
  } else {
    const auto near = static_cast<double>(value);
    auto bits = bit_cast<std::uint64_t>(near);
    if (value < 0 ? near < value : near > value) --bits;
    return round_to_half<Format>(bit_cast<double>(bits | (near < value || near > value)));
  }
}

/// Converts between any two element types. A 16-bit result is rounded once, to nearest even.
template <Element To, class From>
LANEWISE_INLINE constexpr To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (Half<From>) {
    return detail::convert<To>(decode_half<half_format<From>>(detail::bit_cast<std::uint16_t>(value)));
  } else if constexpr (Half<To>) {
    return detail::bit_cast<To>(encode_half<half_format<To>>(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail

namespace lanewise {

/// A 16-bit storage type. It converts to `float` for arithmetic, and from any number by rounding once, to
/// nearest even, with overflow to infinity.
template <HalfFormat Format>
class BasicHalf {
 public:
  BasicHalf() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  LANEWISE_INLINE constexpr BasicHalf(T value) : bits_(detail::encode_half<Format>(value)) {}

  template <HalfFormat Other>
  LANEWISE_INLINE constexpr explicit BasicHalf(BasicHalf<Other> value) : BasicHalf(float{value}) {}

  LANEWISE_INLINE static constexpr BasicHalf from_bits(std::uint16_t bits) {
    BasicHalf result;
    result.bits_ = bits;
    return result;
  }

  LANEWISE_INLINE constexpr std::uint16_t bits() const { return bits_; }
  LANEWISE_INLINE constexpr operator float() const { return detail::decode_half<Format>(bits_); }

  LANEWISE_INLINE constexpr BasicHalf& operator+=(float other) { return *this = float{*this} + other; }
  LANEWISE_INLINE constexpr BasicHalf& operator-=(float other) { return *this = float{*this} - other; }
  LANEWISE_INLINE constexpr BasicHalf& operator*=(float other) { return *this = float{*this} * other; }
  LANEWISE_INLINE constexpr BasicHalf& operator/=(float other) { return *this = float{*this} / other; }

 private:
  std::uint16_t bits_;
};

/// IEEE 754 binary16: 5 exponent bits and 10 fraction bits.
using float16 = BasicHalf<HalfFormat::binary16>;

/// The upper half of a `float`: 8 exponent bits and 7 fraction bits.
using bfloat16 = BasicHalf<HalfFormat::bfloat16>;

template <HalfFormat Format>
inline constexpr HalfFormat half_format<BasicHalf<Format>> = Format;

}  // namespace lanewise

template <lanewise::HalfFormat Format>
class std::numeric_limits<lanewise::BasicHalf<Format>> : public std::numeric_limits<float> {
  using Type = lanewise::BasicHalf<Format>;
  using Layout = lanewise::detail::HalfLayout<Format>;

 public:
  static constexpr bool is_iec559 = Format == lanewise::HalfFormat::binary16;
  static constexpr int digits = Layout::fraction_bits + 1;
  static constexpr int digits10 = is_iec559 ? 3 : 2;
  static constexpr int max_digits10 = is_iec559 ? 5 : 4;
  static constexpr int min_exponent = 2 - Layout::bias;
  static constexpr int max_exponent = Layout::bias + 1;
  static constexpr int min_exponent10 = is_iec559 ? -4 : -37;
  static constexpr int max_exponent10 = is_iec559 ? 4 : 38;

  LANEWISE_INLINE static constexpr Type min() noexcept { return Type::from_bits(1 << (digits - 1)); }
  LANEWISE_INLINE static constexpr Type max() noexcept { return Type::from_bits(Layout::infinity - 1); }
  LANEWISE_INLINE static constexpr Type lowest() noexcept { return -max(); }
  LANEWISE_INLINE static constexpr Type epsilon() noexcept { return 1.0 / (1 << (digits - 1)); }
  LANEWISE_INLINE static constexpr Type round_error() noexcept { return 0.5; }
  LANEWISE_INLINE static constexpr Type denorm_min() noexcept { return Type::from_bits(1); }
  LANEWISE_INLINE static constexpr Type infinity() noexcept { return Type::from_bits(Layout::infinity); }
  LANEWISE_INLINE static constexpr Type quiet_NaN() noexcept { return Type::from_bits(Layout::quiet_nan); }
  LANEWISE_INLINE static constexpr Type signaling_NaN() noexcept {
    return Type::from_bits(Layout::infinity | 1);
  }
};
