#pragma once

#include <lanewise/accum/exponentials.hpp>
#include <lanewise/engine/reduce.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct SoftmaxOptions {
  Integer axis = -1;
  Executor on = {};
};

namespace detail {

template <class A>
struct ToProbability {
  Batch<A> shift;
  Batch<A> factor;

  static ToProbability from(const Exponentials<A>& state) {
    return {state.shift, state.by_kind(quotient<A>(1, state.sum), 0)};
  }
  Batch<A> operator()(Batch<A> x) const { return opaque(quick_exponential(opaque(x) - shift) * factor); }
};

template <class A>
struct ToLogProbability {
  Batch<A> shift;
  Batch<A> log_sum;

  static ToLogProbability from(const Exponentials<A>& state) {
    return {state.shift, state.by_kind(state.log_sum(), 0)};
  }
  Batch<A> operator()(Batch<A> x) const { return opaque(opaque(x) - shift) - log_sum; }
};

/// The node that yields where in a kept operand each batch goes.
template <class A>
struct KeptPlace : Slot<A> {
  template <std::same_as<A>>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return [stream = streams[this->index]](const auto& at) {
      return at.template locate<A>(stream.address, stream.pitch, stream.column_step);
    };
  }
};

template <class Function>
struct FromExponentials {
  Function operator()(const auto& state) const { return Function::from(state); }
};

struct ToKeeping {
  template <class A>
  Keeping<A> operator()(Batch<A> value, A* place) const {
    return {value, place};
  }
};

struct FromKept {
  auto operator()(const auto& to_probability, auto term) const {
    return opaque(term * to_probability.factor);
  }
};

template <bool Logarithm>
void softmax_along_axis(const char* operation, const auto& x, auto& y, const SoftmaxOptions& options) {
  const Dims& shape = shape_of(operation, x);
  const AxisSet axis = 1u << normalize_axis(operation, options.axis, shape.size());
  with_call(operation, shape, axis, options.on, [&](auto& call) {
    const auto input = bind_numbers(call, x);
    const auto output = bind_result(call, "y", y);
    using A = RealType<decltype(input), decltype(output)>;
    if constexpr (Logarithm) {
      reduce<Exponentials<A>>(call, axis, input, FromExponentials<ToLogProbability<A>>{})
          .map(Invoke{}, output, input);
    } else {
      // The exponentials of a row that fits one tile are kept. Those of a longer row are computed again.
      const Slot<A> kept{{}, call.add_temporary(sizeof(A), 1, nullptr, Role::kept)};
      const auto blocks = reduce<Exponentials<A>>(call, axis, formula(ToKeeping{}, input, KeptPlace<A>{kept}),
                                                  FromExponentials<ToProbability<A>>{});
      blocks.run(blocks.per_element(Invoke{}, output, input).pass(), {},
                 blocks.per_element(FromKept{}, output, kept).pass());
    }
  });
}

struct SoftmaxSlope {
  static auto term(auto dy, auto y) { return opaque(dy * y); }
  auto operator()(auto sum, auto dy, auto y) const { return opaque((dy - sum) * y); }
};

struct LogSoftmaxSlope {
  static auto term(auto dy, auto) { return dy; }
  auto operator()(auto sum, auto dy, auto y) const { return multiply_add(exponential(y), -sum, dy); }
};

/// `dx = slope(sum(term(dy, y)), dy, y)`
template <class Slope>
void softmax_slope(const char* operation, const auto& dy, const auto& y, auto& dx,
                   const SoftmaxOptions& options) {
  const Dims& shape = shape_of(operation, y);
  Call call(operation, shape, options.on);
  const int axis = normalize_axis(operation, options.axis, call.rank);
  const auto result = bind_numbers(call, y);
  const auto incoming = bind_numbers(call, dy);
  const auto output = bind_result(call, "dx", dx);
  using A = RealType<decltype(result), decltype(incoming), decltype(output)>;
  const auto terms = formula([](auto a, auto b) { return Slope::term(a, b); }, incoming, result);
  reduce<Totals<A, 1>>(call, 1u << axis, terms, [](const Totals<A, 1>& x) {
    return x.sums[0];
  }).map(Slope{}, output, incoming, result);
}

}  // namespace detail

/// `y = exp(x) / sum(exp(x))` along one axis. Minus infinity gives exactly 0, also in a row of nothing
/// else; NaN or infinity makes its row NaN.
///
/// Errors: `y` has not the shape of `x`; the axis is out of range.
template <Expression X, Sink Y>
void softmax(const X& x, Y&& y, const SoftmaxOptions& options = {}) {
  detail::softmax_along_axis<false>("softmax", x, y, options);
}

/// `y = x - log(sum(exp(x)))` along one axis, the logarithm of `softmax` in its special cases too.
template <Expression X, Sink Y>
void log_softmax(const X& x, Y&& y, const SoftmaxOptions& options = {}) {
  detail::softmax_along_axis<true>("log_softmax", x, y, options);
}

/// `dx = y * (dy - sum(dy * y))`, where `y` is the result of `softmax` and `dy` broadcasts to it.
template <Input DY, Expression Y, Sink DX>
void softmax_backward(const DY& dy, const Y& y, DX&& dx, const SoftmaxOptions& options = {}) {
  detail::softmax_slope<detail::SoftmaxSlope>("softmax_backward", dy, y, dx, options);
}

/// `dx = dy - exp(y) * sum(dy)`, where `y` is the result of `log_softmax` and `dy` broadcasts to it.
template <Input DY, Expression Y, Sink DX>
void log_softmax_backward(const DY& dy, const Y& y, DX&& dx, const SoftmaxOptions& options = {}) {
  detail::softmax_slope<detail::LogSoftmaxSlope>("log_softmax_backward", dy, y, dx, options);
}

}  // namespace lanewise::inline LANEWISE_ISA
