#include <lanewise/core/half.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <cmath>

namespace {

struct OwnHalf {
  std::uint16_t bits;
};

/// The value of a bit pattern without its sign, where infinity stands for the next power of two.
template <class T>
double magnitude_of(int bits) {
  constexpr int fraction_bits = std::is_same_v<T, lw::float16> ? 10 : 7;
  constexpr int bias = std::is_same_v<T, lw::float16> ? 15 : 127;
  const int exponent = bits >> fraction_bits, fraction = bits % (1 << fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias - fraction_bits)
                       : std::ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
}

}  // namespace

template <>
inline constexpr auto lanewise::half_format<OwnHalf> = lanewise::HalfFormat::binary16;

static_assert(std::is_trivial_v<lw::float16> && sizeof(lw::bfloat16) == 2);
static_assert(lw::Half<const OwnHalf> && lw::Real<const double> && !lw::Real<long double>);
static_assert(!lw::Integral<const bool> && lw::Element<bool> && !lw::Half<std::uint16_t>);
static_assert(lw::detail::convert<OwnHalf>(lw::bfloat16(1)).bits == 0x3c00);

TEMPLATE_TEST_CASE("every 16-bit value, and every tie between two, converts as defined", "", lw::float16,
                   lw::bfloat16) {
  const int infinity = std::numeric_limits<TestType>::infinity().bits();
  int wrong = 0;
  for (int bits = 0; bits < infinity; ++bits) {
    const double value = magnitude_of<TestType>(bits);
    const double tie = (value + magnitude_of<TestType>(bits + 1)) / 2;
    const auto short_tie = static_cast<float>(tie);
    wrong += static_cast<double>(TestType::from_bits(static_cast<std::uint16_t>(bits))) != value;
    wrong += TestType(value).bits() != bits || TestType(-static_cast<float>(value)).bits() != (bits | 0x8000);
    wrong += TestType(tie).bits() != bits + bits % 2 || TestType(short_tie).bits() != bits + bits % 2;
    wrong += TestType(std::nextafter(tie, 0.0)).bits() != bits ||
             TestType(std::nextafter(short_tie, 0.0f)).bits() != bits;
    wrong += TestType(std::nextafter(tie, HUGE_VAL)).bits() != bits + 1;
    wrong += TestType(std::nextafter(short_tie, HUGE_VALF)).bits() != bits + 1;
    wrong += TestType(std::nextafter(static_cast<long double>(tie), 0.0L)).bits() != bits;
    wrong += TestType(std::nextafter(static_cast<long double>(tie), HUGE_VALL)).bits() != bits + 1;
  }
  for (int bits = infinity + 1; bits < 0x8000; ++bits) {
    const float value = TestType::from_bits(static_cast<std::uint16_t>(bits));
    wrong += !std::isnan(value) || !std::isnan(static_cast<float>(TestType(value)));
  }
  CHECK(wrong == 0);
  CHECK(TestType(1e300).bits() == infinity);
  CHECK(TestType(-1e-300).bits() == 0x8000);
  CHECK(static_cast<float>(TestType(-INFINITY)) == -INFINITY);
}

TEST_CASE("integers round once to a 16-bit type") {
  constexpr std::int64_t tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  CHECK(lw::bfloat16(tie) == 0x1p60f);
  CHECK(lw::bfloat16(-tie - 1) == -0x1.02p60f);
  CHECK(lw::bfloat16(INT64_MIN) == -0x1p63f);
  CHECK(lw::bfloat16(UINT64_MAX) == 0x1p64f);
  CHECK(lw::float16(2049) == 2048.0f);
  CHECK(lw::float16(65520) == INFINITY);
}

TEST_CASE("the 16-bit types have numeric limits") {
  using Binary = std::numeric_limits<lw::float16>;
  using Brain = std::numeric_limits<lw::bfloat16>;
  CHECK(Binary::lowest() == -65504.0f);
  CHECK(Binary::min() == 0x1p-14f);
  CHECK(Binary::denorm_min() == 0x1p-24f);
  CHECK(Binary::epsilon() == 0x1p-10f);
  CHECK(Brain::max() == 0x1.fep127f);
  CHECK(Brain::epsilon() == 0x1p-7f);
  CHECK(std::isnan(static_cast<float>(Brain::quiet_NaN())));
}
