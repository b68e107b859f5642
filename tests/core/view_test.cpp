#include <lanewise/core/tensor.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <array>
#include <numeric>
#include <sstream>
#include <utility>
#include <vector>

#include "core/choices.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using lanewise_test::addresses_of;
using lw::Dims;
using lw::Index;

static_assert(std::is_trivially_copyable_v<lw::View<float>>);
static_assert(std::is_assignable_v<lw::View<const float>&, lw::View<float>>);
static_assert(!std::is_assignable_v<lw::View<float>, lw::View<float>>);
static_assert(!std::is_convertible_v<lw::View<const float>, lw::View<float>>);
static_assert(lw::ContiguousRange<std::span<float>> && !lw::ContiguousRange<std::vector<float>>);
static_assert(lw::WritableView<const lw::View<float>&> && !lw::WritableView<const lw::Tensor<float>&>);

template <class T>
std::string printed(const T& x) {
  std::ostringstream stream;
  stream << x;
  return stream.str();
}

/// Whether some strides give these addresses, in this order, under `shape`.
bool is_strided(const std::vector<std::uintptr_t>& addresses, const Dims& shape) {
  std::size_t i = 0;
  for (const Dims& at : lanewise_test::positions_of(shape)) {
    std::uintptr_t expected = addresses[0];
    for (Index axis = shape.size() - 1, step = 1; axis >= 0; step *= shape[axis--]) {
      if (at[axis] == 0) continue;
      expected +=
          static_cast<std::uintptr_t>(at[axis]) * (addresses[static_cast<std::size_t>(step)] - addresses[0]);
    }
    if (addresses[i++] != expected) return false;
  }
  return true;
}

}  // namespace

TEST_CASE("Dims and options take integers of any type") {
  const std::size_t two = 2;
  CHECK(printed(Dims{two, short{3}, 4L}) == "(2, 3, 4)");
  CHECK(Dims(std::vector<std::size_t>{2, 3}) == Dims{2, 3});
  CHECK(Dims{2, 3} != Dims{2, 3, 1});
  CHECK(Dims::filled(3, 2).product() == 8);
  CHECK(Index{lw::Integer(SIZE_MAX)} == INT64_MAX);
  CHECK(*lw::OptionalInteger(std::optional<short>(-1)) == -1);
  CHECK_FALSE(lw::OptionalInteger(std::optional<int>()).has_value());
  CHECK_THROWS_WITH(Dims(std::array<int, 9>{}), "Dims: rank 9 is outside 0 to 8");
  CHECK_THROWS_AS((Dims{1, 1, 1, 1, 1, 1, 1, 1, 1}), lw::Error);
}

TEST_CASE("axes are all, none, or a checked list") {
  using lw::detail::axis_mask;
  CHECK(axis_mask("op", {}, 3) == 7);
  CHECK(axis_mask("op", std::vector<int>{}, 3) == 0);
  CHECK(axis_mask("op", {0, -1}, 3) == 5);
  CHECK_THROWS_WITH(axis_mask("op", {-4}, 3), "op: axis -4 is out of range for rank 3");
  CHECK_THROWS_WITH(axis_mask("op", {2, -1}, 3), "op: axis 2 is repeated in (2, -1)");
  CHECK_THROWS_AS(axis_mask("op", {SIZE_MAX}, 3), lw::Error);
}

TEST_CASE("an error message formats its parts, and is cut when very long") {
  CHECK_THROWS_WITH(lw::detail::fail("op", -1, std::string(" "), UINT64_MAX, " ", 0.5f, Dims{}),
                    "op: -1 18446744073709551615 0.5()");
  CHECK_THROWS_WITH(lw::detail::fail("op", std::string(5000, 'x'), Dims{1}), "op: " + std::string(1019, 'x'));
}

TEST_CASE("the methods of a view find the right elements") {
  std::vector<int> data(24);
  std::iota(data.begin(), data.end(), 0);
  const auto x = lw::view(data, {2, 3, 4});
  CHECK(x(1, 2, 3) == 23);
  CHECK(x.at({1, 0, 2}) == 14);
  CHECK(printed(x.slice(-1, 1, 4, 2).select(0, 1)) == "[[13, 15],\n [17, 19],\n [21, 23]]");
  CHECK(x.permute({2, 0, -2})(3, 1, 0) == 15);
  CHECK(x.transpose(0, -1).shape() == Dims{4, 3, 2});
  CHECK(x.flip(1)(0, 0, 1) == 9);
  CHECK(x.unsqueeze(-1).shape() == Dims{2, 3, 4, 1});
  CHECK(x.slice(1, 2, 3).broadcast_to({5, 2, 7, 4})(4, 1, 6, 0) == 20);
  CHECK(x.reshape({-1, 6}).shape() == Dims{4, 6});
  CHECK(x.slice(0, 2, 2).empty());
  CHECK(x.slice(0, 1, 2, INT64_MAX).is_contiguous());
  CHECK_FALSE(x.slice(2, 0, 3).is_contiguous());
}

