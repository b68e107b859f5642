#include <lanewise/ops/copy.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/mapping.hpp"

namespace lanewise_test {
namespace {

using lw::Dims, lw::Index;

/// A view whose first or last element lies next to a page that faults.
template <class T>
lw::View<T> guarded(const Mapping& memory, const Dims& shape, const Dims& strides, bool at_end) {
  Index span = 1;
  for (int axis = 0; axis < shape.size(); ++axis) span += (shape[axis] - 1) * strides[axis];
  return lw::view(at_end ? reinterpret_cast<T*>(memory.end()) - span : memory.as<T>(), shape, strides);
}

/// Copies between arrays of rank 3, and compares all of the target's memory with what a plain loop leaves.
template <class T>
class Copies {
 public:
  explicit Copies(std::size_t elements) : source_(elements * sizeof(T)), target_(elements * sizeof(T)) {
    std::uint64_t state = 1;
    std::generate(source_.begin(), source_.end(), [&] {
      state = state * 6364136223846793005 + 1;
      return static_cast<std::byte>(state >> 56);
    });
  }

  void check(const Dims& shape, const Dims& to, const Dims& from, const auto& copy) const {
    for (const bool at_end : {false, true}) {
      const auto x = guarded<T>(source_, shape, from, at_end), y = guarded<T>(target_, shape, to, at_end);
      std::fill(target_.begin(), target_.end(), std::byte{7});
      std::vector<T> expected(target_.as<T>(), reinterpret_cast<T*>(target_.end()));
      T* const first = expected.data() + (y.data() - target_.as<T>());
      for (Index i = 0; i < shape[0]; ++i) {
        for (Index j = 0; j < shape[1]; ++j) {
          for (Index k = 0; k < shape[2]; ++k) first[i * to[0] + j * to[1] + k * to[2]] = x(i, j, k);
        }
      }
      copy(x, y);
      if (!std::equal(expected.begin(), expected.end(), target_.as<T>()))
        FAIL("shape " << shape << ", from strides " << from << " to " << to);
    }
  }

 private:
  Mapping source_, target_;
};

template <class T>
void copy_one_plane(const lw::View<T>& x, const lw::View<T>& y) {
  const auto plane = [](const lw::View<T>& view) {
    return lw::detail::Plane{reinterpret_cast<lw::detail::Address>(view.data()),
                             view.strides()[1] * Index{sizeof(T)}, view.strides()[2] * Index{sizeof(T)}};
  };
  lw::detail::copy_plane<T>(plane(y), plane(x), x.shape()[1], x.shape()[2]);
}

TEMPLATE_TEST_CASE("a plane is copied without touching anything beside it", "", std::uint8_t, std::uint16_t,
                   std::int32_t, std::int64_t) {
  const Copies<TestType> copies(8192);
  const auto check = [&](Index rows, Index columns) {
    for (const Index target_gap : {0, 3}) {
      const auto from = [&](Index row_stride, Index column_stride) {
        copies.check({1, rows, columns}, {0, columns + target_gap, 1}, {0, row_stride, column_stride},
                     copy_one_plane<TestType>);
      };
      from(1, rows), from(1, rows + 1), from(columns + 1, 1), from(2 * columns, 2);
    }
  };
  for (Index narrow = 1; narrow <= 34; ++narrow) {
    for (const Index length : {1, 4, 7, 15, 16, 17, 32, 33, 36, 47, 48, 64, 65, 66, 68, 79, 80, 97})
      check(narrow, length), check(length, narrow);
  }
}

TEMPLATE_TEST_CASE("a transposition is cut into tiles that cover it once", "", std::uint8_t, std::int32_t) {
  const Copies<TestType> copies(1 << 18);
  const auto copy = [](const auto& x, const auto& y) { lw::copy(x, y, {.on = lw::threads(3)}); };
  for (const Dims& shape :
       {Dims{1, 3, 40001}, Dims{1, 21, 3001}, Dims{1, 333, 517}, Dims{5, 70, 129}, Dims{37, 17, 16},
        Dims{2, 65, 1024}, Dims{300, 2, 3}, Dims{41, 7, 7}, Dims{41, 3, 49}}) {
    for (const int turn : {0, 1}) {
      const Index planes = shape[0], rows = shape[1 + turn], columns = shape[2 - turn];
      const Dims turned{planes, rows, columns}, row_major{rows * columns, columns, 1};
      copies.check(turned, row_major, {rows * columns, 1, rows}, copy);
      copies.check(turned, row_major, {0, 1, rows + 1}, copy);
      copies.check(turned, {columns + 1, planes * (columns + 1), 1}, {rows, 1, planes * rows}, copy);
    }
  }
}

TEST_CASE("a matrix can be transposed onto itself") {
  std::vector<std::int32_t> data(50 * 50);
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = static_cast<std::int32_t>(i);
  const auto matrix = lw::view(data, {50, 50});
  lw::copy(matrix.transpose(0, 1), matrix);
  for (Index i = 0; i < matrix.size(); ++i) REQUIRE(matrix(i % 50, i / 50) == i);
}

}  // namespace
}  // namespace lanewise_test
