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

/// A user's function as a kernel holds it: a copy if that is cheap, so that its captures stay in registers.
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

template <class Node, class A>
using LanesOf = std::conditional_t<Boolean<Node>, Mask<A>, Batch<A>>;

/// A user's function of batches.
template <class Function>
struct PerBatch {
  template <class... Nodes>
  using Value = std::conditional_t<
      AnyMask<std::invoke_result_t<const Function&, LanesOf<Nodes, RealType<Nodes...>>...>>, bool,
      RealType<Nodes...>>;

  Function function;

  auto borrow() const { return PerBatch<decltype(borrow_function(function))>{borrow_function(function)}; }

  template <class A, class... Nodes>
  LANEWISE_INLINE auto reader(const Stream* streams, const Nodes&... x) const {
    if constexpr (std::is_integral_v<A>) {  // A condition on reals, inside an expression of integers.
      using C = RealType<Nodes...>;
      return convert_reader<A, C, Value<Nodes...>>(reader<C>(streams, x...));
    } else {
      return [function = function, ... read = x.template reader<A>(streams)](const auto& at)
                 LANEWISE_LAMBDA { return function(fill_unused(read(at), at.count)...); };
    }
  }
};

/// A user's function of single values, which come as integers, `bool` or the arithmetic type.
template <class Function>
struct PerElement {
  template <class Node, class C>
  using Argument = std::conditional_t<Real<typename Node::Value>, C, typename Node::Value>;
  template <class C, class... Nodes>
  using Result = std::remove_cvref_t<std::invoke_result_t<const Function&, Argument<Nodes, C>...>>;
  template <class... Nodes>
  using Value = NaturalValue<Result<RealType<Nodes...>, Nodes...>>;

  Function function;

  auto borrow() const { return PerElement<decltype(borrow_function(function))>{borrow_function(function)}; }

  template <class A, class... Nodes>
  LANEWISE_INLINE auto reader(const Stream* streams, const Nodes&... x) const {
    using C = std::conditional_t<std::is_integral_v<A>, RealType<Nodes...>, A>;
    return [function = function, ... read = elements<A, C>(streams, x)](const auto& at) {
      std::array<Result<C, Nodes...>, max_lanes> results{};
      [&](const auto&... values) {
        const auto count = static_cast<std::size_t>(lane_count<A>(at.count));
        for (std::size_t i = 0; i < count; ++i) results[i] = function(values[i]...);
      }(read(at)...);
      return load<A>(results.data(), Whole{});
    };
  }

  template <class A, class C, class Node>
  LANEWISE_INLINE static auto elements(const Stream* streams, const Node& x) {
    using Own = std::conditional_t<IntegerValued<Node>, OwnType<Node>, C>;
    return [read = x.template reader<Own>(streams)](const auto& at) {
      return read_elements<Argument<Node, C>, Own, A>(read, at);
    };
  }
};

/// Rounds or saturates to `T`.
template <class T>
struct Conversion {
  template <class>
  using Value = NaturalValue<T>;

  Conversion borrow() const { return *this; }

  template <class A, class Node>
  LANEWISE_INLINE auto reader(const Stream* streams, const Node& x) const {
    using C = std::conditional_t<std::is_integral_v<A> || IntegerValued<Node>, OwnType<Node>, A>;
    if constexpr (Boolean<Node> && !std::is_same_v<T, bool>) {
      return combine_readers([](auto mask) { return select(mask, Batch<A>(1), Batch<A>(0)); },
                             x.template reader<A>(streams));
    } else {
      return convert_reader<A, C, T>(x.template reader<C>(streams));
    }
  }
};

/// Compares in a type that holds both sides exactly, except that a scalar is rounded to the type of a real.
template <class Function>
struct Comparison {
  template <class...>
  using Value = bool;

  Function function;

  Comparison borrow() const { return *this; }

  template <class A, class Left, class Right>
  LANEWISE_INLINE auto reader(const Stream* streams, const Left& left, const Right& right) const {
    using L = typename Left::Value;
    using R = typename Right::Value;
    constexpr bool integers = Integral<L> && Integral<R>;
    if constexpr (integers && !needs_unsigned<L, R>) {
      return compare_in<A, IntegerType<L, R>>(streams, left, right);
    } else if constexpr (!integers && fits_real<Left> && fits_real<Right>) {
      using C = std::conditional_t<std::is_integral_v<A>, RealType<Left, Right>, A>;
      return compare_in<A, C>(streams, left, right);
    } else {
      return [function = function, read_left = exactly<A>(streams, left),
              read_right = exactly<A>(streams, right)](const auto& at) {
        const auto a = read_left(at);
        const auto b = read_right(at);
        std::array<bool, max_lanes> results{};
        for (std::size_t i = 0; i < Batch<A>::size; ++i) results[i] = compare_exactly(function, a[i], b[i]);
        return load<A>(results.data(), Whole{});
      };
    }
  }

 private:
  template <class Node>
  static constexpr bool fits_real = !IntegerValued<Node> || is_constant<Node>;

  template <class A, class C>
  LANEWISE_INLINE auto compare_in(const Stream* streams, const auto& left, const auto& right) const {
    const auto read =
        combine_readers(function, left.template reader<C>(streams), right.template reader<C>(streams));
    if constexpr (sizeof(A) == sizeof(C)) {
      return combine_readers([](auto mask) { return xsimd::batch_bool_cast<A>(mask); }, read);
    } else {
      return [read](const auto& at) LANEWISE_LAMBDA {
        return load<A>(read_elements<C, C, A>(read, at).data(), Whole{}) != A{0};
      };
    }
  }

  template <class A, class Node>
  LANEWISE_INLINE static auto exactly(const Stream* streams, const Node& x) {
    using C = std::conditional_t<IntegerValued<Node>, OwnType<Node>, double>;
    return
        [read = x.template reader<C>(streams)](const auto& at) { return read_elements<C, C, A>(read, at); };
  }

  /// Two numbers that are the same as `double` can differ only in the bits that this drops.
  static bool compare_exactly(const Function& function, auto a, auto b) {
    const auto rough_a = static_cast<double>(a), rough_b = static_cast<double>(b);
    if (rough_a != rough_b) return function(rough_a, rough_b);
    const auto rest = [&]<class T>(T x) {
      if constexpr (sizeof(T) == 8 && Integral<T>) {
        return (static_cast<double>(x & ~T{0x7ff}) - rough_a) + static_cast<double>(x & T{0x7ff});
      } else {
        return 0.0;
      }
    };
    return function(rest(a), rest(b));
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
