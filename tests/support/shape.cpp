#include "support/shape.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace lanewise_test {

Index size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

Shape all_axes(const Shape& shape) {
  Shape axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Shape other_axes(const Shape& shape, const Shape& axes) {
  Shape others = all_axes(shape);
  for (const Index axis : axes) std::erase(others, static_cast<Index>(position(shape, axis)));
  return others;
}

Shape extents_at(const Shape& shape, const Shape& axes) {
  Shape extents;
  for (const Index axis : axes) extents.push_back(shape[position(shape, axis)]);
  return extents;
}

Shape with_ones_at(Shape shape, const Shape& axes) {
  for (const Index axis : axes) shape[position(shape, axis)] = 1;
  return shape;
}

Shape without(const Shape& shape, const Shape& axes) { return extents_at(shape, other_axes(shape, axes)); }

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index extent : shape) text.append(text.empty() ? "" : ", ").append(std::to_string(extent));
  return "(" + text + ")";
}

Shape strides_of(const Shape& shape, Layout layout) {
  Shape order = all_axes(shape);  // From the innermost axis outwards.
  if (layout == Layout::channels_last && order.size() > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  if (layout != Layout::column_major) std::reverse(order.begin(), order.end());

  Shape strides(shape.size());
  Index stride = layout == Layout::stepped ? 2 : layout == Layout::reversed ? -1 : 1;
  for (const Index axis : order) {
    strides[position(shape, axis)] = stride;
    stride *= std::max<Index>(shape[position(shape, axis)], 1);
    if (layout == Layout::padded_rows && axis == order.front()) stride += 3;
  }
  return strides;
}

}  // namespace lanewise_test
