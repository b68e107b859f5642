#include <lanewise/gemm.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <limits>
#include <vector>

#include "core/choices.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using lanewise_test::Choices;
using lanewise_test::positions_of;
using lw::Index;

constexpr float guard = 77;

/// Random values in a random layout, with `guard` in any gaps.
template <class T>
struct Operand {
  Operand(const lw::Dims& shape, Choices& choices) {
    const int rank = shape.size();
    const Index kind = choices.below(8);
    lw::Dims stored = shape;
    if (kind % 2 == 1) std::swap(stored[rank - 1], stored[rank - 2]);
    const Index length = stored.back(), step = kind == 6 ? 2 : 1;
    stored.back() = length * step + (kind >= 4 ? 3 : 0);
    storage = lw::Tensor<T>(stored, guard);
    view = storage.slice(-1, 0, length * step, step);
    if (kind % 2 == 1) view = view.transpose(-1, -2);
    if (kind == 7) view = view.flip(choices.below(rank));
    for (const lw::Dims& at : positions_of(shape))
      view(at) = static_cast<float>(choices.below(2001) - 1000) / 999;
  }

  lw::Tensor<T> storage;
  lw::View<T> view;
};

template <class T>
std::vector<double> values_of(const lw::View<T>& x) {
  std::vector<double> values;
  for (const lw::Dims& at : positions_of(x.shape())) values.push_back(static_cast<double>(x(at)));
  return values;
}

/// How many results miss the bound of a dot product in arithmetic of the given epsilon, rounded once to
/// `Result`.
template <class Left, class Right, class Result>
Index misses(lw::View<Left> a, lw::View<Right> b, lw::View<Result> c, const lw::GemmOptions& options) {
  const Index rows = c.extent(-2), columns = c.extent(-1), depth = a.extent(-1);
  lw::Dims a_shape = c.shape(), b_shape = c.shape();
  a_shape.back() = b_shape[c.rank() - 2] = depth;
  const std::vector<double> left = values_of(a.broadcast_to(a_shape));
  const std::vector<double> right = values_of(b.broadcast_to(b_shape).transpose(-1, -2));
  const std::vector<double> before = values_of(c);
  lw::batch_gemm(a, b, c, options);
  const std::vector<double> after = values_of(c);

  const double epsilon = sizeof(Left) == 8 || sizeof(Right) == 8 || sizeof(Result) == 8 ? 0x1p-52 : 0x1p-23;
  Index count = 0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    const auto position = static_cast<Index>(i);
    const double* row = left.data() + position / columns * depth;
    const double* column = right.data() + (position / columns / rows * columns + position % columns) * depth;
    long double sum = options.beta == 0 ? 0 : options.beta * before[i];
    long double size = std::abs(sum);
    for (Index k = 0; k < depth; ++k) {
      const long double term = static_cast<long double>(options.alpha) * row[k] * column[k];
      sum += term;
      size += std::abs(term);
    }
    const long double rounding = std::abs(sum) * std::numeric_limits<Result>::epsilon() / 2 +
                                 std::numeric_limits<Result>::denorm_min();
    count += !(std::abs(after[i] - sum) <= rounding + (2 + std::sqrt(depth)) * epsilon * size);
  }
  return count;
}

