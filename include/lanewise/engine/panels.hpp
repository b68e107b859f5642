#pragma once

// How the blocks of a reduction are grouped and shared among threads, which cannot change any bit.

#include <lanewise/engine/block_order.hpp>
#include <lanewise/engine/reducer.hpp>
#include <lanewise/engine/sharing.hpp>
#include <lanewise/engine/stager.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

struct Panel {
  PerAxis origin;
  Index length;  // On the axis of the panels.
  Index blocks;
  Index slots;
  TileCounts counts;  // Of a full tile.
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
  bool gathers = false;  // Tiles are not contiguous in the leading operand.
  Index grain = 1;       // The elements that are worth a thread.
  int workers = 1;
  bool shared = false;  // All threads work on each.
  TileShape tile;

  /// The pass that maps needs so many `copies` of a panel in cache: 2 with what is kept, 0 if there is no
  /// such pass.
  Panels(const Call& call, OperandSet operands, AxisSet kept, const Operand& lead, PerAxis& extents,
         const BlockOrder& order, const Reducer& reducer, Index copies)
      : outer(collapse_axes(call, operands, kept, extents, lead.strides)) {
    const Index lane_total = reducer.lane_total();
    const bool maps = copies > 0;
    const Index block = greater(call.size(call.all_axes() & ~kept), 1);
    choose_axes(order, extents, block, lane_total);
    const Index size = block * inner;  // Of one position on the panel's axis.
    const Index extent = extents[axis], lines = outer.positions(extents);
    const int finest = order.along ? order.axis : order.run > 1 ? order.run_axis : axis;
    gathers = inner > 1 || lead.strides[finest] != lead.element_size;
    grain = grain_for(reducer, maps);
    workers = workers_for(call.on, lines * extent * size, grain);
    step = extent;
    if (extent > 1) {
      const bool adjacent = magnitude(lead.strides[axis]) < magnitude(lead.strides[order.axis]);
      const auto [fewest, most] = step_range(order, extents, size, lead.element_size, lane_total, adjacent,
                                             bytes_for(call, lead, copies));
      cut(order, extent, lines, fewest, most, lane_total);
    }
    // Panels that outgrow the caches of a core are shared in any case, which evens out the threads.
    const bool large = step * size >= 32 * thread_grain * workers;
    shared = workers > 1 && order.tiles > 1 &&
             (large || (!goes_round(lines * per_line, workers) && step * size >= (maps ? 4 : 2) * grain));
    // A few rows are shared all at once, since each panel wakes the threads again.
    if (shared && !large && order.along && order.joined == 1 && extent <= 16 &&
        (!maps || extent * size <= 4 * own_cache_elements)) {
      step = extent;
      per_line = 1;
    }
    count = lines * per_line;
    shape_tile(order, extents);
  }

  /// The elements of a norm that take as long as so many of this call.
  Index weighted(Index elements) const { return elements / grain * thread_grain; }

  Index blocks() const { return step * inner; }

  Panel locate(Index index, const BlockOrder& order, const PerAxis& extents) const {
    Panel panel{};
    panel.counts = tile.most;
    const Index line = outer.size > 0 ? index / per_line : 0;
    outer.locate(line, extents, panel.origin);
    panel.origin[axis] = (index - line * per_line) * step;
    panel.length = panel.counts[place_in_tile_] = lesser(step, extents[axis] - panel.origin[axis]);
    panel.blocks = panel.length * inner;
    panel.slots = order.repeat * panel.blocks * order.run;
    return panel;
  }

 private:
  /// Takes the finest axis, or two if that would leave lanes idle, or else the longest.
  void choose_axes(const BlockOrder& order, const PerAxis& extents, Index block, Index lane_total) {
    const Index finest = extents[outer.inner()];
    if (!order.along && order.repeat == 1 && outer.size > 1 && finest * order.run < 4 * lane_total &&
        finest * block < 2048) {
      inner_axis = outer.pop();
      inner = finest;
    }
    const Index blocks_in_line = extents[outer.inner()] * inner;
    if (blocks_in_line * order.run < lane_total && blocks_in_line * block < 1024) {
      int longest = outer.inner();
      for (const int other : outer) longest = extents[other] > extents[longest] ? other : longest;
      outer.move(longest, 0);
    }
    axis = outer.pop();
  }

