#pragma once

// The typed side of reductions: kernels for an accumulator, and the builder that operations use.

#include <lanewise/engine/binder.hpp>
#include <lanewise/engine/blocks.hpp>
#include <lanewise/engine/fold.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// An accumulator is a record, with one lane for each block. `T::of(bundle)` makes one from a tile, `merge`
/// appends the elements of another, and `T::none()` has no elements. One that needs a batch from a first look
/// at the tile has `T::of(bundle, T::prepare(bundle))`.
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

template <Accumulator State, class Source, class Outer>
struct TileKernels {
  using A = typename State::Lane;
  using Values = TileOf<A, Source, Outer>;

  Source source;
  Outer outer;

  LANEWISE_KERNEL static void along(const void* program, const Tile& tile, Index offset, Records states) {
    const auto& self = *static_cast<const TileKernels*>(program);
    // A bundle stays in the first-level cache from one fold to the next.
    const Index rows = tile.rows, width = tile.width;
    const Index together = rows == 1 ? 1 : lesser(BlockOrder::tile_steps * lanes<A> / width, lanes<A>);
    for (Index row = 0; row < rows; row += together) {
      const Along<A, Values> bundle{{self.source, self.outer, tile.streams},
                                    row,
                                    static_cast<int>(lesser(together, rows - row)),
                                    width,
                                    offset};
      if constexpr (requires { State::prepare(bundle); }) {
        store_record<A>(states, row, State::of(bundle, State::prepare(bundle)));
      } else {
        store_record<A>(states, row, State::of(bundle));
      }
    }
  }

  LANEWISE_KERNEL static void across(const void* program, const Tile& tile, Index offset, Records states) {
    const auto& self = *static_cast<const TileKernels*>(program);
    const Values values{self.source, self.outer, tile.streams};
    const Index rows = tile.rows, width = tile.width, bundles = divide_up(width, lanes<A>);
    const Scratch<Batch<A>> memory(bundles * (1 + Sweep<A>::most_fields));
    Batch<A>* const prepared = memory.data();
    const auto for_each_bundle = [&](const auto& body) LANEWISE_LAMBDA {
      for (Index i = 0; i < bundles; ++i) {
        Sweep<A> sweep{prepared + bundles, width, prepared, true};
        body(i, Across<A, Values>{values, i * lanes<A>, lanes_for<A>(width - i * lanes<A>), rows, offset,
                                  sweep});
      }
    };
    if constexpr (requires(Across<A, Values> bundle) { State::prepare(bundle); }) {
      for_each_bundle([&](Index i, const auto& bundle) { prepared[i] = State::prepare(bundle); });
      for_each_bundle([&](Index i, const auto& bundle) {
        store_record<A>(states, i * lanes<A>, State::of(bundle, prepared[i]));
      });
    } else {
      for_each_bundle(
          [&](Index i, const auto& bundle) { store_record<A>(states, i * lanes<A>, State::of(bundle)); });
    }
  }
};

/// Reduces `source` over `axes` into a `State` for each block, which `finish` turns into a record of
/// statistics.
template <Accumulator State, class Source, class Finish, class Outer>
class Reduce {
 public:
  using A = typename State::Lane;
  using Record = std::invoke_result_t<Finish, State>;

  Reduce(Call& call, AxisSet axes, const Source& source, const Finish& finish, const Outer& outer)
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
TileKernels<State, Source, Outer> kernels_;
Finish finish_;
}
;

/// The `Held` nodes of `source` yield `outer`, which must be the same throughout a block.
template <Accumulator State, class Source, class Finish, class Outer = NothingHeld>
Reduce<State, Source, Finish, Outer> reduce(Call& call, AxisSet axes, const Source& source,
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
