#pragma once

// Small calls on contiguous rows, where planning would take longer than the work. They run the same
// kernels on the same tiles as the planner would, and so give the same bits.

#include <lanewise/engine/block_order.hpp>
#include <lanewise/engine/reducer.hpp>
#include <lanewise/engine/scratch.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A call seen as one matrix, if it has at most one axis of rows and one of columns.
class FewRows {
 public:
  FewRows(const Call& call, AxisSet column_axes) : call_(call) {
    for (int axis = 0; axis < call.rank; ++axis) {
      if (call.extents[axis] == 1) continue;
      usable &= std::exchange(column_axes >> axis & 1 ? column_axis : row_axis, axis) == no_axis;
    }
  }

  /// Runs the tees, whose operands must have been pointed at.
  void run_tees() const {
    for (int i = 0; i < call_.tee_count; ++i)
      call_.tees[i].pass.by_rows(call_.tees[i].pass.program, tile(rows(), width()));
  }

  /// Points at operands that are contiguous `along` an axis, or if they are `held`, constant.
  void point(OperandSet operands, OperandSet held, int along) {
    for (const int index : Members{operands}) {
      const Operand& operand = call_.operands[index];
      const bool fits =
          along == no_axis || operand.strides[along] == (held >> index & 1 ? 0 : operand.element_size);
      usable &= fits && operand.role != Role::index;
      streams[index] = {operand.address, operand.strides[row_axis], 1, operand.field_pitch};
    }
  }

  Index rows() const { return call_.extents[row_axis]; }
  Index width() const { return call_.extents[column_axis]; }
  Tile tile(Index height, Index length) const { return {streams.entries, height, length}; }

 private:
  const Call& call_;

 public:
  bool usable = true;
  int row_axis = no_axis;
  int column_axis = no_axis;
  Table<Stream, max_operands> streams;
};

/// Runs a pass if the call is a few contiguous rows, and tells whether it did.
inline bool map_few_rows(const Call& call, const Pass& pass) {
  int last = call.rank - 1;
  while (last > 0 && call.extents[last] == 1) --last;
  FewRows matrix(call, last < 0 ? 0 : 1u << last);
  if (!matrix.usable || (matrix.rows() > 1 && matrix.width() < max_lanes)) return false;
  matrix.point(pass.operands | call.tee_operands(), pass.held, matrix.column_axis);
  if (!matrix.usable) return false;
  matrix.run_tees();
  pass.by_rows(pass.program, matrix.tile(matrix.rows(), matrix.width()));
  return true;
}

/// Runs a reduction and its passes if the blocks are a few contiguous rows, and tells whether it did.
inline bool reduce_few_rows(const Call& call, AxisSet axes, const Reducer& reducer,
                            const BlockPasses& passes) {
  FewRows matrix(call, axes);
  const Index rows = matrix.rows(), width = matrix.width(), size = reducer.lane_size;
  const Index lane_total = reducer.lane_total();
  if (!matrix.usable || width <= BlockOrder::short_row || rows > lane_total ||
      rows * width > BlockOrder::tile_steps * lane_total)
    return false;

  const Pass& per_element = passes.from_kept.program != nullptr ? passes.from_kept : passes.per_element;
  const OperandSet kept = passes.from_kept.operands & ~passes.per_element.operands;
  matrix.point((reducer.reads.operands | per_element.operands | call.tee_operands()) & ~kept,
               reducer.reads.held | per_element.held, matrix.column_axis);
  matrix.point(passes.per_block.operands & ~(OperandSet{1} << reducer.statistics), 0, matrix.row_axis);
  if (!matrix.usable) return false;

  constexpr Index pitch = 2 * batch_bytes;
  const Index kept_pitch = kept != 0 ? (width * size + batch_bytes) & -batch_bytes : 0;
  const Index state_bytes = reducer.state_fields * pitch,
              record_bytes = state_bytes + call.operands[reducer.statistics].fields * pitch;
  const Scratch<std::byte> memory(record_bytes + rows * kept_pitch);
  const Records states{reinterpret_cast<Address>(memory.data()), pitch}, statistics = states + state_bytes;
  for (const int index : Members{kept}) matrix.streams[index] = {states.address + record_bytes, kept_pitch};
  matrix.streams[reducer.statistics] = {statistics.address, size, 1, pitch};

  matrix.run_tees();
  const Tile tile = matrix.tile(rows, width);
  reducer.along(reducer.reads.program, tile, 0, states);
  reducer.finish(reducer.finisher, states, statistics, rows);
  if (per_element.written != 0) per_element.by_rows(per_element.program, tile);
  if (passes.per_block.program != nullptr)
    passes.per_block.by_rows(passes.per_block.program, matrix.tile(1, rows));
  return true;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
