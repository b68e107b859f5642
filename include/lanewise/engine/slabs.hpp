#pragma once

#include <lanewise/engine/grid.hpp>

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
    Index size = greater(call.size(call.all_axes() & ~axes), 1);
    for (int depth = 0; depth < loops_.size; ++depth) {
      const int axis = loops_.inner(depth);
      const Index for_prefetchers = order[axis] == 0 ? 1 : shortest_run / magnitude(order[axis]);
      steps_[axis] = greater(lesser(greater(elements / size, for_prefetchers), call.extents[axis]), 1);
      counts[axis] = divide_up(call.extents[axis], steps_[axis]);
      size *= steps_[axis];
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
    share_out(call_.on, total, workers, elements, run_slabs);
  }

  PerAxis counts;  // Of slabs along each axis.

 private:
  static constexpr Index shortest_run = 2048;  // Bytes.

  const Call& call_;
  PerAxis steps_;
  AxisList loops_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
