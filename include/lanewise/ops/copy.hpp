#pragma once

#include <lanewise/engine/binder.hpp>
#include <lanewise/expr/functions.hpp>
#include <lanewise/ops/transposition.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// The options of an operation that has no others.
struct Options {
  Executor on = {};
};

namespace detail {

void run_copy(AnyCall auto& call, const auto& copy) { run_pass(call, copy.pass()); }

/// From a view to another of the same type.
template <class A, class T>
void run_copy(Call& call, const Mapping<A, Slot<T>, Store<T>>& copy) {
  isolate(call, [&call, pass = copy.pass()] {
    if (!transpose_directly(call, pass)) run_pass(call, pass);
  });
}

template <Input Source, Sink Target>
void evaluate(const char* operation, const Source& source, Target& target, const Executor& on) {
  const Dims* target_shape = sink_shape(target);
  const Dims shape = target_shape != nullptr ? *target_shape : shape_of(operation, source);
  with_call(operation, shape, (1u << shape.size()) - 1, on, [&](auto& call) {
    const Binder binder{call, call.all_axes()};
    const auto from = bind_argument(binder, source);
    using To = decltype(bind_output(binder, target));
    require_numbers<Boolean<decltype(from)> && !Viewable<Target> && !std::is_same_v<To, Discard>>();
    run_copy(call, copying(call, from, bind_output(binder, target)));
  });
}

}  // namespace detail

/// Evaluates `source`, broadcast to the shape of `target`. Integers are copied exactly; a value that an
/// integer target cannot hold is truncated and saturates.
///
/// Errors: the shapes do not broadcast.
template <Input Source, Sink Target>
void copy(const Source& source, Target&& target, const Options& options = {}) {
  detail::evaluate("copy", source, target, options.on);
}

/// `y += e` is `copy(y + e, y)`, and so on.
#define LANEWISE_ASSIGNMENT(assign, symbol)                              \
  template <Viewable Target, Input Source>                               \
  Target&& operator assign(Target && target, const Source & source) {    \
    detail::evaluate(#assign, target symbol source, target, Executor()); \
    return std::forward<Target>(target);                                 \
  }

LANEWISE_ASSIGNMENT(+=, +)
LANEWISE_ASSIGNMENT(-=, -)
LANEWISE_ASSIGNMENT(*=, *)
LANEWISE_ASSIGNMENT(/=, /)
#undef LANEWISE_ASSIGNMENT

}  // namespace lanewise::inline LANEWISE_ISA
