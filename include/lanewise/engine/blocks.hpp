#pragma once

// Reduce a panel of blocks, then map it while it is still in cache. Tiles are merged pairwise, in a
// tree that depends on their number alone: errors grow with its depth, and threads can take subtrees
// without changing a bit.

#include <lanewise/engine/grid.hpp>
#include <lanewise/engine/isolate.hpp>
#include <lanewise/engine/panels.hpp>
#include <lanewise/engine/small.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

class BlockRunner {
 public:
  BlockRunner(Call& call, AxisSet axes, const Reducer& reducer, const BlockPasses& passes)
      : call_(call),
        reducer_(reducer),
        passes_(passes),
        axes_(axes),
        empty_(call.size(axes) == 0),
        lead_(*leading_operand(call, reducer.reads.operands, axes)),
        extents_(call.extents),
        order_(call, reducer.reads.operands | call.tee_operands(), empty_ ? 0 : axes, lead_, extents_,
               reducer.lane_total(), reducer.in_order),
        panels_(call,
                reducer.reads.operands | call.tee_operands() | passes.per_element.operands |
                    passes.per_block.operands,
                call.all_axes() & ~axes, lead_, extents_, order_, reducer, copies_in_cache()),
        pitch_((order_.repeat * panels_.blocks() * order_.run * reducer.lane_size + 2 * batch_bytes - 1) &
               -batch_bytes) {
    Index* strides = call.operands[reducer.statistics].strides;
    strides[panels_.inner_axis] = reducer.lane_size;
    strides[panels_.axis] = panels_.inner * reducer.lane_size;
    strides[no_axis] = 0;
  }

  void run() const {
    if (panels_.shared) return run_panels({0, panels_.count});
    share_out(call_.on, panels_.count, panels_.workers, call_.size(call_.all_axes()),
              [&](const Share& share) { run_panels(share); });
  }

 private:
  /// How many arrays of a panel's size the pass that maps wants to find in cache.
  Index copies_in_cache() const {
    if (passes_.per_element.written == 0) return 0;
    Index inputs = 0;
    for (const int index : Members{reducer_.reads.operands}) {
      const AxisSet varying = varying_axes(call_, OperandSet{1} << index);
      inputs += (varying & axes_) != 0 && (varying & ~axes_) != 0;
    }
    return greater(inputs, 1) + (passes_.from_kept.program != nullptr);
  }

