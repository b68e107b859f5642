#include "support/element.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace lanewise_test {
namespace {

template <class T>
constexpr Format format_of(std::string_view name) {
  using Limits = std::numeric_limits<T>;
  return {name,          sizeof(T),         Limits::lowest(),
          Limits::max(), Limits::epsilon(), Limits::is_integer ? 0 : Limits::min()};
}

constexpr Format formats[] = {
    {"float16", 2, -65504, 65504, 0x1p-10L, 0x1p-14L},
    {"bfloat16", 2, -0x1.fep127L, 0x1.fep127L, 0x1p-7L, 0x1p-126L},
    format_of<float>("float"),
    format_of<double>("double"),
    format_of<std::int8_t>("int8"),
    format_of<std::uint8_t>("uint8"),
    format_of<std::int16_t>("int16"),
    format_of<std::int32_t>("int32"),
    format_of<std::int64_t>("int64"),
    format_of<bool>("bool"),
};

template <class T>
T read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <class T>
void write(void* address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

// A finite float16's exponent and fraction, moved to a double's fields, give its value times 2^-1008.
constexpr double float16_scale = 0x1p1008;
constexpr int float16_shift = 42;

Real decode_float16(std::uint16_t bits) {
  const std::uint64_t field = bits & 0x7fffu;
  const Real sign = bits >> 15 ? -1 : 1;
  if (field >= 0x7c00) return field == 0x7c00 ? sign * infinity : not_a_number;
  return sign * (std::bit_cast<double>(field << float16_shift) * float16_scale);
}

std::uint16_t encode_float16(double exact) {
  if (std::isnan(exact)) return 0x7e00;
  const auto field = std::bit_cast<std::uint64_t>(std::abs(exact) / float16_scale) >> float16_shift;
  return static_cast<std::uint16_t>((std::isinf(exact) ? 0x7c00 : field) |
                                    (std::signbit(exact) ? 0x8000 : 0));
}

std::uint16_t encode_bfloat16(float exact) {
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(exact) >> 16);
}

}  // namespace

const Format& format(Type type) { return formats[static_cast<int>(type)]; }

Real spacing(Type type, Real value) {
  const Format& of = format(type);
  if (!of.is_float()) return 1;
  const auto magnitude = static_cast<double>(std::clamp(std::abs(value), of.smallest_normal, of.highest));
  const auto exponent = std::bit_cast<std::uint64_t>(magnitude) >> 52 << 52;
  return std::bit_cast<double>(exponent) * of.epsilon;
}

Real round_to(Type type, Real value) {
  if (type == Type::f32) return static_cast<float>(value);
  if (type == Type::f64) return static_cast<double>(value);
  const Format& of = format(type);
  if (!of.is_float()) return std::clamp(std::rint(value), of.lowest, of.highest);
  if (!std::isfinite(value)) return value;
  const Real step = spacing(type, value);
  const Real rounded = std::rint(value / step) * step;
  return std::abs(rounded) > of.highest ? rounded * infinity : rounded;
}

Real load(Type type, const void* address) {
  switch (type) {
    case Type::f16: return decode_float16(read<std::uint16_t>(address));
    case Type::bf16: return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(address)} << 16);
    case Type::f32: return read<float>(address);
    case Type::f64: return read<double>(address);
    case Type::i8: return read<std::int8_t>(address);
    case Type::i16: return read<std::int16_t>(address);
    case Type::i32: return read<std::int32_t>(address);
    case Type::i64: return static_cast<Real>(read<std::int64_t>(address));
    case Type::u8:
    case Type::boolean: break;
  }
  return read<std::uint8_t>(address);
}

void store(Type type, void* address, Real value) {
  const Real exact = round_to(type, value);
  switch (type) {
    case Type::f16: return write(address, encode_float16(static_cast<double>(exact)));
    case Type::bf16: return write(address, encode_bfloat16(static_cast<float>(exact)));
    case Type::f32: return write(address, static_cast<float>(exact));
    case Type::f64: return write(address, static_cast<double>(exact));
    case Type::i8: return write(address, static_cast<std::int8_t>(exact));
    case Type::i16: return write(address, static_cast<std::int16_t>(exact));
    case Type::i32: return write(address, static_cast<std::int32_t>(exact));
    case Type::i64: return write(address, static_cast<std::int64_t>(exact));
    case Type::u8:
    case Type::boolean: return write(address, static_cast<std::uint8_t>(exact));
  }
}

}  // namespace lanewise_test
