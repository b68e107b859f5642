#pragma once

#include <lanewise/core/dims.hpp>

namespace lanewise {

/// Where the elements of a view lie, whatever their type. Strides are in elements.
struct Layout {
  Dims shape;
  Dims strides;

  LANEWISE_INLINE constexpr Layout() = default;
};

}  // namespace lanewise

// The arithmetic behind `View`. Each function edits a layout in place; those that move the first element
// return by how many elements.
namespace lanewise::inline LANEWISE_ISA::detail {

/// Checks that no extent is negative and that the size in bytes fits `Index`, and returns the element count.
/// An extent of 0 does not excuse the others, so the product of any of a view's extents fits as well.
inline Index checked_size(const char* operation, const Dims& shape, Index element_size) {
  Index bytes = element_size;
  Index count = 1;
  for (const Index extent : shape) {
    require(extent >= 0, operation, "shape ", shape, " has a negative extent");
    require(multiply_fits(bytes, greater(extent, 1), bytes), operation, "the size of shape ", shape,
            " overflows 64 bits");
    count *= extent;
  }
  return count;
}

/// The strides of `shape` with the last axis contiguous and no gaps.
inline Dims row_major_strides(const Dims& shape) {
  Dims strides = Dims::filled(shape.size(), 1);
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * greater(shape[axis], 1);
  }
  return strides;
}

/// Fills an empty `layout` with `shape` in row-major order, and returns the element count.
inline Index set_row_major(const char* operation, Layout& layout, const Dims& shape, Index element_size) {
  const Index count = checked_size(operation, shape, element_size);
  // Entry by entry: a wide copy of a shape that was just written would stall on store forwarding.
  for (const Index extent : shape) {
    layout.shape.push_back(extent);
    layout.strides.push_back(1);
  }
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    layout.strides[axis - 1] = layout.strides[axis] * greater(shape[axis], 1);
  }
  return count;
}

/// Fills an empty `layout` after checking that every byte offset fits `Index`; returns the element count.
inline Index set_strided(Layout& layout, const Dims& shape, const Dims& strides, Index element_size) {
  require(shape.size() == strides.size(), "view", "shape ", shape, " and strides ", strides,
          " differ in rank");
  const Index count = checked_size("view", shape, element_size);
  Index room = INT64_MAX - element_size;
  for (int axis = 0; axis < shape.size(); ++axis) {
    Index reach = 0;
    const bool fits = strides[axis] != INT64_MIN &&
                      multiply_fits(magnitude(strides[axis]), greater(shape[axis] - 1, 0), reach) &&
                      multiply_fits(reach, element_size, reach) && reach <= room;
    require(fits, "view", "the offsets of shape ", shape, " with strides ", strides, " overflow 64 bits");
    room -= reach;
    layout.shape.push_back(shape[axis]);
    layout.strides.push_back(strides[axis]);
  }
  return count;
}

/// Whether the elements are adjacent and in row-major order.
inline bool is_row_major(const Dims& shape, const Dims& strides) {
  bool ordered = true;
  Index expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    ordered &= shape[axis] == 1 || strides[axis] == expected;
    expected *= shape[axis];
  }
  return ordered || expected == 0;
}

inline Index checked_offset(const Layout& layout, const Dims& position) {
  bool inside = position.size() == layout.shape.size();
  for (int axis = 0; inside && axis < position.size(); ++axis) {
    inside = position[axis] >= 0 && position[axis] < layout.shape[axis];
  }
  require(inside, "at", "position ", position, " is outside shape ", layout.shape);
  Index offset = 0;
  for (int axis = 0; axis < position.size(); ++axis) offset += position[axis] * layout.strides[axis];
  return offset;
}

inline Index slice_layout(Layout& layout, Index axis, Index begin, Index end, Index step) {
  const int at = normalize_axis("slice", axis, layout.shape.size());
  require(step >= 1, "slice", "step ", step, " is not positive");
  require(0 <= begin && begin <= end && end <= layout.shape[at], "slice", "range [", begin, ", ", end,
          ") does not lie within axis ", at, " of shape ", layout.shape);
  layout.shape[at] = divide_up(end - begin, step);
  // An empty view keeps its pointer, which may be null.
  const Index offset = layout.shape.product() == 0 ? 0 : begin * layout.strides[at];
  if (layout.shape[at] > 1) layout.strides[at] *= step;
  return offset;
}