template <class Left, class Right, class Result>
void check_product(const lw::Dims& batch, Index rows, Index depth, Index columns, Choices& choices) {
  const auto shape = [&](Index height, Index width, bool broadcasts) {
    lw::Dims result = batch;
    for (Index& extent : result) extent = broadcasts && choices.below(3) == 0 ? 1 : extent;
    if (broadcasts && !result.empty() && result[0] == 1) result.erase(0);
    result.push_back(height);
    result.push_back(width);
    return result;
  };
  const Operand<Left> a(shape(rows, depth, true), choices);
  const Operand<Right> b(shape(depth, columns, true), choices);
  Operand<Result> c(shape(rows, columns, false), choices);
  const lw::GemmOptions options{.alpha = choices.below(2) == 0 ? 1 : -0.75,
                                .beta = static_cast<double>(choices.below(3)) / 2,
                                .on = lw::threads(1 + choices.below(4))};
  if (options.beta == 0) {
    for (const lw::Dims& at : positions_of(c.view.shape())) c.view(at) = NAN;
  }
  CAPTURE(a.view.shape(), a.view.strides(), b.view.shape(), b.view.strides(), c.view.shape(),
          c.view.strides(), options.beta);
  REQUIRE(misses(a.view, b.view, c.view, options) == 0);

  for (const lw::Dims& at : positions_of(c.view.shape())) c.view(at) = guard;
  REQUIRE((values_of(c.storage.view()) ==
           std::vector<double>(static_cast<std::size_t>(c.storage.size()), guard)));
}

template <class Left, class Right, class Result>
void check_small_products(int count) {
  Choices choices(1);
  const auto extent = [&] { return choices.below(3) == 0 ? choices.below(5) : choices.below(72); };
  for (int i = 0; i < count; ++i) {
    lw::Dims batch;
    for (Index rank = choices.below(3); rank > 0; --rank) batch.push_back(1 + choices.below(3));
    const Index rows = extent(), depth = extent(), columns = extent();
    check_product<Left, Right, Result>(batch, rows, depth, columns, choices);
  }
}

}  // namespace

TEST_CASE("batch_gemm multiplies small matrices of any layout and type") {
  check_small_products<float, float, float>(500);
  check_small_products<double, double, double>(200);
  check_small_products<lw::bfloat16, lw::float16, lw::float16>(100);
  check_small_products<lw::bfloat16, lw::bfloat16, float>(300);
  check_small_products<float, double, lw::bfloat16>(100);
}

TEMPLATE_TEST_CASE("batch_gemm multiplies long runs of tiny dense matrices", "", float, double, lw::float16) {
  Choices choices(4);
  const auto random = [&](const lw::Dims& shape) {
    lw::Tensor<TestType> x(shape);
    for (Index i = 0; i < x.size(); ++i) x.data()[i] = static_cast<float>(choices.below(2001) - 1000) / 999;
    return x;
  };
  for (int i = 0; i < 400; ++i) {
    const Index count = 4 + choices.below(40), rows = 1 + choices.below(34);
    const Index depth = 1 + choices.below(9), columns = 1 + choices.below(9);
    CAPTURE(count, rows, depth, columns);
    const auto a = random({2, i % 5 == 0 ? 1 : count, rows, depth}),
               b = random({i % 7 == 0 ? 1 : count, depth, columns});
    auto c = random({2, count, rows + 1, columns});
    const std::vector<double> gaps = values_of(c.select(2, rows));
    REQUIRE(misses(a.view(), b.view(), c.slice(2, 0, rows), {.alpha = -0.75, .beta = i % 2 * 0.5}) == 0);
    REQUIRE((values_of(c.select(2, rows)) == gaps));
  }
}

TEST_CASE("batch_gemm multiplies matrices beyond one block") {
  Choices choices(2);
  for (int i = 0; i < 6; ++i) {
    check_product<float, float, float>({}, 1 + i % 3, 700, 600, choices);
    check_product<double, double, double>({2}, 600, 300, 1 + i % 3, choices);
    check_product<lw::bfloat16, lw::bfloat16, lw::bfloat16>({}, 9, 1101, 210, choices);
    check_product<float, float, float>({}, 1000, 270, 9, choices);
    check_product<lw::bfloat16, lw::float16, lw::float16>({}, 7, 1100, 210, choices);
  }
}

TEST_CASE("batch_gemm multiplies runs beyond the cache") {
  Choices choices(5);
  for (const Index columns : {33, 70}) {
    const Operand<double> a({600, 40, 32}, choices), b({600, 32, columns}, choices);
    lw::Tensor<double> c({600, 40, columns}, 1);
    CHECK(misses(a.view, b.view, c.view(), {.beta = 0.5, .on = lw::serial}) == 0);
  }
}

