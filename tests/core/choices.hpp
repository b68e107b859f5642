#pragma once

// Random views and their elements by brute force, for the tests and for the fuzzer.

#include <lanewise/core/view.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace lanewise_test {

/// A source of decisions: a seeded generator, or a fuzzer's bytes followed by zeros.
class Choices {
 public:
  explicit Choices(std::uint64_t seed) : state_(seed | std::uint64_t{1} << 63) {}
  explicit Choices(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  lw::Index below(lw::Index limit) {
    std::uint64_t value = 0;
    if (state_ != 0) {
      state_ ^= state_ << 13, state_ ^= state_ >> 7, state_ ^= state_ << 17;
      value = state_ >> 8;
    }
    for (lw::Index rest = limit - 1; rest > 0 && !bytes_.empty(); rest /= 256) {
      value = value * 256 + bytes_[0];
      bytes_ = bytes_.subspan(1);
    }
    return static_cast<lw::Index>(value % static_cast<std::uint64_t>(limit));
  }

  lw::Index between(lw::Index low, lw::Index high) { return low + below(high - low + 1); }

 private:
  std::uint64_t state_ = 0;
  std::span<const std::uint8_t> bytes_;
};

/// All coordinates of a shape, in row-major order, for a range-for.
inline auto positions_of(const lw::Dims& shape) {
  struct Cursor {
    lw::Dims shape;
    lw::Dims position;
    lw::Index remaining;

    Cursor begin() const { return *this; }
    int end() const { return 0; }
    bool operator!=(int) const { return remaining > 0; }
    const lw::Dims& operator*() const { return position; }
    void operator++() {
      --remaining;
      for (int axis = shape.size() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis)
        position[axis] = 0;
    }
  };
  return Cursor{shape, lw::Dims::filled(shape.size(), 0), shape.product()};
}

/// The addresses of a view's elements, in row-major order.
template <class T>
std::vector<std::uintptr_t> addresses_of(const lw::View<T>& x) {
  std::vector<std::uintptr_t> result;
  for (const lw::Dims& at : positions_of(x.shape()))
    result.push_back(reinterpret_cast<std::uintptr_t>(&x(at)));
  return result;
}

template <class T>
bool repeats_an_element(const lw::View<T>& x) {
  std::vector<std::uintptr_t> addresses = addresses_of(x);
  std::sort(addresses.begin(), addresses.end());
  return std::adjacent_find(addresses.begin(), addresses.end()) != addresses.end();
}

template <class T, class U>
bool share_a_byte(const lw::View<T>& a, const lw::View<U>& b) {
  const std::vector<std::uintptr_t> others = addresses_of(b);
  for (const std::uintptr_t first : addresses_of(a)) {
    for (const std::uintptr_t second : others) {
      if (first < second + sizeof(U) && second < first + sizeof(T)) return true;
    }
  }
  return false;
}

/// How far from its middle a `scattered_view` reaches, in elements.
inline constexpr lw::Index scattered_reach = 1024;

/// A small view with arbitrary strides.
template <class T>
lw::View<T> scattered_view(T* middle, Choices& choices) {
  lw::Dims shape, strides;
  for (lw::Index rank = choices.below(5); rank > 0; --rank) {
    shape.push_back(choices.below(32) == 31 ? 0 : choices.between(1, 4));
    strides.push_back(choices.between(-12, 12) * choices.between(1, 6));
  }
  return lw::view(middle + choices.between(-40, 40), shape, strides);
}

}  // namespace lanewise_test
