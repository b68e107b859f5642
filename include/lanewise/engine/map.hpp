#pragma once

// The element-wise kernel.

#include <lanewise/engine/passes.hpp>
#include <lanewise/engine/statistics.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The formula of a held record that is itself the function to apply.
struct Invoke {
  auto operator()(const auto& function, const auto&... x) const { return function(x...); }
};

/// Writes a bound expression to a bound sink. The node `outer` is evaluated outside the inner loop, for
/// `Held` to yield.
template <class A, class Source, class Target, class Outer = NothingHeld>
struct Mapping {
  Source source;
  Target target;
  OperandSet written;
  Outer outer = {};

  Pass pass() const {
    Pass result = pass_with(&by_rows);
    if constexpr (!std::is_same_v<Outer, NothingHeld>) result.by_columns = &by_columns;
    return result;
  }

  /// For calls so unusual that small code matters more than speed.
  Pass rare_pass() const
    requires std::same_as<Outer, NothingHeld>
  {
    return pass_with(&compactly);
  }

  Pass pass_with(Pass::Kernel kernel) const {
    return {this,    kernel,          nullptr, source.operands() | target.operands() | outer.operands(),
            written, outer.operands()};
  }

  LANEWISE_KERNEL static void compactly(const void* program, const Tile& tile) {
    const auto& self = *static_cast<const Mapping*>(program);
    self.write_columns(tile, self.outer.template reader<A>(tile.streams));
  }

  LANEWISE_LOOP static void by_rows(const void* program, const Tile& tile) {
    const auto& self = *static_cast<const Mapping*>(program);
    auto read = self.source.template reader<A>(tile.streams);
    auto write = self.target.template writer<A>(tile.streams);
    auto hold = self.outer.template reader<A>(tile.streams);
    const Index rows = tile.rows, width = tile.width;
    for (Index row = 0; row < rows; row = opaque(row + 1)) {
      auto held = hold(Place<Repeated>{row, 0, {}});
      write_row(write.put, row, width >= 16 * lanes<A> ? misalignment(tile, row) : 0, width,
                [&](Index column, auto count, Index within) LANEWISE_LAMBDA {
                  Place<decltype(count), decltype(held)> at{row, column, count, held, {}, within};
                  return write.convert(at, read(at));
                });
    }
  }

  /// Processors follow one row after another best, so what is held is loaded for each batch.
  LANEWISE_LOOP static void by_columns(const void* program, const Tile& tile) {
    const auto& self = *static_cast<const Mapping*>(program);
    auto hold = self.outer.template reader<A>(tile.streams);
    if (tile.width < group_size * lanes<A> && tile.rows_share_held) return self.write_columns(tile, hold);
    if constexpr (requires { Outer::fields; }) {
      self.write_rows(tile, hold, [](Index) {});
    } else {  // A formula is evaluated into a table first.
      const Statistics<A, decltype(hold(Place<int, NoRepeats>{}))> table{{}, 0};
      const Index width = tile.width, field_pitch = divide_up(width, lanes<A>) * batch_bytes | 64;
      const Scratch<std::byte> memory(Index{table.fields} * field_pitch);
      const Stream stream{reinterpret_cast<Address>(memory.data()), 0, 1, field_pitch};
      const auto fill = table.template writer<A>(&stream);
      self.write_rows(tile, table.template reader<A>(&stream), [&](Index row) LANEWISE_LAMBDA {
        for (Index column = 0; column < width && (row == 0 || !tile.rows_share_held); column += lanes<A>) {
          fill(Place<Whole>{0, column, {}},
               hold(Place<int, NoRepeats>{row, column, lanes_for<A>(width - column)}));
        }
      });
    }
  }

  /// For rows so short that starting on one would take longer than writing it.
  LANEWISE_INLINE void write_columns(const Tile& tile, const auto& hold) const {
    auto read = source.template reader<A>(tile.streams);
    auto write = target.template writer<A>(tile.streams);
    const Index rows = tile.rows, width = tile.width;
    for (Index column = 0; column < width; column = opaque(column + lanes<A>)) {
      const int count = lanes_for<A>(width - column);
      auto held = hold(Place<int, NoRepeats>{0, column, count});
      for (Index row = 0; row < rows; ++row) {
        Place<int, decltype(held)> at{row, column, count, held, {true, 32, 0}};
        write(at, read(at));
      }
    }
  }

