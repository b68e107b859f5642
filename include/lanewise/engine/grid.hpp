#pragma once

// Cuts an element-wise pass into tiles and walks them. Nothing here can change a result, so it is free to
// depend on the machine.

#include <lanewise/engine/axes.hpp>
#include <lanewise/engine/stager.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

class Grid {
 public:
  using Visit = FunctionRef<void(const PerAxis&, const TileCounts&)>;

  /// Tiles the `axes` of `extents`, of which `ragged_axis` may be shortened later.
  Grid(const Call& call, const Pass& pass, AxisSet axes, const PerAxis& extents, int workers,
       int ragged_axis = no_axis)
      : extents_(extents) {
    shape.ragged_axis = ragged_axis;
    const OperandSet operands = pass.operands | call.tee_operands();
    const Operand& lead = *leading_operand(call, pass.written != 0 ? pass.written : operands, axes);
    loops_ = collapse_axes(call, operands, axes, extents_, lead.strides, ragged_axis);
    for (const int axis : loops_) steps_[axis] = 1;
    steps_[no_axis] = 1;

    const int across = transposed_axis(call, operands & ~pass.held);
    const bool transposes = across != no_axis;
    if (transposes) loops_.move(across, 1);

    // What is held for the columns must stay in the first-level cache, and serve many rows.
    const Index held_bytes = bytes_held_for_column(call, pass);
    const Index widest = 16384 / greater(held_bytes, 8);
    const Index largest = held_bytes > 0 ? 8 * largest_tile : largest_tile;
    // Each thread gets several tiles, or their shares would be uneven.
    const Index direct_tile =
        workers > 1 ? lesser(greater(loops_.positions(extents_) / (8 * workers), 2048), largest) : largest;
    int taken = 1;
    Index width = take(3, loops_.inner(),
                       transposes ? greater(transposed_width, staged_tile / extents_[across])
                       : is_direct(call, operands, pass)
                           ? direct_tile
                           : even_part(extents_[loops_.inner()], widest, group_size * max_lanes));
    for (; taken < 3 && taken < loops_.size && is_whole(loops_.inner(taken - 1)); ++taken) {
      if (!transposes && take_repeats(call, operands, taken, width, direct_tile)) return;
      if (!should_flatten(call, pass, operands, lead, taken, width)) break;
      const int next = loops_.inner(taken);
      width *= take(3 - taken, next, even_part(extents_[next], greater(widest / width, 1), 4));
    }
    const Index rows =
        transposes && taken == 1 ? 2 * transposed_width : lesser(greater(direct_tile / width, 1), most_rows);
    take(0, loops_.inner(taken), rows);
    // Down the rows first, so that what is staged for the columns is used again.
    if (taken > 1) loops_.move(loops_.inner(taken), 0);
  }

  /// Leaves only the first `extent` positions of the ragged axis, if there is one.
  void shorten(Index extent) {
    if (shape.ragged_axis != no_axis) extents_[shape.ragged_axis] = extent;
  }

  Index elements() const { return loops_.positions(extents_); }

  Index tiles() const {
    Index result = 1;
    for (const int axis : loops_) result *= tiles_along(axis);
    return result;
  }

  /// Calls `visit(position, counts)` for the tiles `[begin, end)`, where the grid starts at `origin`.
  LANEWISE_NOINLINE void walk(const PerAxis& origin, Index begin, Index end, Visit visit) const {
    PerAxis position = origin;
    for (Index depth = 0, rest = begin; rest > 0; ++depth) {
      const int axis = loops_.inner(static_cast<int>(depth));
      position[axis] += rest % tiles_along(axis) * steps_[axis];
      rest /= tiles_along(axis);
    }
    for (Index tile = begin; tile < end; ++tile) {
      TileCounts counts;
      for (int i = 0; i < tile_rank; ++i) {
        const int axis = shape.axes[i];
        counts[i] = lesser(shape.most[i], origin[axis] + extents_[axis] - position[axis]);
      }
      if (shape.row_step == 1) {
        visit(position, counts);
      } else {
        visit_repeats(position, counts, origin[shape.axes[0]] + extents_[shape.axes[0]], visit);
      }
      for (int depth = 0; depth < loops_.size; ++depth) {
        const int axis = loops_.inner(depth);
        if ((position[axis] += steps_[axis]) < origin[axis] + extents_[axis]) break;
        position[axis] = origin[axis];
      }
    }
  }

  TileShape shape;

 private:
  static constexpr Index largest_tile = 16384;
  static constexpr Index staged_tile = 4096;      // With its buffers, it stays in the first-level cache.
  static constexpr Index transposed_width = 128;  // Both sides of a transposition need runs of some length.
  static constexpr Index most_rows = 128;

