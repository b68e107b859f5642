#include <lanewise/core/tensor.hpp>
#include <lanewise/ops/top_k.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sort_reference.hpp"

using Catch::Matchers::ContainsSubstring;
using namespace lanewise_test::sorting;

TEMPLATE_TEST_CASE("top_k gives the start of a stable sort", "", std::int8_t, std::uint32_t, std::int64_t,
                   float, double, lw::float16, lw::bfloat16) {
  for (const std::size_t count : {1u, 5u, 16u, 64u, 67u, 1000u, 50001u}) {
    for (const Spread spread : spreads) {
      const bool largest = (count + static_cast<unsigned>(spread)) % 2 == 1;
      const std::vector<TestType> x = draw<TestType>(count, spread);
      const std::vector<std::size_t> order = stable_order(widen(x), largest);
      for (const std::size_t k : std::vector<std::size_t>{0, 1, 4, 9, 50, 300, count}) {
        if (k > count) continue;
        CAPTURE(count, spread, largest, k);
        std::vector<TestType> values(k);
        std::vector<std::size_t> indices(k);
        lw::top_k(lw::view(x), lw::view(values), lw::view(indices),
                  {.k = k, .largest = largest, .on = lw::threads(1 + k % 3)});
        REQUIRE(std::equal(indices.begin(), indices.end(), order.begin()));
        REQUIRE(same_bits(values, pick(x, indices)));
      }
    }
  }
}

TEMPLATE_TEST_CASE("top_k of many short lines gives the start of a stable sort of each", "", std::int8_t,
                   std::int64_t, float, lw::bfloat16) {
  constexpr lw::Index lines = 3 * 47;
  for (const lw::Index length : {1, 2, 3, 7, 18, 40, 300}) {
    for (const Spread spread : spreads) {
      const bool largest = (length + static_cast<int>(spread)) % 2 == 1;
      const std::vector<TestType> data = draw<TestType>(static_cast<std::size_t>(lines * length), spread);
      const auto by_rows = lw::view(data, {3, 47, length});
      for (const auto& x : {by_rows, by_rows.flip(1), lw::view(data, {3, length, 47}).transpose(1, 2)}) {
        for (const lw::Index k : {1, 2, 7}) {
          if (k > length) continue;
          CAPTURE(length, spread, largest, k, x.strides());
          lw::Tensor<TestType> values({3, 47, k});
          lw::Tensor<std::size_t> indices({3, 47, k});
          lw::top_k(x, values, indices, {.largest = largest, .on = lw::threads(1 + k % 2)});
          std::size_t wrong = 0;
          for (lw::Index i = 0; i < lines; ++i) {
            std::vector<TestType> line;
            for (lw::Index n = 0; n < length; ++n) line.push_back(x(i / 47, i % 47, n));
            std::vector<std::size_t> order = stable_order(widen(line), largest);
            order.resize(static_cast<std::size_t>(k));
            const std::vector<TestType> best(values.data() + i * k, values.data() + (i + 1) * k);
            wrong += !std::equal(order.begin(), order.end(), indices.data() + i * k);
            wrong += !same_bits(best, pick(line, order));
          }
          REQUIRE(wrong == 0);
        }
      }
    }
  }
}

TEST_CASE("top_k works along any axis of a strided view") {
  const std::vector<float> data = draw<float>(37 * 50 * 42, Spread::around_zero);
  const auto x = lw::view(data, {37, 50, 42}).flip(0).slice(2, 1, 42, 2);
  for (const int axis : {0, 1, -1}) {
    lw::Dims shape = x.shape();
    shape[(axis + 3) % 3] = 3;
    lw::Tensor<double> values(shape, lw::padded_rows);
    lw::Tensor<std::int16_t> indices(shape);
    lw::top_k(x, values, indices, {.axis = axis, .on = lw::threads(2)});

    const auto lines = x.transpose(axis, 2);
    std::size_t wrong = 0;
    for (lw::Index i = 0; i < lines.extent(0); ++i) {
      for (lw::Index j = 0; j < lines.extent(1); ++j) {
        std::vector<long double> line;
        for (lw::Index n = 0; n < lines.extent(2); ++n) line.push_back(lines(i, j, n));
        const std::vector<std::size_t> order = stable_order(line, true);
        for (std::size_t n = 0; n < 3; ++n) {
          wrong += indices.transpose(axis, 2)(i, j, n) != static_cast<int>(order[n]);
          wrong += values.transpose(axis, 2)(i, j, n) != line[order[n]];
        }
      }
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("top_k may write over its input") {
  std::vector<float> data{1, 3, 2, 6, 4, 5};
  std::vector<std::size_t> indices(6);
  const auto x = lw::view(data, {2, 3});
  lw::top_k(x, x.flip(0), lw::view(indices, {2, 3}), {.k = 3});
  CHECK(data == std::vector<float>{6, 5, 4, 3, 2, 1});
  CHECK(indices == std::vector<std::size_t>{1, 2, 0, 0, 2, 1});
}

TEST_CASE("top_k checks its arguments before it writes") {
  const lw::Tensor<float> x({2, 200});
  lw::Tensor<float> values({2, 3}, 9);
  lw::Tensor<std::size_t> indices({2, 3}, 9);
  lw::Tensor<std::int8_t> narrow({2, 3});
  CHECK_THROWS_WITH(lw::top_k(x, values, indices, {.k = 201}), "top_k: k = 201 is outside 0 to 200");
  CHECK_THROWS_WITH(lw::top_k(x, values, indices, {.k = -1}), ContainsSubstring("k = -1"));
  CHECK_THROWS_WITH(lw::top_k(x, values, indices, {.k = 2}), "top_k: values has shape (2, 3), not (2, 2)");
  CHECK_THROWS_WITH(lw::top_k(x, values, indices.select(0, 0), {.k = 3}),
                    ContainsSubstring("indices has shape (3)"));
  CHECK_THROWS_WITH(lw::top_k(x, values, indices, {.k = 3, .axis = 2}), ContainsSubstring("axis 2"));
  CHECK_THROWS_WITH(lw::top_k(x, values, narrow, {.k = 3}), ContainsSubstring("indices beyond 127"));
  CHECK_THROWS_WITH(lw::top_k(x, indices, indices, {.k = 3}), ContainsSubstring("overlap"));
  CHECK(values(0, 0) == 9);
  CHECK(indices(0, 0) == 9);
}
