#pragma once

// Element-wise functions and operators. All are lazy, broadcast as NumPy does, and propagate NaN.

#include <lanewise/expr/mixed_types.hpp>
#include <lanewise/simd/activation.hpp>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

template <class T>
concept Lanes = AnyBatch<std::remove_cvref_t<T>> || AnyMask<std::remove_cvref_t<T>>;

/// The lane type of the first batch or mask among `Ts`.
template <class T, class... Ts>
auto first_lane_type() {
  if constexpr (AnyBatch<T>) {
    return typename T::value_type{};
  } else if constexpr (AnyMask<T>) {
    return typename T::batch_type::value_type{};
  } else {
    return first_lane_type<Ts...>();
  }
}

template <class A, class T>
LANEWISE_INLINE auto to_lanes(const T& x) {
  if constexpr (Scalar<T>) {
    return splat<A>(x);
  } else {
    return x;
  }
}

/// A function of batches that also takes expressions and scalars. Its first `Conditions` arguments are
/// masks.
template <class Function, Yields Kind, int Conditions>
struct Lifted {
  template <Input... Ts>
    requires(Expression<Ts> || ...)
  auto operator()(Ts&&... x) const {
    constexpr bool is_mask[] = {Boolean<NodeOf<Ts>>...};
    constexpr int masks = (int{Boolean<NodeOf<Ts>>} + ...);
    static_assert(masks <= Conditions,
                  "lanewise: bool is a mask, not a number; use where() or cast<float>()");
    static_assert(masks >= Conditions && (Conditions == 0 || is_mask[0]),
                  "lanewise: a condition must be bool");
    if constexpr (masks == Conditions) {
      return apply_rule(Elementwise<Function, Kind>{}, std::forward<Ts>(x)...);
    } else {
      return Constant<float>{};  // Keeps the message above the only one.
    }
  }

  template <class... Ts>
    requires(Lanes<Ts> || ...) && ((Lanes<Ts> || Scalar<Ts>) && ...)
  LANEWISE_INLINE auto operator()(const Ts&... x) const {
    return Function{}(to_lanes<decltype(first_lane_type<Ts...>())>(x)...);
  }

  /// Scalars take the same path as batches, and so get the same bits.
  template <Scalar... Ts>
  auto operator()(Ts... x) const {
    return Function{}(splat<decltype(yielded_value<Kind, Slot<Ts>...>())>(x)...).first();
  }
};

template <Yields Kind = Yields::real, int Conditions = 0, class Function>
constexpr Lifted<Function, Kind, Conditions> lift(Function) {
  return {};
}

template <class Function>
constexpr auto lift_exact(Function function) {
  return lift<Yields::integer_from_integers>(function);
}

// Named types, since a lambda in a header is not sure to be the same type in every file.
#define LANEWISE_FUNCTION(Name, parameters, ...)       \
  struct Name {                                        \
    template <class A>                                 \
    LANEWISE_INLINE auto operator() parameters const { \
      return __VA_ARGS__;                              \
    }                                                  \
  }

LANEWISE_FUNCTION(Add, (Batch<A> a, Batch<A> b), a + b);
LANEWISE_FUNCTION(Subtract, (Batch<A> a, Batch<A> b), a - b);
LANEWISE_FUNCTION(Multiply, (Batch<A> a, Batch<A> b), opaque(a* b));
LANEWISE_FUNCTION(Divide, (Batch<A> a, Batch<A> b), quotient<A>(a, b));
LANEWISE_FUNCTION(Negate, (Batch<A> x), -x);
LANEWISE_FUNCTION(Both, (Mask<A> a, Mask<A> b), a& b);
LANEWISE_FUNCTION(Either, (Mask<A> a, Mask<A> b), a | b);
LANEWISE_FUNCTION(Not, (Mask<A> x), !x);
LANEWISE_FUNCTION(Where, (Mask<A> condition, Batch<A> a, Batch<A> b), select(condition, a, b));
LANEWISE_FUNCTION(Minimum, (Batch<A> a, Batch<A> b), keep_nan(b, smaller(b, a)));
LANEWISE_FUNCTION(Maximum, (Batch<A> a, Batch<A> b), keep_nan(b, larger(b, a)));
LANEWISE_FUNCTION(Clamp, (Batch<A> x, Batch<A> low, Batch<A> high), Minimum{}(Maximum{}(x, low), high));
LANEWISE_FUNCTION(Abs, (Batch<A> x), xsimd::abs(x));
LANEWISE_FUNCTION(Square, (Batch<A> x), opaque(x* x));
LANEWISE_FUNCTION(Relu, (Batch<A> x), larger(Batch<A>(0), x));
LANEWISE_FUNCTION(Sqrt, (Batch<A> x), square_root(x));
LANEWISE_FUNCTION(Rsqrt, (Batch<A> x), quotient<A>(1, square_root(x)));
LANEWISE_FUNCTION(Exp, (Batch<A> x), exponential(x));
LANEWISE_FUNCTION(Log, (Batch<A> x), logarithm(x));
LANEWISE_FUNCTION(Log1p, (Batch<A> x), logarithm_1p(x));
LANEWISE_FUNCTION(Erf, (Batch<A> x), opaque(error_function(x)));
LANEWISE_FUNCTION(Tanh, (Batch<A> x), hyperbolic_tangent(x));
LANEWISE_FUNCTION(Sigmoid, (Batch<A> x), logistic(x));
LANEWISE_FUNCTION(Silu, (Batch<A> x), logistic_unit(x));
LANEWISE_FUNCTION(Gelu, (Batch<A> x), normal_unit(x));
LANEWISE_FUNCTION(GeluTanh, (Batch<A> x), cubic_logistic_unit(x));
LANEWISE_FUNCTION(Dequantize, (Batch<A> q, Batch<A> scale, Batch<A> zero_point),
                  opaque(opaque(q - zero_point) * scale));
