#pragma once

#include <lanewise/core/view.hpp>
#include <lanewise/engine/overlap_search.hpp>

#include <cstdint>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The memory that a view touches. It refers to the view's shape and strides, which must outlive it.
struct Footprint {
  const void* data;
  Index element_size;
  const Dims* shape;
  const Dims* strides;
};

template <Viewable T>
LANEWISE_INLINE Footprint footprint(const T& x) {
  return {x.data(), sizeof(ValueOf<T>), &x.shape(), &x.strides()};
}

/// The addresses `[begin, end)` from a view's lowest byte to its highest.
struct AddressRange {
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// `{0, 0}` for a view without elements.
inline AddressRange address_range(const Footprint& x) {
  Index below = 0;
  Index above = 1;
  for (int axis = 0; axis < x.shape->size(); ++axis) {
    const Index extent = (*x.shape)[axis];
    if (extent == 0) return {0, 0};
    const Index reach = (extent - 1) * (*x.strides)[axis];
    below += lesser(reach, 0);
    above += greater(reach, 0);
  }
  const auto address = reinterpret_cast<std::uintptr_t>(x.data);
  return {address + static_cast<std::uintptr_t>(below * x.element_size),
          address + static_cast<std::uintptr_t>(above * x.element_size)};
}

/// Whether both views name the same elements in the same order, so that one can be computed in place from the
/// other. Axes of extent 1 do not count.
inline bool same_elements(const Footprint& a, const Footprint& b) {
  if (a.data != b.data || a.element_size != b.element_size) return false;
  for (int i = 0, j = 0;; ++i, ++j) {
    while (i < a.shape->size() && (*a.shape)[i] == 1) ++i;
    while (j < b.shape->size() && (*b.shape)[j] == 1) ++j;
    if (i == a.shape->size() || j == b.shape->size()) return i == a.shape->size() && j == b.shape->size();
    if ((*a.shape)[i] != (*b.shape)[j] || (*a.strides)[i] != (*b.strides)[j]) return false;
  }
}

/// Whether some steps up from the lowest byte of `a` and some steps down from the highest byte of `b` cover
/// the `distance` between those two.
LANEWISE_NOINLINE inline bool steps_meet(const Footprint& a, const Footprint& b, std::uint64_t distance) {
  BoundedSum sum;
  for (const Footprint* x : {&a, &b}) {
    const auto element_size = static_cast<std::uint64_t>(x->element_size);
    sum.add(1, element_size - 1);
    for (int axis = 0; axis < x->shape->size(); ++axis) {
      sum.add(static_cast<std::uint64_t>(magnitude((*x->strides)[axis])) * element_size,
              static_cast<std::uint64_t>((*x->shape)[axis] - 1));
    }
  }
  return sum.reaches(distance);
}

/// Whether two views share a byte. Exact, except that strides contrived to exhaust `BoundedSum` count as
/// overlapping.
inline bool overlap(const Footprint& a, const Footprint& b) {
  const AddressRange first = address_range(a);
  const AddressRange second = address_range(b);
  if (first.end <= second.begin || second.end <= first.begin) return false;
  return a.data == b.data || steps_meet(a, b, second.end - 1 - first.begin);
}

/// Whether two positions have the same offset. They first differ on some axis, by 1 or more, and on each
/// later axis by anything from `1 - extent` to `extent - 1`.
LANEWISE_NOINLINE inline bool positions_collide(const Dims& shape, const Dims& strides) {
  BoundedSum later_axes;
  std::uint64_t later_reach = 0;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const auto step = static_cast<std::uint64_t>(magnitude(strides[axis]));
    const auto limit = static_cast<std::uint64_t>(shape[axis] - 1);
    if (limit > 0 && step <= later_reach) {
      BoundedSum sum = later_axes;
      sum.add(step, limit - 1);
      if (step == 0 || sum.reaches(later_reach - step)) return true;
    }
    later_axes.add(step, 2 * limit);
    later_reach += step * limit;
  }
  return false;
}

/// Whether two positions of a view are the same element. As exact as `overlap`.
inline bool overlaps_itself(const Footprint& x) {
  const Dims& shape = *x.shape;
  const Dims& strides = *x.strides;
  if (is_row_major(shape, strides)) return false;
  // In any slice or permutation of an array, each axis steps over all that the finer axes reach.
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const Index step = magnitude(strides[axis]);
    Index finer_reach = 0;
    for (int other = 0; other < shape.size(); ++other) {
      const Index other_step = magnitude(strides[other]);
      if (other != axis && other_step <= step) finer_reach += other_step * (shape[other] - 1);
    }
    if (step <= finer_reach) return positions_collide(shape, strides);
  }
  return false;
}

/// Fails if an output shares elements with itself.
inline void require_distinct(const char* operation, const Footprint& output) {
  require(!overlaps_itself(output), operation, "an output of shape ", *output.shape, " and strides ",
          *output.strides, " overlaps itself");
}

/// Fails if two outputs share elements with themselves or each other.
inline void require_distinct(const char* operation, const Footprint& first, const Footprint& second) {
  require_distinct(operation, first);
  require_distinct(operation, second);
  require(!overlap(first, second), operation, "outputs of shapes ", *first.shape, " and ", *second.shape,
          " overlap");
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
