#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "support/values.hpp"

namespace lanewise_test {

/// Strided memory of a run-time element type. Copies share the memory, as views do.
class Array {
 public:
  /// Allocates, `misalignment` elements past a 64-byte boundary and with a margin on both sides. Every byte
  /// starts as `filler`; without one, that is NaN in all float types, so that reading a gap spoils the
  /// result.
  Array(Type type, Shape shape, Shape strides, Index misalignment, std::byte filler);
  Array(Type type, const Shape& shape, const Shape& strides)
      : Array(type, shape, strides, 0, std::byte{0xff}) {}
  Array(Type type, const Values& values, Layout layout = Layout::row_major);

  /// Over the caller's memory, with the first element at `first`.
  Array(Type type, Shape shape, Shape strides, std::byte* first);

  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  void* data() const { return first_; }

  Values values() const;
  void assign(const Values& values) const;  ///< Broadcasts and rounds.
  void fill(Real value) const;

  /// The smallest and the largest element, or two NaNs, without a copy of the elements.
  std::pair<Real, Real> range() const;

  Array slice(Index axis, Index begin, Index end, Index step = 1) const;

  /// The same elements and strides in new memory.
  Array clone(Index misalignment = 0) const;

  /// The same elements and strides in the caller's memory, of which it takes `footprint().size()` bytes.
  Array placed_at(std::byte* address) const;

  /// The bytes from the lowest element to the highest.
  std::span<std::byte> footprint() const;

  /// All of the memory, margins included.
  std::vector<std::byte> bytes() const { return {memory_.begin(), memory_.end()}; }

  /// `bytes()` with the elements blanked out: what writing to the array must leave alone.
  std::vector<std::byte> gaps() const;

 private:
  template <class Visit>
  void for_each_address(Visit visit) const;

  /// The offsets, in bytes from the first element, of both ends of the footprint.
  std::pair<Index, Index> reach() const;

  Type type_;
  Shape shape_;
  Shape strides_;
  std::byte filler_{};
  std::shared_ptr<std::vector<std::byte>> owner_;
  std::span<std::byte> memory_;
  std::byte* first_;
};

}  // namespace lanewise_test