LANEWISE_FUNCTION(Equal, (A a, A b), a == b);
LANEWISE_FUNCTION(Unequal, (A a, A b), a != b);
LANEWISE_FUNCTION(Less, (A a, A b), a < b);
LANEWISE_FUNCTION(LessOrEqual, (A a, A b), a <= b);
LANEWISE_FUNCTION(Greater, (A a, A b), a > b);
LANEWISE_FUNCTION(GreaterOrEqual, (A a, A b), a >= b);
#undef LANEWISE_FUNCTION

template <class Function, class L, class R>
auto compare(L&& a, R&& b) {
  static_assert(!Boolean<NodeOf<L>> && !Boolean<NodeOf<R>>,
                "lanewise: bool is a mask, not a number; use where() or cast<float>()");
  return apply_rule(Comparison<Function>{}, std::forward<L>(a), std::forward<R>(b));
}

template <class T>
struct Cast {
  template <Expression E>
  auto operator()(E&& x) const {
    return apply_rule(Conversion<T>{}, std::forward<E>(x));
  }

  /// The lanes keep their type, and take the values that `T` has.
  template <class A>
  LANEWISE_INLINE auto operator()(Batch<A> x) const {
    T elements[Batch<A>::size];
    store(elements, x, Whole{});
    return load<A>(elements, Whole{});
  }

  template <Scalar S>
  T operator()(S x) const {
    return convert_value<T>(x);
  }
};

}  // namespace detail

// These are function objects: each takes expressions, scalars or xsimd batches, and can be given to
// `through`.

/// `condition ? a : b`
inline constexpr auto where = detail::lift<detail::Yields::integer_from_integers, 1>(detail::Where{});
inline constexpr auto minimum = detail::lift_exact(detail::Minimum{});
inline constexpr auto maximum = detail::lift_exact(detail::Maximum{});
/// `minimum(maximum(x, low), high)`
inline constexpr auto clamp = detail::lift_exact(detail::Clamp{});
inline constexpr auto abs = detail::lift_exact(detail::Abs{});
inline constexpr auto square = detail::lift_exact(detail::Square{});
inline constexpr auto relu = detail::lift_exact(detail::Relu{});
inline constexpr auto sqrt = detail::lift(detail::Sqrt{});
/// `1 / sqrt(x)`, not an estimate.
inline constexpr auto rsqrt = detail::lift(detail::Rsqrt{});
inline constexpr auto exp = detail::lift(detail::Exp{});
inline constexpr auto log = detail::lift(detail::Log{});
inline constexpr auto log1p = detail::lift(detail::Log1p{});
inline constexpr auto erf = detail::lift(detail::Erf{});
inline constexpr auto tanh = detail::lift(detail::Tanh{});
/// `1 / (1 + exp(-x))`
inline constexpr auto sigmoid = detail::lift(detail::Sigmoid{});
/// `x * sigmoid(x)`
inline constexpr auto silu = detail::lift(detail::Silu{});
/// `x / 2 * (1 + erf(x / sqrt(2)))`
inline constexpr auto gelu = detail::lift(detail::Gelu{});
/// `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`
inline constexpr auto gelu_tanh = detail::lift(detail::GeluTanh{});
/// `dequantize(q, scale, zero_point)` is `(q - zero_point) * scale`.
inline constexpr auto dequantize = detail::lift(detail::Dequantize{});

/// The value that a `T` would hold. An integer is truncated and saturates, with NaN as 0; `bool` is `x
/// != 0`.
template <Element T>
inline constexpr detail::Cast<T> cast{};

/// Two inputs of which at least one is not a scalar.
template <class L, class R>
concept OperandPair = (Expression<L> || Expression<R>) && Input<L> && Input<R>;

#define LANEWISE_OPERATOR(symbol, ...)                          \
  template <class L, class R>                                   \
    requires OperandPair<L, R>                                  \
  auto operator symbol(L&& a, R&& b) {                          \
    return __VA_ARGS__(std::forward<L>(a), std::forward<R>(b)); \
  }

LANEWISE_OPERATOR(+, detail::lift_exact(detail::Add{}))
LANEWISE_OPERATOR(-, detail::lift_exact(detail::Subtract{}))
LANEWISE_OPERATOR(*, detail::lift_exact(detail::Multiply{}))
LANEWISE_OPERATOR(/, detail::lift(detail::Divide{}))
LANEWISE_OPERATOR(==, detail::compare<detail::Equal>)
LANEWISE_OPERATOR(!=, detail::compare<detail::Unequal>)
LANEWISE_OPERATOR(<, detail::compare<detail::Less>)
LANEWISE_OPERATOR(<=, detail::compare<detail::LessOrEqual>)
LANEWISE_OPERATOR(>, detail::compare<detail::Greater>)
LANEWISE_OPERATOR(>=, detail::compare<detail::GreaterOrEqual>)
LANEWISE_OPERATOR(&&, detail::lift<detail::Yields::boolean, 2>(detail::Both{}))
LANEWISE_OPERATOR(||, detail::lift<detail::Yields::boolean, 2>(detail::Either{}))
#undef LANEWISE_OPERATOR

template <Expression E>
auto operator-(E&& x) {
  return detail::lift_exact(detail::Negate{})(std::forward<E>(x));
}

template <Expression E>
auto operator!(E&& mask) {
  return detail::lift<detail::Yields::boolean, 1>(detail::Not{})(std::forward<E>(mask));
}

}  // namespace lanewise::inline LANEWISE_ISA
