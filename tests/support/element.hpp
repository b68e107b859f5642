#pragma once

// Element types as run-time values, with conversions that share no code with the library.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace lanewise_test {

using Index = std::int64_t;

/// The reference's arithmetic. It holds every element exactly, and the square of every double.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64, "the reference needs a type wider than double");

inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

enum class Type { f16, bf16, f32, f64, i8, u8, i16, i32, i64, boolean };

inline constexpr Type float_types[] = {Type::f16, Type::bf16, Type::f32, Type::f64};

struct Format {
  std::string_view name;
  Index bytes;
  Real lowest;
  Real highest;
  Real epsilon = 0;          ///< Zero for integers.
  Real smallest_normal = 0;  ///< Zero for integers.

  bool is_float() const { return epsilon != 0; }
  Real smallest() const { return smallest_normal * epsilon; }
};

const Format& format(Type type);

/// The distance between the values of `type` around `value`.
Real spacing(Type type, Real value);

/// The nearest value of `type`, ties to even. Floats overflow to infinity and integers saturate.
Real round_to(Type type, Real value);

Real load(Type type, const void* address);

/// Stores `round_to(type, value)`.
void store(Type type, void* address, Real value);

}  // namespace lanewise_test