inline Index select_layout(Layout& layout, Index axis, Index index) {
  const int at = normalize_axis("select", axis, layout.shape.size());
  require(0 <= index && index < layout.shape[at], "select", "index ", index, " is outside axis ", at,
          " of shape ", layout.shape);
  const Index offset = layout.shape.product() == 0 ? 0 : index * layout.strides[at];
  layout.shape.erase(at);
  layout.strides.erase(at);
  return offset;
}

inline Index flip_layout(Layout& layout, Index axis) {
  const int at = normalize_axis("flip", axis, layout.shape.size());
  const Index offset = layout.shape.product() == 0 ? 0 : (layout.shape[at] - 1) * layout.strides[at];
  layout.strides[at] = -layout.strides[at];
  return offset;
}

inline void permute_layout(Layout& layout, const Dims& order) {
  const Layout old = layout;
  const int rank = old.shape.size();
  require(order.size() == rank, "permute", "order ", order, " does not list all ", rank, " axes");
  axis_mask("permute", order, rank);
  for (int axis = 0; axis < rank; ++axis) {
    const int from = normalize_axis("permute", order[axis], rank);
    layout.shape[axis] = old.shape[from];
    layout.strides[axis] = old.strides[from];
  }
}

inline void transpose_layout(Layout& layout, Index first, Index second) {
  const int a = normalize_axis("transpose", first, layout.shape.size());
  const int b = normalize_axis("transpose", second, layout.shape.size());
  std::swap(layout.shape[a], layout.shape[b]);
  std::swap(layout.strides[a], layout.strides[b]);
}

inline void unsqueeze_layout(Layout& layout, Index axis) {
  const int rank = layout.shape.size() + 1;
  require(rank <= max_rank, "unsqueeze", "rank ", rank, " is outside 0 to ", max_rank);
  const int at = normalize_axis("unsqueeze", axis, rank);
  layout.shape.insert(at, 1);
  layout.strides.insert(at, 1);
}

inline void broadcast_layout(const char* operation, Layout& layout, const Dims& shape, Index element_size) {
  checked_size(operation, shape, element_size);
  const int added = shape.size() - layout.shape.size();
  Dims strides = Dims::filled(shape.size(), 0);
  bool fits = added >= 0;
  for (int axis = 0; fits && axis < layout.shape.size(); ++axis) {
    const bool same = layout.shape[axis] == shape[axis + added];
    if (same) strides[axis + added] = layout.strides[axis];
    fits = same || layout.shape[axis] == 1;
  }
  require(fits, operation, "shape ", layout.shape, " does not broadcast to ", shape);
  layout.shape = shape;
  layout.strides = strides;
}

/// `requested` with its one extent of -1, if any, chosen so that it holds as many elements as `old`.
inline Dims resolve_shape(const Dims& old, const Dims& requested, Index element_size) {
  Dims shape = requested;
  int unknown = 0;
  while (unknown < shape.size() && shape[unknown] != -1) ++unknown;
  if (unknown < shape.size()) shape[unknown] = 1;
  const Index known = checked_size("reshape", shape, element_size);
  if (unknown < shape.size()) {
    require(known != 0, "reshape", "the extent -1 in ", requested, " could be anything");
    shape[unknown] = old.product() / known;
  }
  require(shape.product() == old.product(), "reshape", "shape ", requested, " does not hold the ",
          old.product(), " elements of shape ", old);
  return shape;
}

inline void reshape_layout(Layout& layout, const Dims& requested, Index element_size) {
  const Dims shape = resolve_shape(layout.shape, requested, element_size);
  Dims strides = row_major_strides(shape);
  if (!is_row_major(layout.shape, layout.strides)) {
    // From the inside out, each new axis is cut from a run of evenly spaced elements. A run grows by the
    // next old axis only if that continues the spacing.
    int old_axis = layout.shape.size();
    Index run = 1;
    Index spacing = 0;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      while (run % shape[axis] != 0) {
        if (layout.shape[--old_axis] == 1) continue;
        const Index stride = layout.strides[old_axis];
        if (run == 1) spacing = stride;
        require(stride % run == 0 && stride / run == spacing, "reshape", "shape ", layout.shape,
                " with strides ", layout.strides, " cannot become ", shape, " without a copy");
        run *= layout.shape[old_axis];
      }
      strides[axis] = spacing;
      run /= shape[axis];
      if (run > 1) spacing *= shape[axis];
    }
  }
  layout.shape = shape;
  layout.strides = strides;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
