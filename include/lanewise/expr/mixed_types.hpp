#pragma once

// The rules whose operands need not be read in the arithmetic type of the call.

#include <lanewise/expr/apply.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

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

/// A bound node that is computed in `float`, and read as `double`.
template <class Node>
struct Widened : Node {
  template <std::same_as<double>>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return [read = Node::template reader<float>(streams)](const auto& at) LANEWISE_LAMBDA {
      return widen_half_batch(read(
          Place<int>{at.row, at.column, lane_count<double>(at.count), nothing<Whole>, at.ahead, at.within}));
    };
  }
};

/// Compares in a type that holds both sides exactly, except that a scalar is rounded to the type of a
/// real.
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
