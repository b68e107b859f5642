#pragma once

// Binding a user's arguments to a call.

#include <lanewise/engine/map.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Lays arguments over some axes of a call. Their last axis goes on the last of these.
template <AnyCall Context>
struct Binder {
  Context& call;
  AxisSet axes;

  template <Viewable V>
  int add(const V& view, Role role) const {
    return call.add(footprint(view), axes, &copy_plane<Carrier<sizeof(ValueOf<V>)>>, role);
  }

  template <class T>
  int add_offsets(const View<const T>& layout) const {
    return call.add(footprint(layout), axes, &copy_offsets<T>, Role::index);
  }

  /// For an argument that stands on `chosen` among the last `rank` of these axes.
  Binder within(AxisSet chosen, int rank) const {
    Binder result{call, 0};
    int own = rank - bit_count(axes);
    require(own <= 0, call.operation, "an operand of rank ", rank, " does not broadcast to ", call.shape);
    for (const int axis : Members{axes}) {
      if (own >= 0 && chosen >> own & 1) result.axes |= 1u << axis;
      ++own;
    }
    return result;
  }

  template <class Source, class T>
  Slot<T> tee(const Source& source, const View<T>& target) const {
    require(target.size() == call.size(call.all_axes()), call.operation, "a tee to shape ", target.shape(),
            " would store each element several times in shape ", call.shape);
    const int first_source = call.count;
    const auto bound = bind_input(*this, source);
    const int index = add(target, Role::tee);
    call.queue_tee(copying(call, bound, Store<T>{index}), first_source, index);
    return {{}, index};
  }
};

template <AnyCall Context>
Binder(Context&, AxisSet) -> Binder<Context>;

inline void require_fraction(const Call& call, const char* name, double value) {
  require(value >= 0 && value <= 1, call.operation, name, " ", value, " is outside 0 to 1");
}

/// Binds a whole argument. A plain view is then seldom broadcast along rows, and need not pay for that.
template <Input T>
auto bind_argument(auto binder, const T& x) {
  if constexpr (Viewable<T>) {
    return Slot<ValueOf<T>>{{}, binder.add(x, Role::input)};
  } else {
    return bind_input(binder, x);
  }
}

template <bool IsMask>
constexpr void require_numbers() {
  static_assert(!IsMask, "lanewise: bool is a mask, not a number; use where() or cast<float>()");
}

/// Binds an input that holds numbers.
template <Input T>
auto bind_numbers(AnyCall auto& call, const T& x, AxisSet axes) {
  require_numbers<Boolean<NodeOf<const T&>>>();
  return bind_argument(Binder{call, axes}, x);
}

template <Input T>
auto bind_numbers(AnyCall auto& call, const T& x) {
  return bind_numbers(call, x, call.all_axes());
}

/// Binds a sink that must have the shape of the call.
template <Sink S>
auto bind_result(AnyCall auto& call, const char* name, S& sink) {
  if (const Dims* shape = sink_shape(sink)) {
    require(*shape == call.shape, call.operation, name, " has shape ", *shape, ", not ", call.shape);
  }
  return bind_output(Binder{call, call.all_axes()}, sink);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
