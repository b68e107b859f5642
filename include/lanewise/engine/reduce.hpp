#pragma once

// The builder that operations use to reduce, and to map what was reduced.

#include <lanewise/engine/binder.hpp>
#include <lanewise/engine/blocks.hpp>
#include <lanewise/engine/reduce_kernels.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Reduces `source` over `axes` into a `State` for each block, which `finish` turns into a record of
/// statistics.
template <Accumulator State, class Source, class Finish, class Outer, AnyCall Context>
class Reduce {
 public:
  using A = typename State::Lane;
  using Record = std::invoke_result_t<Finish, State>;

  Reduce(Context& call, AxisSet axes, const Source& source, const Finish& finish, const Outer& outer)
      : statistics(Statistics<A, Record>::add_to(call)),
        call_(call),
        axes_(axes),
        kernels_{source, outer},
        finish_(finish) {}

  /// The pass `target = function(record, inputs...)` over all elements.
  auto per_element(const auto& function, const auto& target, const auto&... inputs) const {
    return mapping_with<A>(call_, statistics, function, target, inputs...);
  }

  /// The pass `target = function(record, inputs...)` over the blocks.
  auto per_block(const auto& function, const auto& target, const auto&... inputs) const {
    return mapping<A>(call_, formula(function, statistics, inputs...), target);
  }

  /// See `BlockPasses`.
  void run(const Pass& over_elements, const Pass& over_blocks, const Pass& from_kept = {}) const {
    using Shared = StateKernels<State>;
    const OperandSet held = kernels_.outer.operands();
    const Reducer reducer{
        .reads = {.program = &kernels_, .operands = kernels_.source.operands() | held, .held = held},
        .along = &TileKernels<State, Source, Outer>::along,
        .across = &TileKernels<State, Source, Outer>::across,
        .clear = &Shared::clear,
        .merge = &Shared::merge,
        .finisher = &finish_,
        .finish = &Shared::template finish<Finish>,
        .copy = &copy_plane<Carrier<sizeof(A)>>,
        .lane_size = sizeof(A),
        .state_fields = field_count<A, State>,
        .statistics = statistics.index,
        .in_order = needs_order<State>,
        .effort = effort_of<State>};
    if constexpr (std::same_as<Context, OneRun>) {
      call_.template run<field_count<A, State>, field_count<A, Record>>(
          reducer, {over_elements, over_blocks, from_kept});
    } else {
      run_blocks(call_, axes_, reducer, {over_elements, over_blocks, from_kept});
    }
  }

  /// Runs with `per_element` alone.
  void map(const auto& function, const auto& target, const auto&... inputs) const {
    run(per_element(function, target, inputs...).pass(), {});
  }

  /// Runs, and writes each block's record to a sink.
  void store(const auto& target) const { run({}, mapping<A>(call_, statistics, target).pass()); }

  const Statistics<A, Record> statistics;

 private:
  Context& call_;
  AxisSet axes_;
  TileKernels<State, Source, Outer> kernels_;
  Finish finish_;
};

/// The `Held` nodes of `source` yield `outer`, which must be the same throughout a block.
template <Accumulator State, class Source, class Finish, AnyCall Context, class Outer = NothingHeld>
Reduce<State, Source, Finish, Outer, Context> reduce(Context& call, AxisSet axes, const Source& source,
                                                     const Finish& finish, const Outer& outer = {}) {
  return {call, axes, source, finish, outer};
}

/// Statistics with memory of their own, one record for each position on `axes`, laid out like `like`.
template <class A, class Record>
class Temporary {
 public:
  Temporary(Call& call, AxisSet axes, OperandSet like)
      : statistics(Statistics<A, Record>::add_to(call)),
        memory_(call.size(axes) * Index{field_count<A, Record>}) {
    const Index* order = leading_operand(call, like, call.all_axes())->strides;
    Operand& operand = call.operands[statistics.index];
    operand.address = reinterpret_cast<Address>(memory_.data());
    operand.field_pitch = lay_out_densely(operand, axes, call.extents, order);
  }

  const Statistics<A, Record> statistics;

 private:
  Scratch<A> memory_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
