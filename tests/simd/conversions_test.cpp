#include <bit>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include "support/binding.hpp"
#include "support/halves.hpp"

namespace {

/// A program's own 16-bit type.
struct OwnHalf {
  std::uint16_t bits;
};

}  // namespace

template <>
inline constexpr lw::HalfFormat lw::half_format<OwnHalf> = lw::HalfFormat::binary16;

namespace lanewise_test {
namespace {

template <class To, class From>
Array converted(const Array& from, Layout layout = Layout::row_major) {
  const Buffer<To> to(broadcast_to(9, from.shape()), layout);
  lw::copy(view_of<const From>(from), to.out);
  return to;
}

TEMPLATE_TEST_CASE("every 16-bit value widens exactly and comes back", "", lw::float16, lw::bfloat16) {
  const Array all = every_value(type_of<TestType>());
  for (const Layout layout : {Layout::row_major, Layout::stepped}) {
    const Array floats = converted<float, TestType>(all, layout),
                doubles = converted<double, TestType>(all, layout);
    CHECK(same_bits(floats, all));
    CHECK(same_bits(doubles, all));
    CHECK(same_bits(converted<TestType, float>(floats), all));
    CHECK(same_bits(converted<TestType, double>(doubles), all));
  }
}

TEMPLATE_TEST_CASE("narrowing rounds once, with ties to even", "", lw::float16, lw::bfloat16) {
  constexpr Type half = type_of<TestType>();
  const Values from_float = ties(half, Type::f32), from_double = ties(half, Type::f64);
  for (const Layout layout : {Layout::row_major, Layout::stepped}) {
    CHECK(
        same_bits(converted<TestType, float>(Array(Type::f32, from_float), layout), Array(half, from_float)));
    CHECK(same_bits(converted<TestType, double>(Array(Type::f64, from_double), layout),
                    Array(half, from_double)));
  }
}

TEMPLATE_TEST_CASE("narrowing keeps any NaN a NaN, and overflows to infinity", "", lw::float16,
                   lw::bfloat16) {
  const Buffer<float> nans({37}, 0);
  const std::uint32_t patterns[] = {0x7f800001, 0xff800001, 0x7fffffff, 0xffffffff, 0x7f808000};
  for (int i = 0; i < 37; ++i) nans.out(i) = std::bit_cast<float>(patterns[i % 5]);
  CHECK(holds(converted<TestType, float>(nans), not_a_number));

  const Buffer<double> extremes(repeat({1e300, -1e39, 1e-300, -1e-50, infinity}, {37}));
  CHECK(same_bits(converted<TestType, double>(extremes), Array(type_of<TestType>(), extremes.values())));
}

TEMPLATE_TEST_CASE("a partial batch of any length is converted, and nothing after it", "", std::int8_t,
                   std::int16_t, lw::float16, lw::bfloat16) {
  for (Index length = 1; length <= 33; ++length) {
    const Values values = count_up({length}) * 3 + 17;
    const Buffer<TestType> narrow({40}, 9);
    const Buffer<float> before(values), after({length}, 9);
    lw::copy(before.in, narrow.out.slice(0, 0, length));
    lw::copy(narrow.in.slice(0, 0, length), after.out);
    CHECK(holds(narrow.slice(0, length, 40), 9));
    CHECK(holds(after, values));
  }
}

TEST_CASE("the two 16-bit types convert into each other") {
  const Array halves = every_value(Type::f16), brains = every_value(Type::bf16);
  CHECK(holds(converted<lw::bfloat16, lw::float16>(halves), halves.values()));
  CHECK(holds(converted<lw::float16, lw::bfloat16>(brains), brains.values()));
}

TEST_CASE("integers are rounded once on their way to a float type") {
  // Just above a tie, by less than the next wider float type can tell.
  const Values for_float = repeat({0x1p60L + 0x1p36L + 1, -0x1p60L - 0x1p36L - 1, 3}, {37});
  const Values for_brain = repeat({0x1p30L + 0x1p22L + 1, -0x1p30L - 0x1p22L - 1, 3}, {37});
  CHECK(holds(converted<float, std::int64_t>(Array(Type::i64, for_float)), for_float));
  CHECK(holds(converted<lw::bfloat16, std::int32_t>(Array(Type::i32, for_brain)), for_brain));
}

TEST_CASE("one trait admits a program's own 16-bit type") {
  const Array all = every_value(Type::f16);
  const Buffer<float> wide(all.shape(), 9);
  const lw::View<OwnHalf> own = lw::view(static_cast<OwnHalf*>(all.data()), all.shape());
  const Values before = all.values();
  lw::copy(own, wide.out);
  CHECK(holds(wide, before));
  lw::copy(wide.in / 2, own);
  CHECK(holds(all, before / 2));
}

}  // namespace
}  // namespace lanewise_test
