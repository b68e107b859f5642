#pragma once

// The typed side of reductions: kernels for an accumulator, and the builder that operations use.

#include <lanewise/engine/binder.hpp>
#include <lanewise/engine/blocks.hpp>
#include <lanewise/engine/fold.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// An accumulator is a record, with one lane for each block. `T::of(bundle)` makes one from a tile, `merge`
/// appends the elements of another, and `T::none()` has no elements.
template <class T>
concept Accumulator = requires(const T& a) {
  typename T::Lane;
  { T::none() } -> std::same_as<T>;
  { a.merge(a) } -> std::same_as<T>;
};

template <class A, class Record>
LANEWISE_INLINE Record load_record(Records records, Index slot) {
  return make_record<A, Record>([&](std::size_t i) {
    return load<A>(reinterpret_cast<const A*>(records.address + static_cast<Index>(i) * records.pitch) + slot,
                   Whole{});
  });
}

template <class A, class Record, class Count = Whole>
LANEWISE_INLINE void store_record(Records records, Index slot, const Record& record, Count count = {}) {
  const auto fields = fields_of<A>(record);
  unroll<field_count<A, Record>>([&](std::size_t i) {
    store(reinterpret_cast<A*>(records.address + static_cast<Index>(i) * records.pitch) + slot, fields[i],
          count);
  });
}

/// The kernels that do not depend on the source, and so are shared by all.
template <Accumulator State>
struct StateKernels {
  using A = typename State::Lane;

  LANEWISE_KERNEL static void clear(Records states, Index count) {
    for (Index slot = 0; slot < count; slot += lanes<A>) store_record<A>(states, slot, State::none());
  }

  /// `from` may begin right after the `count` slots of `into`.
  LANEWISE_KERNEL static void merge(Records into, Records from, Index count) {
    for (Index slot = 0; slot < count; slot += lanes<A>) {
      const auto before = load_record<A, State>(into, slot);
      const State merged = before.merge(load_record<A, State>(from, slot));
      store_record<A>(into, slot,
                      select_fields<A>(first_lanes<A>(lanes_for<A>(count - slot)), fields_of<A>(merged),
                                       fields_of<A>(before)));
    }
  }

  template <class Finish>
  LANEWISE_KERNEL static void finish(const void* finisher, Records states, Records statistics, Index count) {
    const Finish function = *static_cast<const Finish*>(finisher);
    for (Index slot = 0; slot < count; slot += lanes<A>) {
      store_record<A>(statistics, slot, function(load_record<A, State>(states, slot)));
    }
  }
};

template <Accumulator State, class Source>
struct TileKernels {
  using A = typename State::Lane;

  using Values = TileOf<A, Source>;

  LANEWISE_KERNEL static void along(const void* source, const Tile& tile, Index offset, Records states) {
    const Values values{*static_cast<const Source*>(source), tile.streams};
    // A bundle stays in the first-level cache from one fold to the next.
    const Index rows = tile.rows, width = tile.width;
    const Index together = rows == 1 ? 1 : lesser(BlockOrder::tile_steps * lanes<A> / width, lanes<A>);
    for (Index row = 0; row < rows; row += together) {
      const auto blocks = static_cast<int>(lesser(together, rows - row));
      store_record<A>(states, row, State::of(Along<A, Values>{values, row, blocks, width, offset}));
    }
  }

  LANEWISE_KERNEL static void across(const void* source, const Tile& tile, Index offset, Records states) {
    const Values values{*static_cast<const Source*>(source), tile.streams};
    const Index rows = tile.rows, width = tile.width;
    const Scratch<Batch<A>> swept(divide_up(width, lanes<A>) * Sweep<A>::most_fields);
    for (Index column = 0; column < width; column += lanes<A>) {
      Sweep<A> sweep{swept.data(), width, true};
      store_record<A>(
          states, column,
          State::of(Across<A, Values>{values, column, lanes_for<A>(width - column), rows, offset, sweep}));
    }
  }
};

/// Reduces `source` over `axes` into a `State` for each block, which `finish` turns into a record of
/// statistics.
template <Accumulator State, class Source, class Finish>
class Reduce {
 public:
  using A = typename State::Lane;
  using Record = std::invoke_result_t<Finish, State>;

  Reduce(Call& call, AxisSet axes, const Source& source, const Finish& finish)
      : statistics(Statistics<A, Record>::add_to(call)),
        call_(call),
        axes_(axes),
        source_(source),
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
    const Reducer reducer{.reads = {.program = &source_, .operands = source_.operands()},
                          .along = &TileKernels<State, Source>::along,
                          .across = &TileKernels<State, Source>::across,
                          .clear = &Shared::clear,
                          .merge = &Shared::merge,
                          .finisher = &finish_,
                          .finish = &Shared::template finish<Finish>,
                          .copy = &copy_plane<Carrier<sizeof(A)>>,
                          .lane_size = sizeof(A),
                          .state_fields = field_count<A, State>,
                          .statistics = statistics.operands(),
                          .in_order = requires {State::in_order;
  }
};
run_blocks(call_, axes_, reducer, {over_elements, over_blocks, from_kept});
}  // namespace lanewise::inline LANEWISE_ISA::detail

/// Runs with `per_element` alone.
void map(const auto& function, const auto& target, const auto&... inputs) const {
  run(per_element(function, target, inputs...).pass(), {});
}

/// Runs, and writes each block's record to a sink.
void store(const auto& target) const { run({}, mapping<A>(call_, statistics, target).pass()); }

const Statistics<A, Record> statistics;

private:
Call& call_;
AxisSet axes_;
Source source_;
Finish finish_;
}
;

template <Accumulator State, class Source, class Finish>
Reduce<State, Source, Finish> reduce(Call& call, AxisSet axes, const Source& source, const Finish& finish) {
  return {call, axes, source, finish};
}

/// Statistics with memory of their own, one record for each position on `axes`, laid out like `like`.
template <class A, class Record>
class Temporary {
 public:
  Temporary(Call& call, AxisSet axes, OperandSet like)
      : statistics(Statistics<A, Record>::add_to(call)),
        memory_(call.size(axes) * Index{field_count<A, Record>}) {
    const Index* order = leading_operand(call, like, call.all_axes())->strides;
    auto address = reinterpret_cast<Address>(memory_.data());
    for (const int index : Members{statistics.operands()}) {
      call.operands[index].address = address;
      address += lay_out_densely(call.operands[index], axes, call.extents, order);
    }
  }

  const Statistics<A, Record> statistics;

 private:
  Scratch<A> memory_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