  /// Cuts each of the `lines` into panels with about `fewest` to `most` positions.
  void cut(const BlockOrder& order, Index extent, Index lines, Index fewest, Index most, Index lane_total) {
    if (extent > most) per_line = divide_up(extent, most);
    // Smaller panels can make the threads' shares even.
    for (Index more = per_line; workers > 1 && more < per_line + workers && extent / more >= fewest; ++more) {
      if (lines * more % workers == 0) {
        per_line = more;
        break;
      }
    }
    if (per_line == 1) return;
    step = divide_up(extent, per_line);
    const Index unit = to_fill_batches(inner * order.run * order.repeat, lane_total);
    if (step > 4 * lane_total || !order.along) step = lesser(divide_up(step, unit) * unit, extent);
    per_line = divide_up(extent, step);
  }

  /// The elements that are worth a thread: `thread_grain` for a norm on 16 lanes. A map takes about as long
  /// as two sums, and so does gathering.
  Index grain_for(const Reducer& reducer, bool maps) const {
    const int effort = reducer.effort + (maps ? 2 : 0) + (gathers ? 2 : 0);
    return 3 * thread_grain * reducer.lane_total() / (16 * effort);
  }

  /// The most bytes of input in a panel of rows. It stays in the first-level cache, unless the data arrive so
  /// quickly that the start of each panel would cost more.
  static Index bytes_for(const Call& call, const Operand& lead, Index copies) {
    if (copies == 1 && (lead.element_size < 4 || residence_of(call) == Residence::own_cache)) return 131072;
    return copies == 0 ? 0 : 24576 / copies;
  }

  void shape_tile(const BlockOrder& order, const PerAxis& extents) {
    if (order.along) {
      const auto [middle_axis, last_axis] = order.joined_axes;
      tile.axes = {axis, order.axis, middle_axis, last_axis};
      tile.most = {step, lesser(order.step, order.whole_extent), extents[middle_axis], extents[last_axis]};
    } else if (inner > 1) {
      tile.axes = {order.axis, axis, inner_axis, order.run_axis};
      tile.most = {order.step, step, inner, order.run};
      place_in_tile_ = 1;
    } else {
      tile.axes = {order.axis, order.axis, axis, order.run_axis};
      tile.most = {order.step / order.repeat, order.repeat, step, order.run};
      tile.row_step = order.repeat;
      place_in_tile_ = 2;
    }
    tile.blocks_are_columns = !order.along;
    if (per_line > 1) tile.ragged_axis = axis;
  }

  /// The least step that is worth a panel, and the greatest that fits one.
  std::array<Index, 2> step_range(const BlockOrder& order, const PerAxis& extents, Index size,
                                  Index element_size, Index lane_total, bool adjacent, Index bytes) const {
    const bool maps = bytes > 0;
    if (order.joined > 1)
      return {1, 2 * BlockOrder::gathered_tile /
                     lesser(order.joined * extents[order.axis], BlockOrder::gathered_tile)};
    if (order.along) {
      const Index to_fill_lanes = lesser(lane_total, 2048 / extents[order.axis]);
      const Index elements = maps ? bytes / element_size : 65536;
      return {1, lesser(greater(greater(elements / size, to_fill_lanes), 1), 512)};
    }
    const Index slots_per_step = inner * order.run * order.repeat;
    // Cutting rows of adjacent blocks costs more than it gains, unless the parts are long and then stay in
    // the second-level cache. Other blocks are gathered into a buffer, which must stay in the first.
    const Index cached = 65536 * inner * order.run / size;
    const Index widest = order.tiles > 1 ? 2048 : 1024;  // With few rows, the states are most of the traffic.
    const Index slots = adjacent && inner == 1
                            ? (maps && cached >= 512 ? lesser(cached, widest) : widest)
                            : lesser(greater(4096 * order.repeat / order.step, lane_total), 1024);
    if (adjacent && order.repeat > 1) return {4 * lane_total, 4 * lane_total};
    // Threads that share a row fetch each other's lines, so they rather share the tiles.
    const Index fewest = lesser(slots, order.tiles > 1 ? 2048 : 512);
    return {greater(fewest / slots_per_step, 1), greater(slots / slots_per_step, 1)};
  }

  int place_in_tile_ = 0;  // Of `axis`.
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
