#pragma once

// The norms over any axes: layer, RMS and L2.

#include <lanewise/ops/normalize_backward.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct LayerNormOptions {
  Axes axes = {-1};
  double eps = 1e-5;
  Executor on = {};
};

struct RmsNormOptions {
  Axes axes = {-1};
  double eps = 1e-6;
  Executor on = {};
};

struct L2NormalizeOptions {
  Axes axes = {-1};
  double eps = 1e-12;
  Executor on = {};
};

namespace detail {

template <class T>
auto bind_parameter(AnyCall auto& call, const T& parameter) {
  if constexpr (std::is_same_v<T, Absent>) {
    return parameter;
  } else if constexpr (Viewable<T>) {
    return bind_view(Binder{call, call.all_axes()}, parameter);
  } else {
    return bind_numbers(call, parameter);
  }
}

template <template <class> class Rule>
void normalize_over_axes(const char* operation, const auto& x, const auto& gamma, const auto& beta, auto& y,
                         const auto& options) {
  const Dims& shape = shape_of(operation, x);
  const AxisSet axes = axis_mask(operation, options.axes, shape.size());
  with_call(operation, shape, axes, options.on, [&](auto& call) {
    const auto input = bind_numbers(call, x);
    const auto scale = bind_parameter(call, gamma);
    const auto shift = bind_parameter(call, beta);
    normalize<Rule, false>(call, axes, options.eps, input, scale, shift, bind_result(call, "y", y));
  });
}

template <template <class> class Rule>
void normalize_over_axes_backward(const char* operation, const auto& dy, const auto& x, const auto& gamma,
                                  auto& dx, auto& dgamma, auto& dbeta, const auto& options) {
  const Dims& shape = shape_of(operation, x);
  Call call(operation, shape, options.on);
  const AxisSet axes = axis_mask(operation, options.axes, call.rank);
  const auto input = bind_numbers(call, x);
  const auto incoming = bind_numbers(call, dy);
  const auto scale = bind_parameter(call, gamma);
  const auto of_input = bind_result(call, "dx", dx);
  const auto of_scale = bind_output(Binder{call, call.all_axes()}, dgamma);
  const auto of_shift = bind_output(Binder{call, call.all_axes()}, dbeta);
  normalize_backward<Rule, false>(call, axes, 0, options.eps, incoming, input, scale, of_input, of_scale,
                                  of_shift);
}

}  // namespace detail

/// `y = (x - mean) / sqrt(var + eps) * gamma + beta`, with the mean and population variance over
/// `axes`. `y` has the shape of `x`, and the parameters broadcast to it.
///
/// Errors: a wrong shape, an axis out of range or repeated, a negative `eps`.
template <Expression X, Input Gamma, Input Beta, Sink Y>
void layer_norm(const X& x, const Gamma& gamma, const Beta& beta, Y&& y,
                const LayerNormOptions& options = {}) {
  detail::normalize_over_axes<detail::ToUnitVariance>("layer_norm", x, gamma, beta, y, options);
}

/// `y = x / sqrt(mean(x^2) + eps) * gamma`, over `axes`. Shapes and errors are those of `layer_norm`.
template <Expression X, Input Gamma, Sink Y>
void rms_norm(const X& x, const Gamma& gamma, Y&& y, const RmsNormOptions& options = {}) {
  detail::normalize_over_axes<detail::ToUnitPower>("rms_norm", x, gamma, detail::Absent{}, y, options);
}

/// `y = x / sqrt(max(sum(x^2), eps))`, over `axes`; a zero vector stays zero. Shapes and errors are
/// those of `layer_norm`.
template <Expression X, Sink Y>
void l2_normalize(const X& x, Y&& y, const L2NormalizeOptions& options = {}) {
  detail::normalize_over_axes<detail::ToUnitLength>("l2_normalize", x, detail::Absent{}, detail::Absent{}, y,
                                                    options);
}

/// The gradients of `layer_norm`, given that of its result. `dgamma` and `dbeta` have the shapes of their
/// parameters, and are summed over the axes that those broadcast along.
template <Input DY, Expression X, Input Gamma, Sink DX, Sink DGamma, Sink DBeta>
void layer_norm_backward(const DY& dy, const X& x, const Gamma& gamma, DX&& dx, DGamma&& dgamma,
                         DBeta&& dbeta, const LayerNormOptions& options = {}) {
  detail::normalize_over_axes_backward<detail::ToUnitVariance>("layer_norm_backward", dy, x, gamma, dx,
                                                               dgamma, dbeta, options);
}

/// The gradients of `rms_norm`, with the shapes of `layer_norm_backward`.
template <Input DY, Expression X, Input Gamma, Sink DX, Sink DGamma>
void rms_norm_backward(const DY& dy, const X& x, const Gamma& gamma, DX&& dx, DGamma&& dgamma,
                       const RmsNormOptions& options = {}) {
  detail::normalize_over_axes_backward<detail::ToUnitPower>("rms_norm_backward", dy, x, gamma, dx, dgamma,
                                                            discard, options);
}

/// The gradient of `l2_normalize`, given that of its result.
template <Input DY, Expression X, Sink DX>
void l2_normalize_backward(const DY& dy, const X& x, DX&& dx, const L2NormalizeOptions& options = {}) {
  detail::normalize_over_axes_backward<detail::ToUnitLength>("l2_normalize_backward", dy, x, detail::Absent{},
                                                             dx, discard, discard, options);
}

}  // namespace lanewise::inline LANEWISE_ISA
