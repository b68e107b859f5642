#pragma once

// How a reduction goes through memory. A block is what one result is reduced from.
//
// The plan has two halves. The order within a block decides the bits, so it follows from the block's
// own shape and strides alone. How blocks are grouped into panels and shared among threads cannot
// change any bit.

#include <lanewise/engine/grid.hpp>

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
             Index lane_total, bool in_order) {
    outer = collapse_axes(call, operands, axes, extents, in_order ? no_strides : lead.strides);
    axis = outer.pop();
    const auto pitch = [&] { return magnitude(lead.strides[axis]) >> floor_log2(lead.element_size); };
    const Index lines = extents[outer.inner()];
    if (pitch() <= 1 && !in_order && lines >= 16 &&
        extents[axis] <= lesser(greater(lines / 2, 2 * lane_total), 1024)) {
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

/// The grouping of blocks: a panel is up to `step` neighbours on one axis, with all of a short axis inside
/// it, few enough to stay in cache between the pass that reduces them and the pass that maps them.
struct Panels {
  AxisList outer;
  int axis = no_axis;
  int inner_axis = no_axis;
  Index inner = 1;
  Index step = 1;
  Index per_line = 1;
  Index count = 1;
  int workers = 1;
  bool shared = false;  // There are too few to go round, so all threads work on each.

  /// The pass that maps needs so many `copies` of a panel in cache: 2 with what is kept, 0 if there is no
  /// such pass.
  Panels(const Call& call, OperandSet operands, AxisSet kept, const Operand& lead, PerAxis& extents,
         const BlockOrder& order, Index lane_total, Index copies) {
    const bool maps = copies > 0;
    Index size = greater(call.size(call.all_axes() & ~kept), 1);  // Of one position on the panel's axis.
    outer = collapse_axes(call, operands, kept, extents, lead.strides);
    const Index finest = extents[outer.inner()];
    if (!order.along && order.repeat == 1 && outer.size > 1 && finest * order.run < 4 * lane_total &&
        finest * size < 2048) {
      inner_axis = outer.pop();
      inner = finest;
      size *= inner;
    }
    if (extents[outer.inner()] * inner * order.run < lane_total && extents[outer.inner()] * size < 1024) {
      int longest = outer.inner();
      for (const int other : outer) longest = extents[other] > extents[longest] ? other : longest;
      outer.move(longest, 0);
    }
    axis = outer.pop();
    const Index extent = extents[axis];
    const Index lines = outer.positions(extents);
    workers = workers_for(call.on, lines * extent * size, thread_grain);
    count = lines;
    step = extent;
    if (extent > 1) {
      const bool adjacent = magnitude(lead.strides[axis]) < magnitude(lead.strides[order.axis]);
      const auto [fewest, most] =
          step_range(order, extents, size, lead.element_size, lane_total, adjacent, copies);
      if (extent > most) per_line = divide_up(extent, most);
      // Smaller panels can make the threads' shares even.
      for (Index more = per_line; workers > 1 && more < per_line + workers && extent / more >= fewest;
           ++more) {
        if (lines * more % workers == 0) {
          per_line = more;
          break;
        }
      }
      if (per_line > 1) {
        step = divide_up(extent, per_line);
        const Index unit = to_fill_batches(inner * order.run * order.repeat, lane_total);
        if (step > 4 * lane_total || !order.along) step = lesser(divide_up(step, unit) * unit, extent);
        per_line = divide_up(extent, step);
        count = lines * per_line;
      }
    }
    shared = !goes_round(count, workers) && order.tiles > 1 && step * size >= (maps ? 4 : 2) * thread_grain;
  }

  Index blocks() const { return step * inner; }

 private:
  /// The least step that is worth a panel, and the greatest that fits one.
  std::array<Index, 2> step_range(const BlockOrder& order, const PerAxis& extents, Index size,
                                  Index element_size, Index lane_total, bool adjacent, Index copies) const {
    constexpr Index first_level = 24576;  // The bytes of that cache that a panel may take.
    const bool maps = copies > 0;
    if (order.joined > 1)
      return {1, 2 * BlockOrder::gathered_tile /
                     lesser(order.joined * extents[order.axis], BlockOrder::gathered_tile)};
    if (order.along) {
      const Index to_fill_lanes = lesser(lane_total, 2048 / extents[order.axis]);
      return {
          1,
          lesser(
              greater(greater((maps ? first_level / element_size / copies : 65536) / size, to_fill_lanes), 1),
              512)};
    }
    const Index slots_per_step = inner * order.run * order.repeat;
    // Cutting rows of adjacent blocks costs more than it gains, unless the parts are long and then stay in
    // the second-level cache. Other blocks are gathered into a buffer, which must stay in the first.
    const Index cached = 65536 * inner * order.run / size;
    const Index slots = adjacent && inner == 1
                            ? (maps && cached >= 512 ? lesser(cached, 2048) : 2048)
                            : lesser(greater(4096 * order.repeat / order.step, lane_total), 1024);
    if (adjacent && order.repeat > 1) return {4 * lane_total, 4 * lane_total};
    // Threads that share a row fetch each other's lines, so they rather share the tiles.
    const Index fewest = lesser(slots, order.tiles > 1 ? 2048 : 512);
    return {greater(fewest / slots_per_step, 1), greater(slots / slots_per_step, 1)};
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
