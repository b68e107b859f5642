#pragma once

// The rules that call a user's function.

#include <lanewise/expr/apply.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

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

}  // namespace lanewise::inline LANEWISE_ISA::detail
