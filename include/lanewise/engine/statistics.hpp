#pragma once

#include <lanewise/engine/one_run.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The node for one field of a record operand.
template <class T>
struct Field : Slot<T, true> {
  std::size_t number;

  template <class A>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    Stream own = streams[this->index].field(number);
    return [read = Slot<T, true>{{}, 0}.template reader<A>(&own)](auto at) LANEWISE_LAMBDA {
      at.within = 0;  // A row that repeats a record has one batch of each field, and not a group.
      return read(at);
    };
  }
};

/// An operand with a record for each block. It is both a bound node and a sink.
template <class A, class Record>
struct Statistics : Lazy {
  using Value = A;
  static constexpr bool has_double = std::is_same_v<A, double>;
  static constexpr std::size_t fields = field_count<A, Record>;

  int index;

  /// A new operand, as yet without memory.
  static Statistics add_to(AnyCall auto& call) {
    return {{}, call.add_temporary(sizeof(A), fields, &copy_plane<Carrier<sizeof(A)>>, Role::repeating)};
  }

  OperandSet operands() const { return OperandSet{1} << index; }
  Field<A> field(std::size_t number) const { return {{{}, index}, number}; }

  template <std::same_as<A>>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return [stream = streams[index]](auto at) LANEWISE_LAMBDA {
      at.ahead = {};  // They were just written.
      return make_record<A, Record>([&](std::size_t i) LANEWISE_LAMBDA {
        return Field<A>{{{}, 0}, i}.template reader<A>(&stream)(at);
      });
    };
  }

  template <std::same_as<A>>
  LANEWISE_INLINE auto writer(const Stream* streams) const {
    return putting([stream = streams[index]](const auto& at, const Record& record) {
      auto values = fields_of<A>(record);
      unroll<fields>([&](std::size_t i) {
        Stream own = stream.field(i);
        Store<A>{0}.template writer<A> (&own)(at, values[i]);
      });
    });
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
