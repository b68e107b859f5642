#pragma once

// The element-wise kernel.

#include <lanewise/engine/grid.hpp>
#include <lanewise/engine/isolate.hpp>
#include <lanewise/engine/small.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A record of statistics per block, kept as one operand for each field. It is both a bound node and a
/// sink.
template <class A, class Record>
struct Statistics : Lazy {
  using Value = A;
  static constexpr bool has_double = std::is_same_v<A, double>;
  static constexpr std::size_t fields = field_count<A, Record>;

  int first;

  /// New operands, as yet without memory.
  static Statistics add_to(Call& call) {
    const Statistics result{{}, call.count};
    for (std::size_t i = 0; i < fields; ++i)
      call.add(0, sizeof(A), &copy_plane<Carrier<sizeof(A)>>, Role::repeating);
    return result;
  }

  OperandSet operands() const { return ((OperandSet{1} << fields) - 1) << first; }
  Slot<A, true> field(std::size_t i) const { return {{}, first + static_cast<int>(i)}; }

  template <std::same_as<A>>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    auto read = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::array{field(I).template reader<A>(streams)...};
    }(std::make_index_sequence<fields>{});
    return [read](const auto& at) LANEWISE_LAMBDA {
      return make_record<A, Record>([&](std::size_t i) LANEWISE_LAMBDA { return read[i](at); });
    };
  }

  template <std::same_as<A>>
  LANEWISE_INLINE auto writer(const Stream* streams) const {
    return [first = first, streams](const auto& at, const Record& record) {
      auto values = fields_of<A>(record);
      unroll<fields>([&](std::size_t i) {
        Store<A>{first + static_cast<int>(i)}.template writer<A>(streams)(at, values[i]);
      });
    };
  }
};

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
    Pass result{this,    &by_rows,        nullptr, source.operands() | target.operands() | outer.operands(),
                written, outer.operands()};
    if constexpr (!std::is_same_v<Outer, NothingHeld>) result.by_columns = &by_columns;
    return result;
  }

  LANEWISE_KERNEL static void by_rows(const void* program, const Tile& tile) {
    const auto& self = *static_cast<const Mapping*>(program);
    auto read = self.source.template reader<A>(tile.streams);
    auto write = self.target.template writer<A>(tile.streams);
    auto hold = self.outer.template reader<A>(tile.streams);
    const Index rows = tile.rows, width = tile.width;
    for (Index row = 0; row < rows; ++row) {
      auto held = hold(Place<Repeated>{row, 0, {}});
      const auto step = [&](Index column, auto count) LANEWISE_LAMBDA {
        Place<decltype(count), decltype(held)> at{row, column, count, held};
        write(at, read(at));
      };
      // A long row starts with a partial batch that aligns its stores. One loop does both ends of the
      // row.
      Index partial = 0;
      if (width >= 16 * lanes<A>)
        partial = -(tile.lead->address + row * tile.lead->pitch) >> tile.lead_shift & (lanes<A> - 1);
      for (Index column = 0;; partial = width - column) {
        if (partial > 0) step(column, static_cast<int>(partial));
        for (column += partial; column <= width - lanes<A>; column += lanes<A>) step(column, Whole{});
        if (column == width) break;
      }
    }
  }

  LANEWISE_KERNEL static void by_columns(const void* program, const Tile& tile) {
    const auto& self = *static_cast<const Mapping*>(program);
    auto read = self.source.template reader<A>(tile.streams);
    auto write = self.target.template writer<A>(tile.streams);
    // A few rows share what is held. More would be too many streams for the caches.
    const Index rows = tile.rows, width = tile.width;
    auto hold = self.outer.template reader<A>(tile.streams);
    for (Index top = 0; top < rows; top += rows_together) {
      const Index bottom = lesser(top + rows_together, rows);
      for_each_batch<A>(width, [&](Index column, auto count) LANEWISE_LAMBDA {
        auto held = hold(Place<decltype(count), Unmasked>{0, column, count});
        auto onward = downward(count);
        for (Index row = top; row < bottom; ++row) {
          Place<decltype(onward), decltype(held)> at{row, column, onward, held};
          write(at, read(at));
        }
      });
    }
  }
};

/// The operands that a bound sink writes, as opposed to those it only reads.
template <class Target>
OperandSet written_by(const Call& call, const Target& target) {
  const OperandSet outputs = target.operands() & call.written;
  return outputs != 0 ? outputs : target.operands();  // Temporaries are not among a call's outputs.
}

template <class A, class Source, class Target>
Mapping<A, Source, Target> mapping(const Call& call, const Source& source, const Target& target) {
  return {source, target, written_by(call, target)};
}

/// `target = function(outer, inputs...)`, where `outer` changes only from block to block or from
/// channel to channel.
template <class A, class Outer, class Function, class Target, class... Inputs>
auto mapping_with(const Call& call, const Outer& outer, Function function, const Target& target,
                  const Inputs&... inputs) {
  using Source = decltype(formula(function, Held{}, inputs...));
  return Mapping<A, Source, Target, Outer>{formula(function, Held{}, inputs...), target,
                                           written_by(call, target), outer};
}

/// Runs a pass over the whole call.
inline void run_pass(Call& call, const Pass& pass) {
  isolate(call, [&] {
    const Index size = call.size(call.all_axes());
    if (size == 0 || (pass.written == 0 && call.tee_count == 0)) return;
    if (size < 2 * thread_grain && map_few_rows(call, pass)) return;
    const int workers = workers_for(call.on, size, thread_grain);
    const Grid grid(call, pass, call.all_axes(), call.extents, workers);
    run_grid(call, pass, grid, {}, workers, [](Stager&) {}, true);
    call.tee_count = 0;
  });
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
auto copying(const Call& call, const Source& source, const Target& target) {
  return mapping<decltype(copy_type<Source, Target>())>(call, source, target);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
