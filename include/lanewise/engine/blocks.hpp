#pragma once

// Reduce a panel of blocks, then map it while it is still in cache.

#include <lanewise/engine/passes.hpp>
#include <lanewise/engine/tile_tree.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

class BlockRunner : TileTree {
 public:
  BlockRunner(Call& call, AxisSet axes, const Reducer& reducer, const BlockPasses& passes)
      : TileTree(call, axes, reducer, passes.per_element.operands | passes.per_block.operands,
                 copies_in_cache(passes)),
        passes_(passes) {
    Index* strides = call.operands[reducer.statistics].strides;
    strides[panels_.inner_axis] = reducer.lane_size;
    strides[panels_.axis] = panels_.inner * reducer.lane_size;
    strides[no_axis] = 0;
  }

  bool gathers() const { return panels_.gathers; }

  void run() const {
    if (panels_.shared) return run_panels({0, panels_.count});
    share_out(call_.on, panels_.count, panels_.workers, panels_.weighted(call_.size(call_.all_axes())),
              [&](const Share& share) { run_panels(share); });
  }

 private:
  /// One thread's panels, and its memory for them.
  struct Work {
    const Share& share;
    Records states;
    Records statistics;
  };

  static Index copies_in_cache(const BlockPasses& passes) {
    if (passes.per_element.written == 0) return 0;
    return passes.from_kept.program == nullptr ? 1 : 2;
  }

  void run_panels(const Share& share) const {
    const Scratch<std::byte> memory(stack_bytes() + call_.operands[reducer_.statistics].fields * pitch_);
    const Work work{share, records(memory), records(memory) + stack_bytes()};
    if (passes_.per_element.written == 0 || empty_) {
      Stager reads(call_, reducer_.reads, panels_.tile);
      return for_each_panel(
          work, [&](const Panel& panel) { finish(work, reduce_panel(reads, panel, work.states), panel); });
    }
    const bool streaming = should_stream(call_, passes_.per_element);
    if (maps_same_tile()) {
      map_same_tiles(work, streaming);
    } else {
      map_by_grid(work, streaming);
    }
    if (streaming) finish_streaming();
  }

  /// Whether the tile that a panel is reduced from can also be the one that is mapped.
  bool maps_same_tile() const {
    if (order_.tiles > 1 || order_.repeat > 1 || order_.run > 1) return false;
    for (const int axis : Members{axes_}) {  // The outputs need not allow what was merged for the inputs.
      if (extents_[axis] != call_.extents[axis]) return false;
    }
    // Statistics that are not held would be staged with the tile, before they are known.
    const OperandSet held = passes_.per_element.held;
    return (held >> reducer_.statistics & 1) != 0 && (varying_axes(call_, held) & axes_) == 0;
  }

  void map_same_tiles(const Work& work, bool streaming) const {
    TileShape shape = panels_.tile;
    shape.keeps = passes_.from_kept.program != nullptr;
    Pass both = shape.keeps ? passes_.from_kept : passes_.per_element;
    both.operands |= reducer_.reads.operands;
    Stager stager(call_, both, shape, streaming);
    fetch_next_panel(stager, streaming);
    for_each_panel(work, [&](const Panel& panel) {
      run_tees(call_, shape, panel.origin, panel.counts);
      aim(stager, work, panel);
      const Tile tile = stager.open(panel.origin, panel.counts);
      (order_.along ? reducer_.along : reducer_.across)(reducer_.reads.program, tile, 0, work.states);
      finish(work, work.states, panel);
      stager.run(tile, panel.counts);
    });
  }

  void map_by_grid(const Work& work, bool streaming) const {
    const Pass& pass = passes_.per_element;
    PerAxis extents = call_.extents;
    extents[panels_.inner_axis] = panels_.inner;
    extents[panels_.axis] = panels_.step;
    Grid grid(call_, pass, (axes_ | 1u << panels_.axis | 1u << panels_.inner_axis) & call_.all_axes(),
              extents, panels_.shared ? panels_.workers : 1, panels_.tile.ragged_axis);
    Pass looking_ahead = reducer_.reads;
    if (!streaming && panels_.blocks() * call_.size(axes_) <= 4 * thread_grain)
      looking_ahead.written_next = pass.written;
    Stager reads(call_, looking_ahead, panels_.tile);
    Stager writes(call_, pass, grid.shape, streaming);
    if (!order_.along) fetch_next_page(call_, pass, grid.shape, writes);
    fetch_next_panel(writes, streaming);
    for_each_panel(work, [&](const Panel& panel) {
      finish(work, reduce_panel(reads, panel, work.states), panel);
      grid.shorten(panel.length);
      if (panels_.shared) {
        run_grid(call_, pass, grid, panel.origin, panels_.workers, [&](Stager& own) {
          aim(own, work, panel);
          fetch_next_panel(own, streaming);
        });
      } else {
        aim(writes, work, panel);
        grid.walk(panel.origin, 0, grid.tiles(),
                  [&](const PerAxis& position, const TileCounts& counts) { writes.run(position, counts); });
      }
    });
  }

  /// Calls `body` for each panel, and then runs the pass over its blocks.
  void for_each_panel(const Work& work, FunctionRef<void(const Panel&)> body) const {
    const TileShape one_row{{no_axis, no_axis, panels_.axis, panels_.inner_axis},
                            {1, 1, panels_.step, panels_.inner}};
    Stager block_writes(call_, passes_.per_block, one_row);
    work.share.for_each([&, writes_blocks = passes_.per_block.program != nullptr](Index begin, Index end) {
      for (Index index = begin; index < end; ++index) {
        const Panel panel = panels_.locate(index, order_, extents_);
        body(panel);
        if (!writes_blocks) continue;
        aim(block_writes, work, panel);
        block_writes.run(panel.origin, {1, 1, panel.length, panels_.inner});
      }
    });
  }

  void finish(const Work& work, Records reduced, const Panel& panel) const {
    reducer_.finish(reducer_.finisher, reduced, work.statistics, panel.blocks);
  }

  /// Points a stager at the statistics of a panel.
  void aim(Stager& stager, const Work& work, const Panel& panel) const {
    const Index before = panel.origin[panels_.axis] * panels_.inner * reducer_.lane_size;
    stager.relocate(reducer_.statistics, work.statistics.address - before, pitch_);
  }

  /// Has the map prefetch the next panel, unless that would leave the caches before its turn. A slow fold has
  /// the time to do that itself, if no streaming competes with it.
  void fetch_next_panel(Stager& stager, bool streaming) const {
    constexpr Index most_bytes = 4 << 20;
    const Index bytes = panels_.step * lead_.strides[panels_.axis];
    const bool wanted = streaming || (reducer_.effort == 1 && residence_of(call_) == Residence::memory);
    if (wanted && order_.along && bytes <= most_bytes) stager.fetch_ahead(lead_, bytes);
  }

  const BlockPasses& passes_;
};

/// Reduces over `axes`, and runs the passes that use the result.
inline void run_blocks(Call& call, AxisSet axes, const Reducer& reducer, const BlockPasses& passes) {
  isolate(call, [&] {
    if (call.size(call.all_axes() & ~axes) == 0) return;
    if (!reduce_few_rows(call, axes, reducer, passes)) {
      const BlockRunner runner(call, axes, reducer, passes);
      if (runner.gathers()) run_tees_apart(call);  // Tile by tile, all their operands would be gathered too.
      runner.run();
    }
    call.tee_count = 0;
  });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
