#pragma once

#include <lanewise/ops/channels.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct BatchNormOptions {
  double eps = 1e-5;
  Integer channel_axis = 1;
  Executor on = {};
};

struct BatchNormTrainOptions {
  double momentum = 0.1;
  double eps = 1e-5;
  Integer channel_axis = 1;
  Executor on = {};
};

namespace detail {

/// The axes that batch statistics are taken over.
inline AxisSet batch_axes(const Call& call, const Channels& channels) {
  const AxisSet axes = call.all_axes() & ~(1u << channels.axis);
  require(call.size(axes) != 1, call.operation, "shape ", call.shape,
          " has only one value per channel, and so no variance");
  return axes;
}

/// A running statistic as a sink that moves it towards the batch's.
template <class A, class Running>
auto bind_running(Call& call, const Channels& channels, const char* name, Running& running, double momentum) {
  if constexpr (Viewable<Running>) {
    require_writable<Running>();
    channels.check(name, running.shape());
    const int index = Binder{call, 1u << channels.axis}.add(running, Role::update);
    const auto blend = [kept = static_cast<A>(1 - momentum), taken = static_cast<A>(momentum)](
                           Batch<A> batch, Batch<A> present, auto) {
      return multiply_add(batch, Batch<A>(taken), opaque(present * kept));
    };
    return transformed(blend, Slot<ValueOf<Running>>{{}, index}, Store<ValueOf<Running>>{index});
  } else {
    return discard;
  }
}

/// A view of running statistics, or `discard`.
template <class T>
concept RunningStatistic = Viewable<T> || std::is_same_v<std::remove_cvref_t<T>, Discard>;

template <class A>
struct BatchStatistics {
  Foldable<A> to_xhat;
  Batches<A, 2> mean_and_variance;
};

}  // namespace detail

/// `y = (x - mean[c]) / sqrt(var[c] + eps) * gamma[c] + beta[c]`. `x` and `y` are `(N, C, spatial...)`;
/// the other inputs are `(C)` or scalars.
///
/// Errors: a rank below 2, a wrong shape, a negative `eps`.
template <Expression X, Input Mean, Input Var, Input Gamma, Input Beta, Sink Y>
void batch_norm(const X& x, const Mean& mean, const Var& var, const Gamma& gamma, const Beta& beta, Y&& y,
                const BatchNormOptions& options = {}) {
  using namespace detail;
  const Dims& shape = shape_of("batch_norm", x);
  Call call("batch_norm", shape, options.on);
  check_eps(call.operation, options.eps);
  const Channels channels(call, options.channel_axis);
  const auto input = bind_numbers(call, x);
  const auto center = channels.input("mean", mean);
  const auto spread = channels.input("var", var);
  const auto scale = channels.input("gamma", gamma);
  const auto shift = channels.input("beta", beta);
  const auto output = bind_result(call, "y", y);
  using A = RealType<decltype(input), decltype(center), decltype(spread), decltype(scale), decltype(shift),
                     decltype(output)>;

  const auto combine = [eps = static_cast<A>(options.eps)](Batch<A> m, Batch<A> v, Batch<A> g, Batch<A> b) {
    // Halving keeps the distance from a huge mean finite.
    const auto half = select(abs(m) > safe_magnitude<A>, Batch<A>(0.5), Batch<A>(1));
    return Standardizer<A>{half, -m * half, quotient<A>(g, square_root(v + eps) * half), b};
  };
  isolate(call, [&] {
    const Temporary<A, Standardizer<A>> per_channel(call, 1u << channels.axis, 0);
    run_with_table(
        call, 1u << channels.axis,
        mapping<A>(call, formula(combine, center, spread, scale, shift), per_channel.statistics).pass(),
        mapping_with<A>(call, per_channel.statistics, Invoke{}, output, input).pass());
  });
}

/// `batch_norm` with the mean and population variance of each channel in this batch. Each running
/// statistic, a `(C)` view or `discard`, becomes `(1 - momentum) * running + momentum * batch`, with
/// the unbiased variance.
///
/// Errors: those of `batch_norm`, one value per channel, a `momentum` outside `[0, 1]`.
template <Expression X, Input Gamma, Input Beta, Sink Y, detail::RunningStatistic RunningMean,
          detail::RunningStatistic RunningVar>
void batch_norm_train(const X& x, const Gamma& gamma, const Beta& beta, Y&& y, RunningMean&& running_mean,
                      RunningVar&& running_var, const BatchNormTrainOptions& options = {}) {
  using namespace detail;
  const Dims& shape = shape_of("batch_norm_train", x);
  Call call("batch_norm_train", shape, options.on);
  require_fraction(call, "momentum", options.momentum);
  const Channels channels(call, options.channel_axis);
  const AxisSet axes = batch_axes(call, channels);
  const auto input = bind_numbers(call, x);
  const auto scale = channels.input("gamma", gamma);
  const auto shift = channels.input("beta", beta);
  const auto output = bind_result(call, "y", y);
  using A = RealType<decltype(input), decltype(scale), decltype(shift), decltype(output),
                     decltype(bind_output(Binder{call, 0}, running_mean)),
                     decltype(bind_output(Binder{call, 0}, running_var))>;
  const auto means = bind_running<A>(call, channels, "running_mean", running_mean, options.momentum);
  const auto variances = bind_running<A>(call, channels, "running_var", running_var, options.momentum);
  const auto rule = make_rule<ToUnitVariance, A>(call, axes, options.eps);
  if (call.size(axes) == 0) return isolate(call, [] {});  // No statistics, but the outputs are still checked.

  const auto finish = [rule, divisor = static_cast<A>(call.size(axes) - 1)](const Deviations<A>& state) {
    return BatchStatistics<A>{foldable(rule, state), {state.unscaled_mean(), state.variance(divisor)}};
  };
  const auto to_running = [](const BatchStatistics<A>& batch) { return batch.mean_and_variance; };
  const auto blocks = reduce<Deviations<A>>(call, axes, input, finish);
  const auto to_xhat =
      formula([](const BatchStatistics<A>& batch) { return batch.to_xhat; }, blocks.statistics);
  run_per_channel(call, blocks, rule, to_xhat, input, scale, shift, output,
                  blocks.per_block(to_running, unzip(means, variances)).pass());
}

/// The gradients of `batch_norm_train`, given that of its result. `dy` broadcasts to `x`; `dgamma` and
/// `dbeta` are `(C)`.
///
/// Errors: those of `batch_norm_train`.
template <Input DY, Expression X, Input Gamma, Sink DX, Sink DGamma, Sink DBeta>
void batch_norm_train_backward(const DY& dy, const X& x, const Gamma& gamma, DX&& dx, DGamma&& dgamma,
                               DBeta&& dbeta, const BatchNormTrainOptions& options = {}) {
  const auto find_axes = [](detail::Call& call, const detail::Channels& channels) {
    return detail::batch_axes(call, channels);
  };
  detail::normalize_channels_backward("batch_norm_train_backward", find_axes, dy, x, gamma, dx, dgamma, dbeta,
                                      options);
}

}  // namespace lanewise::inline LANEWISE_ISA
