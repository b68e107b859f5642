#pragma once

#include <lanewise/engine/passes.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Cuts a call into slabs that fit in cache, for operations that take several traversals. The cuts
/// depend on shape and strides alone.
class Slabs {
 public:
  /// Cuts only `axes`, the coarsest of `order` first, into slabs of about `elements`.
  Slabs(const Call& call, AxisSet axes, const Index* order, Index elements)
      : counts(call.extents),
        call_(call),
        steps_(call.extents),
        loops_(sort_axes(axes, call.extents, order)) {
    for (int axis = 0; axis < call.rank; ++axis) counts[axis] = 1;
    // A few slabs go round best if they are of one size, and their number is a power of two.
    const Index total = call.size(call.all_axes());
    Index wanted = greater(divide_up(total, elements), total < 2 * thread_grain ? 1 : 2);
    if (wanted < 16) wanted = Index{1} << floor_log2(2 * wanted - 1);
    for (const int axis : loops_) {
      const Index extent = call.extents[axis];
      const Index for_prefetchers = order[axis] == 0 ? 1 : shortest_run / magnitude(order[axis]);
      const Index parts = greater(lesser(wanted, extent / greater(for_prefetchers, 1)), 1);
      const Index unit = for_prefetchers >= 16 * max_lanes ? max_lanes : 1;
      steps_[axis] = greater(lesser(divide_up(extent, parts * unit) * unit, extent), 1);
      counts[axis] = divide_up(extent, steps_[axis]);
      wanted = steps_[axis] > 1 ? 1 : divide_up(wanted, greater(extent, 1));
    }
  }

  /// Calls `body(slab, place, origin)` for each slab, with its place among the slabs and its first
  /// coordinates.
  void for_each(FunctionRef<void(Call&, const PerAxis&, const PerAxis&)> body) const {
    const Index total = loops_.positions(counts);
    const Index elements = call_.size(call_.all_axes());
    const int workers = workers_for(call_.on, elements, thread_grain);
    const auto run_slabs = [&](Index begin, Index end) {
      for (Index index = begin; index < end; ++index) {
        PerAxis place{}, origin{};
        loops_.locate(index, counts, place);
        Call slab(call_, call_.on);
        for (const int axis : loops_) {
          origin[axis] = place[axis] * steps_[axis];
          slab.narrow(axis, origin[axis], lesser(origin[axis] + steps_[axis], call_.extents[axis]));
        }
        body(slab, place, origin);
      }
    };
    if (!goes_round(total, workers)) return run_slabs(0, total);
    share_out(call_.on, total, workers, 2 * elements, [&](const Share& share) { share.for_each(run_slabs); });
  }

  PerAxis counts;  // Of slabs along each axis.

 private:
  static constexpr Index shortest_run = 2048;  // Bytes.

  const Call& call_;
  PerAxis steps_;
  AxisList loops_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
