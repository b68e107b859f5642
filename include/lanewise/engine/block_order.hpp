#pragma once

// How a reduction goes through one block, which is what one result is reduced from. This order decides the
// bits, so it follows from the block's own shape and strides alone.

#include <lanewise/engine/axes.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The order within a block: tiles of `step` positions on one axis, for each position on the outer axes.
///
/// Along, the tile's rows are blocks, into which up to two short axes may be gathered whole. Across, its
/// columns are "slots", which are folded into blocks at the end: `repeat` consecutive rows, for each of them
/// the blocks, and for each block a short contiguous `run`.
struct BlockOrder {
  /// Rows up to this long are transposed, so that each lane has one.
  static constexpr Index short_row = greater(2 * max_lanes - 1, 16);

  /// The most batches in a row of a tile.
  static constexpr Index tile_steps = 512;

  /// The most elements in a tile that is gathered, whose buffer must stay in the first-level cache.
  static constexpr Index gathered_tile = 2048;

  bool along = false;
  AxisList outer;
  int axis = no_axis;
  std::array<int, 2> joined_axes = {no_axis, no_axis};
  Index joined = 1;  // The positions on those.
  int run_axis = no_axis;
  Index run = 1;
  Index repeat = 1;
  Index step = 1;
  Index whole_extent = 1;  // The part of `axis` that is a multiple of `repeat`. The rest is one more tile.
  Index tiles_per_line = 1;
  Index tiles = 1;

  /// With `in_order`, a block is gone through in row-major order, for results that name a position.
  BlockOrder(const Call& call, OperandSet operands, AxisSet axes, const Operand& lead, PerAxis& extents,
             Index lane_total, bool in_order)
      : outer(collapse_axes(call, operands, axes, extents, in_order ? no_strides : lead.strides)) {
    axis = outer.pop();
    const auto pitch = [&] { return magnitude(lead.strides[axis]) >> floor_log2(lead.element_size); };
    const Index lines = extents[outer.inner()];
    // Many short lines are folded side by side, if that outweighs merging the slots of a run.
    const Index longest_run = greater(lesser(lines / 2, 1024), lesser(lines / 2, 24) * lane_total);
    if (pitch() <= 1 && !in_order && lines >= 16 && extents[axis] <= longest_run) {
      run_axis = std::exchange(axis, outer.pop());
      run = extents[run_axis];
    } else if (pitch() <= 2 && lines > 1 && extents[axis] <= short_row && call.size(axes) > short_row) {
      along = true;
      for (std::size_t i = 2; i-- > 0 && outer.size > 0 && joined * extents[axis] <= gathered_tile / 8;) {
        joined *= extents[axis];
        joined_axes[i] = std::exchange(axis, outer.pop());
      }
    } else {
      // An exact result is the same either way, so a lone strided block can be gathered into rows.
      const bool alone = in_order && call.size(call.all_axes() & ~axes) < lane_total / 2;
      along = (pitch() <= 1 || alone) && extents[axis] > short_row;
    }

    whole_extent = extents[axis];
    if (along) {
      step = joined > 1 ? gathered_tile / joined : tile_steps * lane_total;
    } else {
      // Rows that leave many lanes idle are taken several at a time, unless gaps between runs would
      // have to be closed for that.
      const bool narrow =
          pitch() > 0 && (pitch() % run == 0 || 2 * run < lane_total) &&
          (2 * pitch() < 3 * lane_total || (pitch() < 4 * lane_total && pitch() % lane_total == 0));
      if (narrow && !in_order && whole_extent >= 16 * lane_total) {
        repeat = to_fill_batches(pitch(), lane_total);
        while (repeat < 4 * lane_total && repeat * pitch() < 16 * lane_total && whole_extent >= 64 * repeat)
          repeat *= 2;
        whole_extent -= whole_extent % repeat;
      }
      const Index rows = whole_extent / repeat;
      step = lesser(rows, 128) * repeat;
    }
    tiles_per_line =
        (whole_extent <= step ? 1 : divide_up(whole_extent, step)) + (whole_extent < extents[axis]);
    tiles = tiles_per_line * outer.positions(extents);
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
