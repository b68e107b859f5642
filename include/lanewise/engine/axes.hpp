#pragma once

#include <lanewise/engine/call.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Axes in the order of their loops, the outermost first.
struct AxisList {
  Table<int, max_axes> axes;
  int size = 0;

  const int* begin() const { return axes.entries; }
  const int* end() const { return axes.entries + size; }

  /// The axis `depth` loops out from the innermost.
  int inner(int depth = 0) const { return depth < size ? axes[size - 1 - depth] : no_axis; }

  int pop() { return size > 0 ? axes[--size] : no_axis; }

  /// Puts one of the axes `depth` loops out from the innermost.
  void move(int axis, int depth) {
    for (int i = 0; i < size - 1 - depth; ++i) {
      if (axes[i] == axis) std::swap(axes[i], axes[i + 1]);
    }
  }

  /// Sets the coordinates of the `index`-th position, counted with the innermost axis fastest.
  void locate(Index index, const PerAxis& extents, PerAxis& position) const {
    for (int i = size - 1; i > 0; --i) {
      position[axes[i]] = index % extents[axes[i]];
      index /= extents[axes[i]];
    }
    if (size > 0) position[axes[0]] = index;
  }

  Index positions(const PerAxis& extents) const {
    Index result = 1;
    for (const int axis : *this) result *= extents[axis];
    return result;
  }
};

inline constexpr Index no_strides[max_axes + 1] = {};

/// The axes of `set` that have several positions, by falling stride, broadcast ones first. Ties keep
/// their order.
inline AxisList sort_axes(AxisSet set, const PerAxis& extents, const Index* strides) {
  const auto key = [&](int axis) { return static_cast<std::uint64_t>(magnitude(strides[axis])) - 1; };
  AxisList list;
  for (const int axis : Members{set}) {
    if (extents[axis] == 1) continue;
    int i = list.size++;
    for (; i > 0 && key(list.axes[i - 1]) < key(axis); --i) list.axes[i] = list.axes[i - 1];
    list.axes[i] = axis;
  }
  return list;
}

/// Sorts the axes of `set`, then merges neighbours that every one of `operands` steps through evenly.
/// The inner axis of such a pair takes over all their positions in `extents`. The axis `apart` is merged with
/// none.
inline AxisList collapse_axes(const Call& call, OperandSet operands, AxisSet set, PerAxis& extents,
                              const Index* order, int apart = no_axis) {
  AxisList list = sort_axes(set, extents, order);
  int merged = 0;
  for (int i = 1; i < list.size; ++i) {
    const int outer = list.axes[merged], inner = list.axes[i];
    bool even = outer != apart && inner != apart;
    for (const int index : Members{operands}) {
      const Index* strides = call.operands[index].strides;
      even &= strides[outer] == strides[inner] * extents[inner];
    }
    if (even) extents[inner] *= std::exchange(extents[outer], 1);
    list.axes[even ? merged : ++merged] = inner;
  }
  if (list.size > 0) list.size = merged + 1;
  return list;
}

/// The first of `operands` that varies along the most of `axes`.
inline const Operand* leading_operand(const Call& call, OperandSet operands, AxisSet axes) {
  static constexpr Operand none{0, {}, 1, 1, 0, nullptr, Role::input, 0, {}, {}};
  const Operand* lead = &none;
  int most = -1;
  for (const int index : Members{operands}) {
    const Operand& operand = call.operands[index];
    int varying = 0;
    for (const int axis : Members{axes}) varying += operand.strides[axis] != 0 && operand.role != Role::index;
    if (varying > most) most = varying, lead = &operand;
  }
  return lead;
}

/// Gives an operand the strides of a dense array over `axes`, ordered like `order`. Returns its size in
/// bytes.
inline Index lay_out_densely(Operand& operand, AxisSet axes, const PerAxis& extents, const Index* order) {
  AxisList list = sort_axes(axes, extents, order);
  Index stride = operand.element_size;
  while (list.size > 0) {
    const int axis = list.pop();
    operand.strides[axis] = stride;
    stride *= extents[axis];
  }
  return stride;
}

/// The fewest runs of `length` elements that make whole batches.
inline Index to_fill_batches(Index length, Index lane_total) {
  return lane_total / lesser(length & -length, lane_total);
}

/// The length of equal parts of `extent`, in whole `unit`s, that are about `most` at the longest.
inline Index even_part(Index extent, Index most, Index unit) {
  return most < unit ? most : divide_up(divide_up(extent, divide_up(extent, most)), unit) * unit;
}

/// The axes along which some of `operands` are not broadcast.
inline AxisSet varying_axes(const Call& call, OperandSet operands) {
  AxisSet result = 0;
  for (const int index : Members{operands}) {
    for (int axis = 0; axis < call.rank; ++axis)
      result |= call.operands[index].strides[axis] != 0 ? 1u << axis : 0;
  }
  return result;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