TEST_CASE("reshape succeeds exactly where strides can express the result") {
  lanewise_test::Choices choices(1);
  lw::Tensor<float> buffer({4, 6, 2, 6});
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    auto x = buffer.view();
    for (Index changes = choices.below(3); changes > 0; --changes) {
      const Index axis = choices.below(4), kind = choices.below(4);
      if (kind == 0) x = x.transpose(axis, choices.below(4));
      if (kind == 1) x = x.flip(axis);
      if (kind == 2) x = x.slice(axis, 0, choices.between(1, x.extent(axis)), choices.between(1, 2));
      if (kind == 3) x = x.slice(axis, 0, 1).broadcast_to(x.shape());
    }
    Dims shape;
    for (int i = 0; i < 6; ++i) {
      const Index extent = choices.between(1, 12);
      if (x.size() / shape.product() % extent == 0) shape.push_back(extent);
    }
    shape.push_back(x.size() / shape.product());
    CAPTURE(x.shape(), x.strides(), shape);
    if (is_strided(addresses_of(x), shape)) {
      REQUIRE((addresses_of(x.reshape(shape)) == addresses_of(x)));
    } else {
      REQUIRE_THROWS_WITH(x.reshape(shape), ContainsSubstring("without a copy"));
      ++refused;
    }
  }
  CHECK(refused > 200);
}

TEST_CASE("views refuse what they cannot represent") {
  std::vector<float> data(6);
  const auto x = lw::view(data, {2, 3});
  constexpr Index huge = Index{1} << 31;
  CHECK_THROWS_WITH(lw::view(data, {2, 2}), "view: shape (2, 2) has 4 elements, but the range has 6");
  CHECK_THROWS_WITH(lw::view(x.data(), {2, -3}), "view: shape (2, -3) has a negative extent");
  CHECK_THROWS_WITH(lw::view(x.data(), {huge, huge}), ContainsSubstring("overflows 64 bits"));
  CHECK_THROWS_WITH(lw::view(x.data(), {huge, 0, huge}), ContainsSubstring("overflows 64 bits"));
  CHECK_THROWS_WITH(lw::view(x.data(), {2, 2}, {huge << 29, -(huge << 29)}),
                    ContainsSubstring("overflow 64 bits"));
  CHECK_THROWS_WITH(lw::view(x.data(), {2}, {INT64_MIN}), ContainsSubstring("overflow 64 bits"));
  CHECK_THROWS_WITH(lw::view(x.data(), {2, 3}, {1}), ContainsSubstring("differ in rank"));
  CHECK_THROWS_WITH(lw::View<float>(nullptr, {1}), ContainsSubstring("null pointer"));
  CHECK_THROWS_WITH(x.at({0, 3}), "at: position (0, 3) is outside shape (2, 3)");
  CHECK_THROWS_WITH(x.slice(1, 1, 4), "slice: range [1, 4) does not lie within axis 1 of shape (2, 3)");
  CHECK_THROWS_WITH(x.slice(1, 0, 1, 0), "slice: step 0 is not positive");
  CHECK_THROWS_WITH(x.select(0, -1), "select: index -1 is outside axis 0 of shape (2, 3)");
  CHECK_THROWS_WITH(x.permute({0, 0}), ContainsSubstring("repeated"));
  CHECK_THROWS_WITH(x.permute({0}), ContainsSubstring("does not list all 2 axes"));
  CHECK_THROWS_WITH(x.reshape({-1, 4}), ContainsSubstring("does not hold the 6 elements"));
  CHECK_THROWS_WITH(x.broadcast_to({2, 6}), "broadcast_to: shape (2, 3) does not broadcast to (2, 6)");
  CHECK_THROWS_WITH(x.reshape({6, 1, 1, 1, 1, 1, 1, 1}).unsqueeze(0), ContainsSubstring("rank 9"));
  CHECK_THROWS_WITH(lw::Tensor<float>({huge, huge}), ContainsSubstring("Tensor: the size"));
}

TEST_CASE("a tensor owns aligned elements") {
  lw::Tensor<float> x({2, 3, 17}, 1.5f, lw::padded_rows);
  CHECK(x.strides() == Dims{96, 32, 1});
  CHECK(reinterpret_cast<std::uintptr_t>(&x(1, 2, 0)) % 64 == 0);

  lw::Tensor<float> copy({1});
  copy = x;
  x(1, 2, 16) = 2;
  CHECK(copy(1, 2, 16) == 1.5f);
  const float* data = x.data();
  const lw::Tensor<float> moved = std::exchange(x, {});
  CHECK(moved.data() == data);
  CHECK(x.shape() == Dims{0});
  CHECK(lw::Tensor<double>({}).size() == 1);
  CHECK(lw::Tensor<double>({0}).empty());
}

TEST_CASE("tensors print as nested lists") {
  CHECK(printed(lw::Tensor<lw::float16>({}, 0.5)) == "0.5");
  CHECK(printed(lw::Tensor<std::int8_t>({2}, 65)) == "[65, 65]");
  CHECK(printed(lw::Tensor<float>({2, 0})) == "[]");
  CHECK(printed(lw::Tensor<int>({2000})) == "[0, 0, 0, ..., 0, 0, 0]");
}