  Index state_bytes() const { return reducer_.state_fields * pitch_; }
  /// One set of states for the result, and one for each level of the tree.
  Index stack_bytes() const { return (floor_log2(order_.tiles) + 2) * state_bytes(); }
  Records records(const Scratch<std::byte>& memory) const {
    return {reinterpret_cast<Address>(memory.data()), pitch_};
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

  /// Unless a panel is so large that the next would leave the caches before its turn. A slow fold has time
  /// to fetch it.
  void fetch_next_panel(Stager& stager, bool streaming) const {
    constexpr Index most_bytes = 4 << 20;
    const Index bytes = panels_.step * lead_.strides[panels_.axis];
    const bool wanted = streaming || (reducer_.effort == 1 && should_fetch_ahead(call_));
    if (wanted && order_.along && bytes <= most_bytes) stager.fetch_ahead(lead_, bytes);
  }

  void run_panels(const Share& share) const {
    const Scratch<std::byte> memory(stack_bytes() + call_.operands[reducer_.statistics].fields * pitch_);
    const Records states = records(memory), statistics = states + stack_bytes();
    const auto aim = [&](Stager& stager, const Panel& panel) {
      stager.relocate(reducer_.statistics,
                      statistics.address - panel.origin[panels_.axis] * panels_.inner * reducer_.lane_size,
                      pitch_);
    };
    const auto finish = [&](Records reduced, const Panel& panel) {
      reducer_.finish(reducer_.finisher, reduced, statistics, panel.blocks);
    };

    const TileShape one_row{{no_axis, no_axis, panels_.axis, panels_.inner_axis},
                            {1, 1, panels_.step, panels_.inner}};
    Stager block_writes(call_, passes_.per_block, one_row);
    const auto for_each_panel = [&](FunctionRef<void(const Panel&)> reduce_and_map) {
      share.for_each([&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index) {
          const Panel panel = panels_.locate(index, order_, extents_);
          reduce_and_map(panel);
          if (passes_.per_block.program == nullptr) continue;
          aim(block_writes, panel);
          block_writes.run(panel.origin, {1, 1, panel.length, panels_.inner});
        }
      });
    };

    if (passes_.per_element.written == 0 || empty_) {
      Stager reads(call_, reducer_.reads, panels_.tile);
      return for_each_panel([&](const Panel& panel) { finish(reduce_panel(reads, panel, states), panel); });
    }

    const bool streaming = should_stream(call_, passes_.per_element);
    if (maps_same_tile()) {
      TileShape shape = panels_.tile;
      shape.keeps = passes_.from_kept.program != nullptr;
      Pass both = shape.keeps ? passes_.from_kept : passes_.per_element;
      both.operands |= reducer_.reads.operands;
      Stager stager(call_, both, shape, streaming);
      fetch_next_panel(stager, streaming);
      for_each_panel([&](const Panel& panel) {
        const TileCounts& counts = panel.counts;
        run_tees(call_, shape, panel.origin, counts);
        aim(stager, panel);
        const Tile tile = stager.open(panel.origin, counts);
        (order_.along ? reducer_.along : reducer_.across)(reducer_.reads.program, tile, 0, states);
        finish(states, panel);
        stager.run(tile, counts);
      });
    } else {
      PerAxis extents = call_.extents;
      extents[panels_.inner_axis] = panels_.inner;
      extents[panels_.axis] = panels_.step;
      Grid grid(call_, passes_.per_element,
                (axes_ | 1u << panels_.axis | 1u << panels_.inner_axis) & call_.all_axes(), extents,
                panels_.shared ? panels_.workers : 1, panels_.tile.ragged_axis);
      Pass looking_ahead = reducer_.reads;
      if (!streaming && panels_.blocks() * call_.size(axes_) <= 4 * thread_grain)
        looking_ahead.written_next = passes_.per_element.written;
      Stager reads(call_, looking_ahead, panels_.tile);
      Stager writes(call_, passes_.per_element, grid.shape, streaming);
      fetch_next_panel(writes, streaming);
      for_each_panel([&](const Panel& panel) {
        finish(reduce_panel(reads, panel, states), panel);
        grid.shorten(panel.length);
        if (panels_.shared) {
          run_grid(call_, passes_.per_element, grid, panel.origin, panels_.workers,
                   [&](Stager& own) { aim(own, panel); });
        } else {
          aim(writes, panel);
          grid.walk(panel.origin, 0, grid.tiles(),
                    [&](const PerAxis& position, const TileCounts& counts) { writes.run(position, counts); });
        }
      });
    }
    if (streaming) finish_streaming();
  }

  /// Returns where on the stack the states of the panel's blocks are.
  Records reduce_panel(Stager& reads, const Panel& panel, Records stack) const {
    if (empty_) {
      reducer_.clear(stack, panel.blocks);
      return stack;
    }
    if (panels_.shared) {
      reduce_side_by_side(panel, stack);
    } else {
      reduce_tiles(reads, panel, 0, order_.tiles, stack);
    }
    fold_groups(stack, order_.repeat, panel.blocks * order_.run);
    if (order_.run > 1 && panel.blocks > 1) {
      const Index size = reducer_.lane_size;
      const Records by_run = stack + state_bytes();
      for (Index field = 0; field < state_bytes(); field += pitch_) {
        reducer_.copy({by_run.address + field, panel.blocks * size, size},
                      {stack.address + field, size, order_.run * size}, order_.run, panel.blocks);
      }
      stack = by_run;
    }
    fold_groups(stack, order_.run, panel.blocks);
    return stack;
  }

  /// Merges consecutive groups of `size` slots into the first.
  void fold_groups(Records states, Index groups, Index size) const {
    for (; groups > 1; groups -= groups / 2) {
      reducer_.merge(states, states + (groups - groups / 2) * size * reducer_.lane_size, groups / 2 * size);
    }
  }

