#pragma once

// Reduces a panel of blocks. Tiles are merged pairwise, in a tree that depends on their number alone: errors
// grow with its depth, and threads can take subtrees without changing a bit.

#include <lanewise/engine/panels.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

class TileTree {
 protected:
  /// `mapped` are the operands of the passes that follow. For `copies`, see `Panels`.
  TileTree(const Call& call, AxisSet axes, const Reducer& reducer, OperandSet mapped, Index copies)
      : call_(call),
        reducer_(reducer),
        axes_(axes),
        empty_(call.size(axes) == 0),
        lead_(*leading_operand(call, reducer.reads.operands, axes)),
        extents_(call.extents),
        order_(call, reducer.reads.operands | call.tee_operands(), empty_ ? 0 : axes, lead_, extents_,
               reducer.lane_total(), reducer.in_order),
        panels_(call, reducer.reads.operands | call.tee_operands() | mapped, call.all_axes() & ~axes, lead_,
                extents_, order_, reducer, copies),
        pitch_((order_.repeat * panels_.blocks() * order_.run * reducer.lane_size + 2 * batch_bytes - 1) &
               -batch_bytes) {}

  Index state_bytes() const { return reducer_.state_fields * pitch_; }
  /// One set of states for the result, and one for each level of the tree.
  Index stack_bytes() const { return (floor_log2(order_.tiles) + 2) * state_bytes(); }
  Records records(const Scratch<std::byte>& memory) const {
    return {reinterpret_cast<Address>(memory.data()), pitch_};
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

  const Call& call_;
  const Reducer& reducer_;
  AxisSet axes_;
  bool empty_;
  const Operand& lead_;
  PerAxis extents_;
  BlockOrder order_;
  Panels panels_;
  Index pitch_;

 private:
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
    const Index worthwhile = lesser(elements / greater(4 * thread_grain, 1024 * panel.slots) / workers, 16);
    const Index wanted = workers * greater(worthwhile, (workers & (workers - 1)) == 0 ? 1 : 8);
    const Index subtrees = Index{1} << floor_log2(lesser(order_.tiles, wanted));
    const Scratch<std::byte> roots(subtrees * state_bytes());
    const auto root = [&](Index i) { return records(roots) + i * state_bytes(); };
    share_out(call_.on, subtrees, workers, panels_.weighted(elements), [&](const Share& share) {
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
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
