#include <lanewise/core/tensor.hpp>
#include <lanewise/ops/segmented_sort.hpp>
#include <lanewise/ops/sort_by_key.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "sort_reference.hpp"

using Catch::Matchers::ContainsSubstring;
using namespace lanewise_test::sorting;

TEMPLATE_TEST_CASE("sort_by_key agrees with a stable comparison sort", "", std::int8_t, std::uint32_t,
                   std::int64_t, float, double, lw::float16, lw::bfloat16) {
  for (const std::size_t count : {0u, 1u, 2u, 8u, 9u, 24u, 25u, 64u, 65u, 100u, 129u, 3001u, 60000u}) {
    for (const Spread spread : spreads) {
      const bool descending = (count + static_cast<unsigned>(spread)) % 2 == 1;
      const int threads = 1 + static_cast<int>(spread) % 3;
      CAPTURE(count, spread, descending, threads);
      const std::vector<TestType> original = draw<TestType>(count, spread);
      const std::vector<std::size_t> expected = stable_order(widen(original), descending);

      std::vector<TestType> keys = original;
      std::vector<std::size_t> values = first_integers(count);
      lw::sort_by_key(lw::view(keys), lw::view(values),
                      {.descending = descending, .on = lw::threads(threads)});
      REQUIRE((values == expected));
      REQUIRE(same_bits(keys, pick(original, expected)));
    }
  }
}

TEST_CASE("sort_by_key puts NaN last and keeps equal keys in order") {
  std::vector<float> keys{NAN, INFINITY, 2, -INFINITY, 2, 0.0f, -0.0f, -NAN};
  std::vector<std::size_t> values = first_integers(8);
  SECTION("ascending") {
    lw::sort_by_key(lw::view(keys), lw::view(values));
    CHECK(values == std::vector<std::size_t>{3, 5, 6, 2, 4, 1, 0, 7});
  }
  SECTION("descending") {
    lw::sort_by_key(lw::view(keys), lw::view(values), {.descending = true});
    CHECK(values == std::vector<std::size_t>{0, 7, 1, 2, 4, 5, 6, 3});
  }
}

TEST_CASE("sort_by_key sorts the columns of one table, backwards too") {
  std::vector<float> table{3, 10, -1, 1, 11, -1, 2, 12, -1, 1, 13, -1};
  const auto rows = lw::view(table, {4, 3}).flip(0);
  lw::sort_by_key(rows.select(1, 0), rows.select(1, 1));
  CHECK(table == std::vector<float>{3, 10, -1, 2, 12, -1, 1, 11, -1, 1, 13, -1});
}

TEST_CASE("sort_by_key agrees for every number of bits in which the keys vary") {
  for (int bits = 1; bits < 40; ++bits) {
    for (const std::size_t count : {300u, 40000u}) {
      CAPTURE(bits, count);
      std::vector<std::uint64_t> keys(count);
      for (std::size_t i = 0; i < count; ++i) keys[i] = 1000 + (i * i * 0x9e3779b97f4a7c15 >> (64 - bits));
      const std::vector<std::size_t> expected = stable_order(widen(keys), false);
      std::vector<std::size_t> values = first_integers(count);
      lw::sort_by_key(lw::view(keys), lw::view(values), {.on = lw::threads(1 + bits % 2)});
      REQUIRE((values == expected));
    }
  }
}

TEST_CASE("sort_by_key moves strided values of an odd size") {
  using Triple = std::array<std::int16_t, 3>;
  std::vector<float> keys = draw<float>(200, Spread::few);
  const std::vector<std::size_t> expected = stable_order(widen(keys), false);
  const auto triple = [](std::size_t i) {
    return Triple{static_cast<std::int16_t>(i), 7, static_cast<std::int16_t>(3 * i)};
  };
  std::vector<Triple> values(400);
  for (std::size_t i = 0; i < 200; ++i) values[2 * i] = triple(i);
  lw::sort_by_key(lw::view(keys), lw::view(values).slice(0, 0, 400, 2));
  for (std::size_t i = 0; i < 400; ++i)
    REQUIRE(values[i] == (i % 2 == 0 ? triple(expected[i / 2]) : Triple{}));
}

TEST_CASE("sort_by_key moves values that cannot be copied") {
  std::vector<float> keys = draw<float>(200, Spread::few);
  const std::vector<std::size_t> expected = stable_order(widen(keys), false);
  std::vector<std::unique_ptr<std::size_t>> values;
  for (std::size_t i = 0; i < keys.size(); ++i) values.push_back(std::make_unique<std::size_t>(i));
  lw::sort_by_key(lw::view(keys), lw::view(values));
  for (std::size_t i = 0; i < keys.size(); ++i) REQUIRE(*values[i] == expected[i]);
}

TEST_CASE("segmented_sort orders by segment and then by value") {
  for (const std::size_t count : {0u, 7u, 40000u}) {
    std::vector<float> values = draw<float>(count, Spread::any_bits);
    std::vector<std::int64_t> segments = draw<std::int64_t>(count, Spread::few);
    std::vector<std::size_t> order = first_integers(count);
    std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      if (segments[a] != segments[b]) return segments[a] < segments[b];
      return precedes(values[a], values[b]) || (a < b && !precedes(values[b], values[a]));
    });
    const auto expected_values = pick(values, order);
    const auto expected_segments = pick(segments, order);
    lw::segmented_sort(lw::view(values), lw::view(segments));
    CHECK(same_bits(values, expected_values));
    CHECK(same_bits(segments, expected_segments));
  }
}

TEST_CASE("the sorts refuse wrong shapes and shared elements, and write nothing") {
  std::vector<float> data{4, 3, 2, 1};
  const auto x = lw::view(data);
  lw::Tensor<float> other({4});
  CHECK_THROWS_WITH(lw::sort_by_key(x, other.slice(0, 0, 3)), ContainsSubstring("not shapes (4) and (3)"));
  CHECK_THROWS_WITH(lw::sort_by_key(x.reshape({2, 2}), other.reshape({2, 2})), ContainsSubstring("rank 1"));
  CHECK_THROWS_WITH(lw::sort_by_key(x, x), "sort_by_key: outputs of shapes (4) and (4) overlap");
  CHECK_THROWS_WITH(lw::segmented_sort(x, other.slice(0, 0, 1).broadcast_to({4})),
                    "segmented_sort: an output of shape (4) and strides (0) overlaps itself");
  CHECK(data == std::vector<float>{4, 3, 2, 1});
}
