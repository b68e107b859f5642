#pragma once

#include <lanewise/core/config.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace lanewise {

/// The type of every extent, stride and position.
using Index = std::int64_t;

/// Any integer type but `bool`, const or not.
template <class T>
concept Integral = std::is_integral_v<T> && !std::is_same_v<std::remove_cv_t<T>, bool>;

/// An integer argument. It takes any integer type, inside braces too, with no narrowing error. A value too
/// large for `Index` becomes the largest `Index`, so it fails range checks rather than turning negative.
class Integer {
 public:
  LANEWISE_INLINE constexpr Integer() = default;

  template <Integral T>
  LANEWISE_INLINE constexpr Integer(T value) : value_(static_cast<Index>(value)) {
    if constexpr (sizeof(T) >= sizeof(Index)) {
      if (value > static_cast<T>(INT64_MAX)) value_ = INT64_MAX;
    }
  }

  template <class T>
    requires std::is_enum_v<T> && std::is_convertible_v<T, Index>
  LANEWISE_INLINE constexpr Integer(T value) : Integer(static_cast<std::underlying_type_t<T>>(value)) {}

  LANEWISE_INLINE constexpr operator Index() const { return value_; }

 private:
  Index value_ = 0;
};

/// Anything that makes an `Integer`.
template <class T>
concept IntegerLike = std::is_convertible_v<T, Integer>;

}  // namespace lanewise

namespace lanewise::inline LANEWISE_ISA {

/// An integer option that may be left out.
class OptionalInteger {
 public:
  constexpr OptionalInteger() = default;
  constexpr OptionalInteger(std::nullopt_t) {}

  template <IntegerLike T>
  constexpr OptionalInteger(T value) : value_(value), has_value_(true) {}

  template <IntegerLike T>
  constexpr OptionalInteger(const std::optional<T>& value)
      : value_(value ? Integer(*value) : Integer()), has_value_(value.has_value()) {}

  constexpr bool has_value() const { return has_value_; }
  constexpr Index operator*() const { return value_; }

 private:
  Integer value_;
  bool has_value_ = false;
};

namespace detail {

/// Sets `product` to `a * b` and tells whether that fits. Neither factor may be negative.
LANEWISE_INLINE constexpr bool multiply_fits(Index a, Index b, Index& product) {
#if defined(__GNUC__)
  return !__builtin_mul_overflow(a, b, &product);
#else
  if (b != 0 && a > INT64_MAX / b) return false;
  product = a * b;
  return true;
#endif
}

LANEWISE_INLINE constexpr Index magnitude(Index value) { return value < 0 ? -value : value; }
LANEWISE_INLINE constexpr Index lesser(Index a, Index b) { return b < a ? b : a; }
LANEWISE_INLINE constexpr Index greater(Index a, Index b) { return a < b ? b : a; }

/// `count / divisor`, rounded up.
LANEWISE_INLINE constexpr Index divide_up(Index count, Index divisor) {
  return count / divisor + (count % divisor != 0);
}

}  // namespace detail
}  // namespace lanewise::inline LANEWISE_ISA