  LANEWISE_INLINE void write_rows(const Tile& tile, const auto& hold, const auto& begin_row) const {
    auto read = source.template reader<A>(tile.streams);
    auto write = target.template writer<A>(tile.streams);
    const Index rows = tile.rows, width = tile.width;
    for (Index row = 0; row < rows; row = opaque(row + 1)) {
      begin_row(row);
      write_row(write.put, row, tile.destination.streaming ? lesser(misalignment(tile, row), width) : 0,
                width, [&](Index column, auto count, Index within) LANEWISE_LAMBDA {
                  auto held = hold(Place<decltype(count), NoRepeats>{row, column, count});
                  Place<decltype(count), decltype(held)> at{row, column, count, held, {}, within};
                  return write.convert(at, read(at));
                });
    }
  }

  /// The elements before the first aligned store of an output row. Those of 16 bits are stored two batches at
  /// a time.
  LANEWISE_INLINE static Index misalignment(const Tile& tile, Index row) {
    const Destination& to = tile.destination;
    return -to.at(row, 0) >> to.shift & ((to.shift == 1 ? 2 : 1) * lanes<A> - 1);
  }

  LANEWISE_INLINE static void put_two(const auto& put, Index row, Index column, const auto& first,
                                      const auto& second) {
    const Place<Whole> at{row, column, {}};
    if constexpr (requires { put(at, first, second); }) {
      put(at, first, second);
    } else {
      put(at, first);
      put(Place<Whole>{row, column + lanes<A>, {}}, second);
    }
  }

  /// Puts `value(column, count, within)` along a row, starting with a `head` of elements in partial batches.
  /// One loop does both ends.
  LANEWISE_INLINE static void write_row(const auto& put, Index row, Index head, Index width,
                                        const auto& value) {
    for (Index column = 0, partial = head;; partial = width - column) {
      for (int count; partial > 0; partial -= count, column += count) {
        count = lanes_for<A>(partial);
        put(Place<int>{row, column, count}, value(column, count, 0));
      }
      for (; column <= width - group_size * lanes<A>; column = opaque(column + group_size * lanes<A>)) {
        const auto make = [&](Index i)
                              LANEWISE_LAMBDA { return value(column + i * lanes<A>, Whole{}, i * lanes<A>); };
        // No store stands between the operations of these, so they can be interleaved.
        auto a = make(0), b = make(1), c = make(2), d = make(3);
        put_two(put, row, column, a, b);
        put_two(put, row, column + 2 * lanes<A>, c, d);
      }
      for (; column <= width - lanes<A>; column = opaque(column + lanes<A>))
        put(Place<Whole>{row, column, {}}, value(column, Whole{}, 0));
      if (column == width) break;
    }
  }
};

/// The operands that a bound sink writes, as opposed to those it only reads.
template <class Target>
OperandSet written_by(const AnyCall auto& call, const Target& target) {
  const OperandSet outputs = target.operands() & call.written;
  return outputs != 0 ? outputs : target.operands();  // Temporaries are not among a call's outputs.
}

template <class A, class Source, class Target>
Mapping<A, Source, Target> mapping(const AnyCall auto& call, const Source& source, const Target& target) {
  return {source, target, written_by(call, target)};
}

/// `target = function(outer, inputs...)`, where `outer` changes only from block to block or from
/// channel to channel.
template <class A, class Outer, class Function, class Target, class... Inputs>
auto mapping_with(const AnyCall auto& call, const Outer& outer, Function function, const Target& target,
                  const Inputs&... inputs) {
  using Source = decltype(formula(function, Held{}, inputs...));
  return Mapping<A, Source, Target, Outer>{formula(function, Held{}, inputs...), target,
                                           written_by(call, target), outer};
}

/// The arithmetic type of a copy: integers stay integers, and reach a 16-bit real in one rounding.
template <class Source, class Target>
auto copy_type() {
  using From = typename Source::Value;
  using To = typename Target::Value;
  if constexpr (Integral<From> && (Integral<To> || std::is_same_v<To, bool>)) {
    return std::conditional_t<
        needs_unsigned<From> || (needs_unsigned<To> && std::is_unsigned_v<From>), std::uint64_t,
        IntegerType<From, std::conditional_t<HoldsAll<std::int32_t, To>, From, std::int64_t>>>{};
  } else if constexpr (Integral<From> && sizeof(From) > 2 && Half<To>) {
    return double{};
  } else {
    return RealType<Source, Target>{};
  }
}

template <class Source, class Target>
auto copying(const AnyCall auto& call, const Source& source, const Target& target) {
  return mapping<decltype(copy_type<Source, Target>())>(call, source, target);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