  Index tiles_along(int axis) const {
    return extents_[axis] <= steps_[axis] ? 1 : divide_up(extents_[axis], steps_[axis]);
  }

  bool is_whole(int axis) const { return steps_[axis] >= extents_[axis]; }

  Index take(int place, int axis, Index limit) {
    shape.axes[place] = axis;
    return shape.most[place] = steps_[axis] = lesser(extents_[axis], limit);
  }

  /// Joins a few short rows into one of whole batches, if what varies along them is the same in all.
  bool take_repeats(const Call& call, OperandSet operands, int taken, Index width, Index tile) {
    const int axis = loops_.inner(taken);
    Index repeats = to_fill_batches(width, max_lanes);
    while (repeats * width < 8 * max_lanes) repeats *= 2;
    if (width >= 8 * max_lanes || repeats * width > 2048 || extents_[axis] <= greater(8 * repeats, most_rows))
      return false;
    for (const int index : Members{operands}) {
      const Operand& operand = call.operands[index];
      const bool flat = operand.strides[loops_.inner()] == operand.element_size &&
                        operand.strides[axis] == width * operand.element_size;
      if (operand.role == Role::index || !(flat || operand.strides[axis] == 0)) return false;
    }
    repeated_ = 3 - taken;
    take(repeated_, axis, repeats);
    take(0, axis, lesser(extents_[axis] / repeats, greater(tile / (repeats * width), 8)));
    shape.row_step = repeats;
    steps_[axis] *= repeats;
    return true;
  }

  /// The last tile on the axis that is repeated has fewer rows, and then a shorter one.
  void visit_repeats(PerAxis position, TileCounts counts, Index end, Visit visit) const {
    Index& start = position[shape.axes[0]];
    const Index length = lesser(end - start, steps_[shape.axes[0]]);
    counts[0] = length / shape.row_step;
    if (counts[0] > 0) visit(position, counts);
    start += counts[0] * shape.row_step;
    counts[0] = 1;
    counts[repeated_] = length % shape.row_step;
    if (counts[repeated_] > 0) visit(position, counts);
  }

  /// Of the largest record that is held and varies along the innermost axis.
  Index bytes_held_for_column(const Call& call, const Pass& pass) const {
    Index most = 0;
    for (const int index : Members{pass.held}) {
      const Operand& operand = call.operands[index];
      if (operand.strides[loops_.inner()] != 0) most = greater(most, operand.fields * operand.element_size);
    }
    return most;
  }

  /// The axis along which an input is contiguous, if that is not the innermost.
  int transposed_axis(const Call& call, OperandSet operands) const {
    for (const int index : Members{operands}) {
      const Operand& operand = call.operands[index];
      if (magnitude(operand.strides[loops_.inner()]) <= operand.element_size || operand.role == Role::index)
        continue;
      for (const int axis : loops_) {
        if (operand.strides[axis] == operand.element_size) return axis;
      }
    }
    return no_axis;
  }

  /// Whether long rows need neither a buffer nor a load of statistics for each batch.
  bool is_direct(const Call& call, OperandSet operands, const Pass& pass) const {
    for (const int index : Members{operands}) {
      const Operand& operand = call.operands[index];
      const Index stride = operand.strides[loops_.inner()];
      if (stride != 0 && (stride != operand.element_size || pass.held >> index & 1)) return false;
    }
    return true;
  }

  /// Whether to join one more axis to columns that are `width` wide: if they would leave most lanes
  /// idle, or if they are short and whatever must be staged for that serves many rows.
  bool should_flatten(const Call& call, const Pass& pass, OperandSet operands, const Operand& lead, int taken,
                      Index width) const {
    const int next = loops_.inner(taken), rows = loops_.inner(taken + 1);
    const auto is_flat = [&](const Operand& x) { return x.strides[next] == width * x.element_size; };
    if (!is_flat(lead)) return false;
    // What is held for the columns is staged once for all rows that share it, so only those should be rows.
    if (const AxisSet held = varying_axes(call, pass.held); held >> loops_.inner() & 1) {
      if (held >> next & 1) return true;
      if (extents_[next] <= most_rows) return false;
    }
    if (width >= 8 * max_lanes) return false;
    if (width < max_lanes) return extents_[next] * width >= max_lanes || taken + 1 < loops_.size;
    for (const int index : Members{operands}) {
      if (!is_flat(call.operands[index]) && call.operands[index].strides[rows] != 0) return false;
    }
    return extents_[rows] >= 32;
  }

  PerAxis extents_;
  PerAxis steps_;
  AxisList loops_;
  int repeated_ = 0;  // Where in the tile the axis of the rows stands a second time.
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
