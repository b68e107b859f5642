// The row kernels of the embedding family, at the widths and batch sizes where they change their ways.

#include <lanewise/core/tensor.hpp>
#include <lanewise/ops/embedding.hpp>
#include <lanewise/ops/embedding_grad.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>

#include <cmath>
#include <vector>

#include "core/choices.hpp"

namespace {

using lanewise_test::Choices;
using lw::Index;

/// Indices of which the low ones are far more frequent.
lw::Tensor<Index> tokens(Index count, Index rows) {
  Choices choices(1);
  lw::Tensor<Index> indices({count});
  for (Index i = 0; i < count; ++i) indices(i) = choices.below(1 + (rows - 1) / (1 << choices.below(14)));
  return indices;
}

/// Small integers, whose sums are exact.
template <class T>
lw::Tensor<T> pattern(Index rows, Index width) {
  lw::Tensor<T> x({rows, width});
  for (Index i = 0; i < rows * width; ++i) x.data()[i] = static_cast<T>(1 + i % 113);
  return x;
}

template <class T>
std::vector<T> elements(const lw::Tensor<T>& x) {
  return {x.data(), x.data() + x.size()};
}

/// Looks up into rows with a gap between them, which must stay as it was.
template <class T>
void check_lookup(Index count, Index width, Index gap) {
  CAPTURE(count, width, gap);
  const auto indices = tokens(count, 50);
  const auto table = pattern<T>(50, width);
  lw::Tensor<T> out({count, width + gap}), expected(out.shape());
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < width; ++j)
      expected.data()[i * (width + gap) + j] = table.data()[indices(i) * width + j];
  }
  lw::embedding(table, indices, out.slice(1, 0, width), {.on = lw::threads(3)});
  REQUIRE((elements(out) == elements(expected)));
}

}  // namespace

TEST_CASE("embedding copies rows of every length in bytes") {
  for (Index width = 1; width <= 200; ++width) check_lookup<std::int8_t>(70, width, 3);
}

TEST_CASE("embedding copies long rows, and streams a large output, aligned or not") {
  check_lookup<float>(300, 700, 1);
  check_lookup<float>(33000, 131, 2);
  check_lookup<float>(140000, 32, 0);
}

TEST_CASE("the first index out of range is the one reported, on any number of threads") {
  auto indices = tokens(50000, 10);
  indices(20000) = 11, indices(49999) = 12;
  lw::Tensor<float> table({10, 1});
  CHECK_THROWS_WITH(lw::embedding_grad(indices, 1, table, {.on = lw::threads(5)}),
                    "embedding_grad: index 11 at position 20000 is out of range for 10 rows");
}

TEST_CASE("the last of many equal indices wins index_fill") {
  for (const Index width : {1, 7, 64, 100}) {
    for (const int threads : {1, 2, 5}) {
      CAPTURE(width, threads);
      constexpr Index count = 10000, rows = 6000;
      const auto indices = tokens(count, rows);
      const auto x = pattern<float>(count, width);
      lw::Tensor<float> plain({rows, width}), fused(plain.shape()), expected(plain.shape());
      for (Index i = 0; i < count * width; ++i)
        expected.data()[indices(i / width) * width + i % width] = x.data()[i];
      lw::index_fill(indices, x, plain, {.on = lw::threads(threads)});
      lw::index_fill(indices, lw::abs(x), fused, {.on = lw::threads(threads)});
      CHECK((elements(plain) == elements(expected)));
      CHECK((elements(fused) == elements(expected)));
    }
  }
}

TEST_CASE("embedding_grad counts every entry once, wherever pieces and threads cut a row") {
  for (const Index width : {1, 32, 53}) {
    for (const int threads : {1, 2, 7, 16}) {
      CAPTURE(width, threads);
      constexpr Index count = 20000, rows = 6000, padding = 2;
      auto indices = tokens(count, rows);
      Index next = 0;
      for (const Index length : {511, 512, 513, 1024, 1025}) {
        for (Index i = 0; i < length; ++i) indices(next++) = rows + length;
      }
      const auto grad = pattern<float>(count, width);
      auto table = pattern<float>(rows + 1026, width), expected = pattern<float>(rows + 1026, width);
      for (Index i = 0; i < count * width; ++i) {
        if (indices(i / width) != padding)
          expected.data()[indices(i / width) * width + i % width] += grad.data()[i];
      }
      lw::embedding_grad(indices, grad, table, {.padding_index = padding, .on = lw::threads(threads)});
      CHECK((elements(table) == elements(expected)));
    }
  }
}

TEST_CASE("embedding_grad survives partial sums that overflow, and keeps an infinity or a NaN") {
  for (const Index count : {4, 2000}) {
    const lw::Tensor<Index> indices({count});
    lw::Tensor<float> grad({count, 2}), table({1, 2}, 0x1p126f);
    for (Index i = 0; i < count; ++i) grad(i, 0) = i < count / 2 ? 0x1p127f : -0x1p127f;
    grad(1, 1) = INFINITY;
    lw::embedding_grad(indices, grad, table);
    CHECK(table(0, 0) == 0x1p126f);
    CHECK(table(0, 1) == INFINITY);
    table(0, 1) = NAN;
    lw::embedding_grad(indices, grad, table);
    CHECK(table(0, 0) == 0x1p126f);
    CHECK(std::isnan(table(0, 1)));
  }
}
