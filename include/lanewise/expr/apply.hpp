#pragma once

// The one inner node of expressions. Its rule says what type it yields and how it is read.

#include <lanewise/expr/node.hpp>

#include <tuple>

namespace lanewise::inline LANEWISE_ISA::detail {

template <class Rule, class... Arguments>
struct Apply : Lazy {
  using Value = typename Rule::template Value<Arguments...>;
  static constexpr bool has_double = std::is_same_v<Value, double> || (Arguments::has_double || ...);

  Rule rule;
  std::tuple<Arguments...> arguments;

  /// The shape that the operands broadcast to.
  Dims shape(const char* operation = "shape") const {
    Dims result;
    const auto include = [&](const auto& x) {
      result = broadcast_shapes(operation, result, shape_of(operation, x));
    };
    std::apply([&](const auto&... x) { (include(x), ...); }, arguments);
    return result;
  }

  auto bind(auto binder) const {
    return std::apply(
        [&](const auto&... x) {
          return Apply<decltype(rule.borrow()), decltype(bind_input(binder, x))...>{
              {}, rule.borrow(), {bind_input(binder, x)...}};
        },
        arguments);
  }

  OperandSet operands() const {
    return std::apply([](const auto&... x) { return (x.operands() | ... | OperandSet{0}); }, arguments);
  }

  template <class A>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return std::apply(
        [&](const auto&... x) LANEWISE_LAMBDA { return rule.template reader<A>(streams, x...); }, arguments);
  }
};

template <class Rule, Input... Arguments>
auto apply_rule(Rule rule, Arguments&&... arguments) {
  return Apply<Rule, NodeOf<Arguments>...>{
      {}, std::move(rule), {to_node(std::forward<Arguments>(arguments))...}};
}

/// A user's function as a kernel holds it: a copy if that is cheap, so that its captures stay in
/// registers.
template <class Function>
auto borrow_function(const Function& function) {
  if constexpr (std::is_trivially_copy_constructible_v<Function> && sizeof(Function) <= 64) {
    return function;
  } else {
    return [&function](const auto&... x) -> decltype(auto) { return function(x...); };
  }
}

LANEWISE_INLINE auto combine_readers(const auto& function, const auto&... read) {
  return [function, read...](const auto& at) LANEWISE_LAMBDA { return function(read(at)...); };
}

enum class Yields { real, boolean, integer_from_integers };

template <Yields Kind, class... Nodes>
auto yielded_value() {
  if constexpr (Kind == Yields::boolean) {
    return bool{};
  } else if constexpr (Kind == Yields::real || !((IntegerValued<Nodes> || Boolean<Nodes>) && ...)) {
    return RealType<Nodes...>{};
  } else if constexpr (((IntegerValued<Nodes> && !is_constant<Nodes> &&
                         needs_unsigned<typename Nodes::Value>) ||
                        ...)) {
    return std::uint64_t{};
  } else {
    return std::int64_t{};
  }
}

/// A function of batches from the library.
template <class Function, Yields Kind = Yields::real>
struct Elementwise {
  template <class... Nodes>
  using Value = decltype(yielded_value<Kind, Nodes...>());

  Function function;

  Elementwise borrow() const { return *this; }

  template <class A>
  LANEWISE_INLINE auto reader(const Stream* streams, const auto&... x) const {
    return combine_readers(function, x.template reader<A>(streams)...);
  }
};

/// `function(nodes...)` for operations, which write their formulas over bound nodes.
template <Yields Kind = Yields::real, class Function, class... Nodes>
auto formula(Function function, const Nodes&... nodes) {
  return Apply<Elementwise<Function, Kind>, Nodes...>{{}, {function}, {nodes...}};
}

/// Several bound nodes read side by side, as an array.
template <class... Nodes>
auto zip(const Nodes&... nodes) {
  return formula([](auto... x) { return std::array{x...}; }, nodes...);
}

/// A bound node that an earlier pass has left in cache, so that prefetching it would only take time.
template <class Node>
struct Cached : Node {
  template <class A>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return [read = Node::template reader<A>(streams)](auto at) LANEWISE_LAMBDA {
      at.ahead = {};
      return read(at);
    };
  }
};

template <class Node>
Cached<Node> cached(const Node& node) {
  return {node};
}

/// The node for what a kernel has evaluated outside its inner loop.
struct Held : Lazy {
  using Value = float;
  static constexpr bool has_double = false;

  OperandSet operands() const { return 0; }

  template <class A>
  LANEWISE_INLINE auto reader(const Stream*) const {
    return [](const auto& at) LANEWISE_LAMBDA -> const auto& { return at.held; };
  }
};

using NothingHeld = Constant<int>;

}  // namespace lanewise::inline LANEWISE_ISA::detail