TEST_CASE("batch_gemm multiplies large matrices in every storage order") {
  // With a(i, k) = p(i) + q(k) and b(k, j) = r(k) + s(j) in small integers, the product is exact and has a
  // closed form.
  constexpr Index rows = 1031, depth = 515, columns = 523;
  for (const int order : {0, 1, 2, 3}) {
    lw::Tensor<float> left({rows, depth}), right({depth, columns}), c({rows, columns}, 1);
    const auto a = order & 1 ? left.reshape({depth, rows}).transpose(0, 1) : left.view();
    const auto b = order & 2 ? right.reshape({columns, depth}).transpose(0, 1) : right.view();
    Index q = 0, r = 0, qr = 0;
    for (Index k = 0; k < depth; ++k) {
      for (Index i = 0; i < rows; ++i) a(i, k) = static_cast<float>(i % 11 + k % 5);
      for (Index j = 0; j < columns; ++j) b(k, j) = static_cast<float>(k % 7 + j % 13);
      q += k % 5, r += k % 7, qr += k % 5 * (k % 7);
    }
    lw::batch_gemm(a, b, c, {.alpha = 2, .beta = 3, .on = lw::threads(1 + order % 2)});
    Index wrong = 0;
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) {
        wrong += c(i, j) != static_cast<float>(2 * (i % 11 * (r + depth * (j % 13)) + qr + q * (j % 13)) + 3);
      }
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("batch_gemm sums 16-bit types in float") {
  const lw::Tensor<lw::bfloat16> ones({8, 4096}, 1);
  lw::Tensor<lw::float16> c({8, 8});
  lw::batch_gemm(ones, ones.transpose(0, 1), c);
  CHECK(c(7, 7) == 4096);
}

TEST_CASE("batch_gemm flushes neither subnormal bfloat16 factors nor subnormal sums") {
  for (const auto& [small, other] : {std::pair{0x1p-130f, 0x1p100f}, std::pair{0x1p-70f, 0x1p-70f}}) {
    lw::Tensor<lw::bfloat16> a({8, 33}, 0);
    const lw::Tensor<lw::bfloat16> b({33, 8}, other);
    lw::Tensor<float> c({8, 8});
    a(7, 32) = small;
    lw::batch_gemm(a, b, c);
    CHECK(c(7, 3) == small * other);
    lw::batch_gemm(b.transpose(0, 1), a.transpose(0, 1), c);
    CHECK(c(3, 7) == small * other);
  }
}

TEST_CASE("batch_gemm may write over its factors") {
  Choices choices(3);
  for (int i = 0; i < 16; ++i) {
    const Operand<float> x({2, 70, 70}, choices);
    CHECK(misses(x.view, x.view.select(0, 0).transpose(0, 1), x.view, {.beta = 0.5}) == 0);
  }
}

TEST_CASE("batch_gemm checks its shapes before it writes") {
  const lw::Tensor<float> a({2, 3, 4}), b({2, 4, 5});
  lw::Tensor<float> c({2, 3, 5}, 9), three({3, 3, 5});
  CHECK_THROWS_WITH(lw::batch_gemm(a, a, c),
                    "batch_gemm: a of shape (2, 3, 4) has 4 columns, but b of shape (2, 3, 4) has 3 rows");
  CHECK_THROWS_WITH(lw::batch_gemm(a.reshape({24}), b, c), ContainsSubstring("rank 2 or more"));
  CHECK_THROWS_WITH(lw::batch_gemm(a, b, three), ContainsSubstring("does not broadcast to (3, 3, 5)"));
  CHECK_THROWS_WITH(lw::batch_gemm(a, b, c.select(0, 0)), ContainsSubstring("does not broadcast to (3, 5)"));
  CHECK_THROWS_WITH(lw::batch_gemm(a, b, c.select(0, 0).broadcast_to({2, 3, 5})),
                    ContainsSubstring("overlaps itself"));
  CHECK(c(0, 0, 0) == 9);
}
