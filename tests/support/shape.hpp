#pragma once

#include <string>
#include <vector>

#include "support/element.hpp"

namespace lanewise_test {

/// Extents, strides or axes.
using Shape = std::vector<Index>;

inline Index rank_of(const Shape& shape) { return static_cast<Index>(shape.size()); }

/// The position of `axis`, which counts from the end if negative.
inline std::size_t position(const Shape& shape, Index axis) {
  return static_cast<std::size_t>(axis < 0 ? axis + rank_of(shape) : axis);
}

Index size_of(const Shape& shape);
Shape all_axes(const Shape& shape);
Shape other_axes(const Shape& shape, const Shape& axes);
Shape extents_at(const Shape& shape, const Shape& axes);
Shape with_ones_at(Shape shape, const Shape& axes);
Shape without(const Shape& shape, const Shape& axes);
std::string to_string(const Shape& shape);

enum class Layout { row_major, channels_last, column_major, padded_rows, stepped, reversed };

inline constexpr Layout all_layouts[] = {Layout::row_major,   Layout::channels_last, Layout::column_major,
                                         Layout::padded_rows, Layout::stepped,       Layout::reversed};

inline constexpr Layout dense_layouts[] = {Layout::row_major, Layout::column_major};

Shape strides_of(const Shape& shape, Layout layout = Layout::row_major);

/// Calls `visit(offset)` for each element, in row-major order.
template <class Visit>
void for_each_offset(const Shape& shape, const Shape& strides, Visit&& visit, std::size_t axis = 0,
                     Index base = 0) {
  if (shape.empty()) {
    visit(base);
  } else if (axis + 1 == shape.size()) {
    for (Index i = 0; i < shape[axis]; ++i) visit(base + i * strides[axis]);
  } else {
    for (Index i = 0; i < shape[axis]; ++i) {
      for_each_offset(shape, strides, visit, axis + 1, base + i * strides[axis]);
    }
  }
}

}  // namespace lanewise_test