  static Index middle(Index begin, Index end) { return end - (end - begin) / 2; }

  LANEWISE_NOINLINE void reduce_tiles(Stager& reads, const Panel& panel, Index begin, Index end,
                                      Records stack) const {
    if (end - begin == 1) return reduce_tile(reads, panel, begin, stack);
    reduce_tiles(reads, panel, begin, middle(begin, end), stack);
    reduce_tiles(reads, panel, middle(begin, end), end, stack + state_bytes());
    reducer_.merge(stack, stack + state_bytes(), panel.slots);
  }

  /// The same tree, with the subtrees at one depth shared among the threads.
  LANEWISE_NOINLINE void reduce_side_by_side(const Panel& panel, Records result) const {
    const int workers = panels_.workers;
    const Index elements = panel.blocks * call_.size(axes_);
    // Each subtree must be worth what its states cost to copy and merge.
    const Index worthwhile = lesser(elements / greater(thread_grain, 256 * panel.slots) / workers, 16);
    const Index wanted = workers * greater(worthwhile, (workers & (workers - 1)) == 0 ? 1 : 8);
    const Index subtrees = Index{1} << floor_log2(lesser(order_.tiles, wanted));
    const Scratch<std::byte> roots(subtrees * state_bytes());
    const auto root = [&](Index i) { return records(roots) + i * state_bytes(); };
    share_out(call_.on, subtrees, workers, elements, [&](const Share& share) {
      const Scratch<std::byte> stack(stack_bytes());
      Stager reads(call_, reducer_.reads, panels_.tile);
      share.for_each([&](Index first, Index last) {
        for (Index i = first; i < last; ++i) {
          Index begin = 0, end = order_.tiles;
          for (Index branch = subtrees / 2; branch > 0; branch /= 2)
            (i & branch ? begin : end) = middle(begin, end);
          reduce_tiles(reads, panel, begin, end, records(stack));
          copy_bytes(root(i).address, records(stack).address, state_bytes());
        }
      });
    });
    for (Index distance = 1; distance < subtrees; distance *= 2) {
      for (Index i = 0; i < subtrees; i += 2 * distance)
        reducer_.merge(root(i), root(i + distance), panel.slots);
    }
    copy_bytes(result.address, root(0).address, state_bytes());
  }

  void reduce_tile(Stager& reads, const Panel& panel, Index index, Records states) const {
    PerAxis position = panel.origin;
    const Index line = order_.outer.size > 0 ? index / order_.tiles_per_line : 0;
    order_.outer.locate(line, extents_, position);
    const Index extent = extents_[order_.axis];
    const Index start = lesser((index - line * order_.tiles_per_line) * order_.step, order_.whole_extent);
    const Index length = lesser(order_.step, order_.whole_extent - start);
    position[order_.axis] = start;

    TileCounts counts = panel.counts;
    counts[order_.along ? 1 : 0] = length / order_.repeat;
    if (length == 0) counts = {1, extent - start, panel.length, order_.run};
    run_tees(call_, panels_.tile, position, counts);
    const Tile tile = reads.open(position, counts);
    (order_.along ? reducer_.along : reducer_.across)(reducer_.reads.program, tile,
                                                      (line * extent + start) * order_.joined, states);
    if (length == 0) reducer_.clear(states + tile.width * reducer_.lane_size, panel.slots - tile.width);
  }

  const Call& call_;
  const Reducer& reducer_;
  const BlockPasses& passes_;
  AxisSet axes_;
  bool empty_;
  const Operand& lead_;
  PerAxis extents_;
  BlockOrder order_;
  Panels panels_;
  Index pitch_;
};

/// Reduces over `axes`, and runs the passes that use the result.
inline void run_blocks(Call& call, AxisSet axes, const Reducer& reducer, const BlockPasses& passes) {
  isolate(call, [&] {
    if (call.size(call.all_axes() & ~axes) == 0) return;
    if (!reduce_few_rows(call, axes, reducer, passes)) BlockRunner(call, axes, reducer, passes).run();
    call.tee_count = 0;
  });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
