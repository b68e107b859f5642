#pragma once

// Expressions that do more than arithmetic: users' functions, coordinates, channels and stores on the
// way.

#include <lanewise/expr/sinks.hpp>
#include <lanewise/expr/user_rules.hpp>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

template <class T>
struct BoundOffsets : Slot<T, true> {
  template <std::same_as<T>>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return [first = streams[this->index].first_offset, step = streams[this->index].offset_step,
            read = cached(Slot<T, true>(*this)).template reader<T>(streams)](const auto& at)
               LANEWISE_LAMBDA { return read(at) + static_cast<T>(first + (at.column - at.within) * step); };
  }
};

/// Each element's row-major offset within a shape.
template <class T>
struct Offsets : Lazy {
  using Value = T;
  static constexpr bool has_double = false;

  View<const T> layout;  // Without data.

  explicit Offsets(const Dims& shape) : layout(Unchecked{}, nullptr, shape, row_major_strides(shape)) {}

  Dims shape(const char*) const { return layout.shape(); }
  BoundOffsets<T> bind(auto binder) const { return {{{}, binder.add_offsets(layout)}}; }
};

/// A user's function of coordinates, applied to `Offsets`.
template <class Function>
struct PerPosition {
  using Result = std::remove_cvref_t<std::invoke_result_t<const Function&, const Dims&>>;
  template <class>
  using Value = NaturalValue<Result>;

  Function function;
  Dims shape;

  auto borrow() const {
    return PerPosition<decltype(borrow_function(function))>{borrow_function(function), shape};
  }

  template <class A>
  LANEWISE_INLINE auto reader(const Stream* streams, const BoundOffsets<Index>& offsets) const {
    return [this, read = offsets.reader<Index>(streams)](const auto& at) {
      const auto offset = read_elements<Index, Index, A>(read, at);
      std::array<Result, max_lanes> results{};
      Dims position = shape;
      for (std::size_t i = 0; i < static_cast<std::size_t>(lane_count<A>(at.count)); ++i) {
        if (i > 0 && offset[i] == offset[i - 1] + 1) {
          advance_position(position, shape);
        } else {
          Index rest = offset[i];
          for (int axis = shape.size() - 1; axis >= 0; --axis) {
            position[axis] = rest % shape[axis];
            rest /= shape[axis];
          }
        }
        results[i] = function(std::as_const(position));
      }
      return load<A>(results.data(), Whole{});
    };
  }
};

/// A node whose axes stand at the positions `axes` of a larger shape.
template <class Node>
struct Spread : Lazy {
  using Value = typename Node::Value;
  static constexpr bool has_double = Node::has_double;

  Node node;
  Dims spread_shape;
  unsigned axes;

  Dims shape(const char* = "shape") const { return spread_shape; }
  auto bind(auto binder) const { return bind_input(binder.within(axes, spread_shape.size()), node); }
};

template <class Node, class T>
struct Tee : Lazy {
  using Value = NaturalValue<T>;
  static constexpr bool has_double = std::is_same_v<T, double> || Node::has_double;

  Node source;
  View<T> target;

  Dims shape(const char* = "shape") const { return target.shape(); }

  /// The store becomes a pass of its own, just ahead of the first one that reads the target back.
  auto bind(auto binder) const { return binder.tee(source, target); }
};

}  // namespace detail

/// `function(operands...)` on xsimd batches of the arithmetic type, and masks for `bool` operands. Like
/// every function in an expression it must be pure: it may run more than once per element, on any
/// thread.
template <class Function, Input... Operands>
auto map(Function function, Operands&&... operands) {
  return detail::apply_rule(detail::PerBatch<Function>{std::move(function)},
                            std::forward<Operands>(operands)...);
}

/// `function(operands...)` on single values: reals in the arithmetic type, integers and `bool` as they
/// are.
template <class Function, Input... Operands>
auto map_scalar(Function function, Operands&&... operands) {
  return detail::apply_rule(detail::PerElement<Function>{std::move(function)},
                            std::forward<Operands>(operands)...);
}

/// The tensor of `shape` whose element at `position` is `function(position)`.
template <std::invocable<const Dims&> Function>
auto generate(const Dims& shape, Function function) {
  detail::checked_size("generate", shape, sizeof(Index));
  return detail::apply_rule(detail::PerPosition<Function>{std::move(function), shape},
                            detail::Offsets<Index>(shape));
}

/// `values`, of shape `(C)` or `(N, C)`, lined up with the channels of `x`, which are on `axis`.
///
/// Errors: `axis` is out of range, or the shape of `values` is neither of these.
template <Input Values, Expression X>
auto per_channel(Values&& values, const X& x, Integer axis = 1) {
  using namespace detail;
  constexpr const char* operation = "per_channel";
  const Dims shape = shape_of(operation, x);
  const Dims given = shape_of(operation, values);
  const int channel_axis = normalize_axis(operation, axis, shape.size());
  const bool per_sample = given.size() == 2 && channel_axis > 0 && (given[0] == shape[0] || given[0] == 1);
  require(given.empty() || ((given.size() == 1 || per_sample) && given.back() == shape[channel_axis]),
          operation, "shape ", given, " is neither (C) nor (N, C) for shape ", shape,
          " with channels on axis ", channel_axis);
  Dims spread = Dims::filled(shape.size(), 1);
  if (per_sample) spread[0] = given[0];
  if (!given.empty()) spread[channel_axis] = given.back();
  return Spread<NodeOf<Values>>{
      {}, to_node(std::forward<Values>(values)), spread, 1u << channel_axis | (per_sample ? 1u : 0u)};
}

/// Stores `source` to `target`, once, when the expression is evaluated, and yields what it stored. One tee
/// may stand only once in a call.
///
/// Errors, at evaluation: `source` does not broadcast to `target`, or `target` would itself be broadcast.
template <Input Source, Viewable Target>
auto tee(Source&& source, Target&& target) {
  return detail::Tee<detail::NodeOf<Source>, ValueOf<Target>>{
      {}, detail::to_node(std::forward<Source>(source)), detail::to_sink(std::forward<Target>(target))};
}

}  // namespace lanewise::inline LANEWISE_ISA
