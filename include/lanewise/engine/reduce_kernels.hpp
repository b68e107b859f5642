#pragma once

// The kernels that apply an accumulator to tiles and to arrays of states.

#include <lanewise/engine/across.hpp>
#include <lanewise/engine/along.hpp>
#include <lanewise/engine/block_order.hpp>
#include <lanewise/engine/reducer.hpp>
#include <lanewise/engine/scratch.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// An accumulator is a record, with one lane for each block. `T::of(bundle)` makes one from a tile,
/// `merge` appends the elements of another, and `T::none()` has no elements. One that needs a batch
/// from a first look at the tile has `T::of(bundle, T::prepare(bundle))`.
template <class T>
concept Accumulator = requires(const T& a) {
  typename T::Lane;
  { T::none() } -> std::same_as<T>;
  { a.merge(a) } -> std::same_as<T>;
};

/// An accumulator that names positions must see a block in row-major order.
template <class T>
inline constexpr bool needs_order = requires { T::in_order; };

/// An accumulator that takes several times as long as a sum says so.
template <class T>
inline constexpr int effort_of = 1;
template <class T>
  requires requires { T::effort; }
inline constexpr int effort_of<T> = T::effort;

template <class A, class Record>
LANEWISE_INLINE Record load_record(Records records, Index slot) {
  return make_record<A, Record>([&](std::size_t i) {
    return load<A>(reinterpret_cast<const A*>(records.address + static_cast<Index>(i) * records.pitch) + slot,
                   Whole{});
  });
}

template <class A, class Record, class Count = Whole>
LANEWISE_INLINE void store_record(Records records, Index slot, const Record& record, Count count = {}) {
  auto fields = fields_of<A>(record);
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
      auto before = load_record<A, State>(into, slot);
      State merged = before.merge(load_record<A, State>(from, slot));
      store_record<A>(into, slot,
                      select_fields<A>(first_lanes<A>(lanes_for<A>(count - slot)), fields_of<A>(merged),
                                       fields_of<A>(before)));
    }
  }

  template <class Finish>
  LANEWISE_KERNEL static void finish(const void* finisher, Records states, Records statistics, Index count) {
    Finish function = *static_cast<const Finish*>(finisher);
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
    const Index together =
        rows == 1 ? 1 : greater(lesser(BlockOrder::tile_steps * lanes<A> / width, lanes<A>), 1);
    for (Index row = 0; row < rows; row += together) {
      Along<A, Values> bundle{{self.source, self.outer, tile.streams},
                              row,
                              static_cast<int>(lesser(together, rows - row)),
                              width,
                              offset,
                              tile};
      if constexpr (requires { State::prepare(bundle); }) {
        store_record<A>(states, row, State::of(bundle, State::prepare(bundle)));
      } else {
        store_record<A>(states, row, State::of(bundle));
      }
    }
  }

  LANEWISE_KERNEL static void across(const void* program, const Tile& tile, Index offset, Records states) {
    const auto& self = *static_cast<const TileKernels*>(program);
    Values values{self.source, self.outer, tile.streams};
    const Index rows = tile.rows, width = tile.width, bundles = divide_up(width, lanes<A>);
    const Scratch<Batch<A>> memory(bundles * (1 + Sweep<A>::most_fields));
    Batch<A>* const prepared = memory.data();
    const auto for_each_bundle = [&](const auto& body) LANEWISE_LAMBDA {
      for (Index i = 0; i < bundles; ++i) {
        Sweep<A> sweep{prepared + bundles, tile, prepared, true};
        body(i, Across<A, const Values&>{values, i * lanes<A>, lanes_for<A>(width - i * lanes<A>), rows,
                                         offset, sweep});
      }
    };
    if constexpr (requires(Across<A, const Values&> bundle) { State::prepare(bundle); }) {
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

}  // namespace lanewise::inline LANEWISE_ISA::detail
