#pragma once

// What all reductions share. Each has two forms: `op(x, out, options)` reduces over `axes` into `out`,
// which has those axes dropped or kept as 1, and `op(x, options)` reduces everything and returns the
// result.
//
// Errors: an axis out of range or repeated; an `out` of another shape.

#include <lanewise/engine/reduce.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct ReduceOptions {
  Axes axes = {};  ///< All of them, if left out.
  Executor on = {};
};

/// What a reduction to a real number returns: `double` if an operand tensor is, else `float`.
template <class... Inputs>
using RealResult = detail::RealType<detail::NodeOf<const Inputs&>...>;

namespace detail {

/// The call of a reduction.
template <AnyCall Context>
struct Reducing {
  Context& call;
  const AxisSet axes;
  const Index count = call.size(axes);  // Of elements in a block.

  template <Sink S>
  auto output(const char* name, S& sink) {
    const Dims* given = sink_shape(sink);
    const bool keeps_rank = given != nullptr && given->size() == call.rank;
    if (given != nullptr) {
      Dims expected;
      for (int axis = 0; axis < call.rank; ++axis) {
        if (keeps_rank || (axes >> axis & 1) == 0)
          expected.push_back(axes >> axis & 1 ? 1 : call.shape[axis]);
      }
      require(!given->empty() || expected.empty(), call.operation, "reducing ", call.shape,
              " over the given axes leaves ", expected, ", so ", name, " must be a view of that shape");
      require(*given == expected, call.operation, name, " has shape ", *given, ", but reducing ", call.shape,
              " over the given axes leaves ", expected);
    }
    return bind_output(Binder{call, keeps_rank ? call.all_axes() : call.all_axes() & ~axes}, sink);
  }

  void require_elements() const {
    require(count > 0, call.operation, "shape ", call.shape, " has no elements on the reduced axes");
  }

  /// Reduces `source` with `State`, and copies `finish(state)` to `target`.
  template <class State>
  void run(const auto& source, const auto& finish, const auto& target) {
    const auto blocks = reduce<State>(call, axes, source, finish);
    blocks.run({}, copying(call, blocks.statistics.field(0), target).pass());
  }

  /// The same for the integer `high * unit + low`, where `finish` gives those two parts.
  template <class State>
  void run_to_integer(const auto& source, const auto& finish, double unit, const auto& target) {
    const auto blocks = reduce<State>(call, axes, source, finish);
    const auto join = [unit](Batch<double> high, Batch<double> low) {
      return multiply_add(high, Batch<double>(unit), low);
    };
    blocks.run({}, mapping<double>(
                       call, formula(join, blocks.statistics.field(0), blocks.statistics.field(1)), target)
                       .pass());
  }
};

/// Calls `body(reducing)`, which binds its arguments and runs the reduction.
void with_reducing(const char* operation, const Dims& shape, const auto& options, const auto& body) {
  const AxisSet axes = axis_mask(operation, options.axes, shape.size());
  with_call(operation, shape, axes, options.on,
            [&]<class Context>(Context& call) { body(Reducing<Context>{call, axes}); });
}

/// What `write` stores to a view of rank 0.
template <class T, class Write>
LANEWISE_INLINE T returned(const Write& write) {
  T result{};
  View<T> out(Unchecked{}, &result, {}, {});
  write(out);  // By reference: a copy would wait for the stores that made it.
  return result;
}

}  // namespace detail
}  // namespace lanewise::inline LANEWISE_ISA
