#pragma once

// A copy that only transposes has nothing to compute, so it needs no buffer between its two views.

#include <lanewise/engine/passes.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Does the work of a pass that copies between two operands of one type, if they are contiguous along
/// different axes and their planes suit that. Tells whether it did.
inline bool transpose_directly(const Call& call, const Pass& pass) {
  if (call.tee_count != 0) return false;  // Its source is yet to be stored.
  const Operand& target = call.operands[lowest_bit(pass.written)];
  const Operand& source = call.operands[lowest_bit(pass.operands & ~pass.written)];
  const Index size = target.element_size, elements = call.size(call.all_axes());
  PerAxis extents = call.extents;
  AxisList outer = collapse_axes(call, pass.operands, call.all_axes(), extents, target.strides);
  const int column_axis = outer.pop();
  for (const int axis : AxisList(outer)) {
    if (source.strides[axis] == size) outer.move(axis, 0);
  }
  const int row_axis = outer.pop();
  const Plane to{target.address, target.strides[row_axis], target.strides[column_axis]};
  const Plane from{source.address, source.strides[row_axis], source.strides[column_axis]};
  const Index rows = extents[row_axis], columns = extents[column_axis];
  if (to.column_stride != size || from.row_stride != size || magnitude(from.column_stride) <= size ||
      elements == 0 || rows * columns < 64)
    return false;
  // By way of a buffer, long rows do not compete for the same sets of a cache, and can be streamed.
  if (rows > 8 && to.row_stride % 2048 == 0) return false;
  if (rows > few_lines / 2 && columns > few_lines && should_stream(call, pass)) return false;

  const int workers = workers_for(call.on, elements, thread_grain);
  const Index area = lesser(elements / workers, 32768);
  const Index height = even_part(rows, greater(area / columns, few_lines), max_lanes);
  const Index width = even_part(columns, greater(area / lesser(height, rows), few_lines), max_lanes);
  const Index across = divide_up(columns, width), per_plane = across * divide_up(rows, height);
  const auto move_tiles = [&](Index begin, Index end) {
    for (Index tile = begin; tile < end; ++tile) {
      const Index top = tile % per_plane / across * height, left = tile % across * width;
      Plane target_tile = to.from(top, left), source_tile = from.from(top, left);
      PerAxis position;
      outer.locate(tile / per_plane, extents, position);
      for (const int axis : outer) {
        target_tile.address += position[axis] * target.strides[axis];
        source_tile.address += position[axis] * source.strides[axis];
      }
      target.copy(target_tile, source_tile, lesser(height, rows - top), lesser(width, columns - left));
    }
  };
  share_out(call.on, outer.positions(extents) * per_plane, workers, elements,
            [&](const Share& share) { share.for_each(move_tiles); });
  return true;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
