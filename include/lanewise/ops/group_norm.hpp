#pragma once

#include <lanewise/ops/channels.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct GroupNormOptions {
  Integer groups = 0;  ///< Must be given.
  double eps = 1e-5;
  Integer channel_axis = 1;
  Executor on = {};
};

struct InstanceNormOptions {
  double eps = 1e-5;
  Integer channel_axis = 1;
  Executor on = {};
};

namespace detail {

/// Views `(N, C, spatial...)` as `(N, G, C / G, spatial...)`, and returns the axes within one group.
inline AxisSet split_into_groups(Call& call, const Channels& channels, Index groups) {
  require(channels.axis != 0, call.operation, "the channels cannot be on axis 0, which holds the samples");
  require(groups > 0, call.operation, "groups must be positive, not ", groups);
  require(channels.count % groups == 0, call.operation, channels.count, " channels do not divide into ",
          groups, " groups");
  call.split(channels.axis, groups);
  return call.all_axes() & ~(1u | 1u << channels.axis);
}

/// Without `groups`, each channel is one.
void normalize_groups(const char* operation, const auto& x, const auto& gamma, const auto& beta, auto& y,
                      OptionalInteger groups, const auto& options) {
  const Dims& shape = shape_of(operation, x);
  Call call(operation, shape, options.on);
  const Channels channels(call, options.channel_axis);
  const auto input = bind_numbers(call, x);
  const auto scale = channels.input("gamma", gamma);
  const auto shift = channels.input("beta", beta);
  const auto output = bind_result(call, "y", y);
  const AxisSet axes =
      split_into_groups(call, channels, groups.has_value() ? *groups : greater(channels.count, 1));
  normalize<ToUnitVariance, true>(call, axes, options.eps, input, scale, shift, output);
}

}  // namespace detail

/// `y = (x - mean) / sqrt(var + eps) * gamma[c] + beta[c]`, with the mean and population variance of
/// each sample's group of channels. `x` and `y` are `(N, C, spatial...)`; `gamma` and `beta` are `(C)`
/// or scalars.
///
/// Errors: a rank below 2, a wrong shape, `groups` that do not divide `C`, a negative `eps`.
template <Expression X, Input Gamma, Input Beta, Sink Y>
void group_norm(const X& x, const Gamma& gamma, const Beta& beta, Y&& y, const GroupNormOptions& options) {
  detail::normalize_groups("group_norm", x, gamma, beta, y, options.groups, options);
}

/// `group_norm` with one channel in each group.
template <Expression X, Input Gamma, Input Beta, Sink Y>
void instance_norm(const X& x, const Gamma& gamma, const Beta& beta, Y&& y,
                   const InstanceNormOptions& options = {}) {
  detail::normalize_groups("instance_norm", x, gamma, beta, y, std::nullopt, options);
}

/// The gradients of `group_norm`, given that of its result. `dy` broadcasts to `x`; `dgamma` and
/// `dbeta` are `(C)`.
///
/// Errors: those of `group_norm`.
template <Input DY, Expression X, Input Gamma, Sink DX, Sink DGamma, Sink DBeta>
void group_norm_backward(const DY& dy, const X& x, const Gamma& gamma, DX&& dx, DGamma&& dgamma,
                         DBeta&& dbeta, const GroupNormOptions& options) {
  const auto find_axes = [&](detail::Call& call, const detail::Channels& channels) {
    return detail::split_into_groups(call, channels, options.groups);
  };
  detail::normalize_channels_backward("group_norm_backward", find_axes, dy, x, gamma, dx, dgamma, dbeta,
                                      options);
}

}  // namespace lanewise::inline LANEWISE_ISA
