#pragma once

// A call whose operands are all one short contiguous run, such as a vector or a single row, where even a
// table of strides would take longer than the work. It stands in for `Call`, inline, and runs the same
// kernels on the same tile as the planner would, so it gives the same bits.

#include <lanewise/engine/block_order.hpp>
#include <lanewise/engine/reducer.hpp>
#include <lanewise/engine/scratch.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

class OneRun {
 public:
  LANEWISE_INLINE OneRun(const char* name, const Dims& shape_given, AxisSet axes)
      : operation(name), shape(shape_given), rank(shape.size()), length_(size(axes)) {
    usable = length_ > BlockOrder::short_row && length_ <= longest && size(all_axes() & ~axes) == 1;
  }

  LANEWISE_INLINE AxisSet all_axes() const { return (1u << rank) - 1; }

  LANEWISE_INLINE Index size(AxisSet axes) const {
    Index result = 1;
    for (const int axis : Members{axes}) result *= shape[axis];
    return result;
  }

  /// Takes a view that covers the run, or an output for its one block: operations have checked the shapes of
  /// their outputs, so the size tells which. Any other view makes the call unusable.
  LANEWISE_INLINE int add(const Footprint& view, AxisSet axes, PlaneCopy, Role role) {
    const bool writes = role == Role::output || role == Role::update;
    const Index wanted = writes && view.shape->product() == 1 ? 1 : length_;
    Index found = 1;
    for (int own = view.shape->size() - 1; own >= 0 && (usable &= axes != 0); --own) {
      const int axis = highest_bit(axes);
      const Index extent = (*view.shape)[own];
      usable &= extent == 1 || (extent == shape[axis] && (*view.strides)[own] == found);
      found *= extent;
      axes ^= 1u << axis;
    }
    usable &= found == wanted && role != Role::index && role != Role::tee;

    const auto begin = reinterpret_cast<Address>(view.data), end = begin + wanted * view.element_size;
    for (int i = 0; i < count; ++i) {
      const bool other_writes = (written >> i & 1) != 0;
      const bool in_place = streams_[i].address == begin && ends_[i] == end;
      const bool apart = end <= streams_[i].address || ends_[i] <= begin;
      usable &= apart || (in_place ? !(writes && other_writes) : !(writes || other_writes));
    }
    written |= OperandSet{writes} << count;
    return add(begin, end);
  }

  LANEWISE_INLINE int add_temporary(Index, Index, PlaneCopy, Role role) {
    if (role == Role::kept) kept_ = count;
    return add(0, 0);
  }

  void queue_tee(const auto&, int, int) { usable = false; }

  /// These do nothing unless the call is usable.
  LANEWISE_INLINE friend void run_pass(OneRun& call, const Pass& pass) {
    if (call.usable && pass.written != 0)
      pass.by_rows(pass.program, {call.streams_.entries, 1, call.length_});
  }

  template <std::size_t StateFields, std::size_t RecordFields>
  LANEWISE_INLINE void run(const Reducer& reducer, const BlockPasses& passes) {
    if (!usable) return;
    alignas(batch_bytes) std::byte states[StateFields * batch_bytes], statistics[RecordFields * batch_bytes];
    const Records state{reinterpret_cast<Address>(states), batch_bytes};
    const Records record{reinterpret_cast<Address>(statistics), batch_bytes};
    streams_[reducer.statistics] = {record.address, 0, 1, record.pitch};
    const auto reduce_and_map = [&](const Pass& per_element) LANEWISE_LAMBDA {
      const Tile tile{streams_.entries, 1, length_};
      reducer.along(reducer.reads.program, tile, 0, state);
      reducer.finish(reducer.finisher, state, record, 1);
      if (per_element.written != 0) per_element.by_rows(per_element.program, tile);
    };
    if (passes.from_kept.program == nullptr) {
      reduce_and_map(passes.per_element);
    } else {
      const Scratch<std::byte> kept(length_ * reducer.lane_size + batch_bytes);
      streams_[kept_].address = reinterpret_cast<Address>(kept.data());
      reduce_and_map(passes.from_kept);
    }
    if (passes.per_block.program != nullptr)
      passes.per_block.by_rows(passes.per_block.program, {streams_.entries, 1, 1});
  }

  const char* operation;
  const Dims& shape;
  int rank;
  int count = 0;
  OperandSet written = 0;
  bool usable;

 private:
  /// One tile, whatever the arithmetic type.
  static constexpr Index longest = BlockOrder::tile_steps * max_lanes / 2;
  static constexpr int most_operands = 8;

  LANEWISE_INLINE int add(Address begin, Address end) {
    streams_[count] = {begin, 0};
    ends_[count] = end;
    usable &= count < most_operands;
    return count < most_operands ? count++ : count;
  }

  Index length_;
  int kept_ = 0;
  Table<Stream, most_operands + 1> streams_;
  Table<Address, most_operands + 1> ends_;
};

template <class T>
concept AnyCall = std::same_as<T, Call> || std::same_as<T, OneRun>;

LANEWISE_KERNEL LANEWISE_NOINLINE bool try_one_run(const char* operation, const Dims& shape, AxisSet axes,
                                                   const auto& body) {
  OneRun run(operation, shape, axes);
  if (run.usable) body(run);
  return run.usable;
}

/// Calls `body(call)`, which binds its arguments and runs one pass, or one reduction over `axes`, with the
/// lightest call that will do. A `OneRun` that proves unusable has written nothing.
void with_call(const char* operation, const Dims& shape, AxisSet axes, const Executor& on, const auto& body) {
  if (try_one_run(operation, shape, axes, body)) return;
  Call call(operation, shape, on);
  body(call);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
