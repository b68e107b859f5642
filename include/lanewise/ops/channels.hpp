#pragma once

// What the norms with parameters per channel share.

#include <lanewise/ops/normalize_backward.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The channel axis of a call, and the binding of arguments that have one value per channel.
class Channels {
 public:
  Channels(Call& call, Index channel_axis)
      : axis(find_axis(call, channel_axis)), count(call.shape[axis]), call_(call) {}

  template <Input T>
  auto input(const char* name, const T& values) const {
    const Dims& shape = shape_of(call_.operation, values);
    if (!shape.empty()) check(name, shape);
    return bind_numbers(call_, values, 1u << axis);
  }

  template <Sink S>
  auto output(const char* name, S& sink) const {
    if (const Dims* shape = sink_shape(sink)) check(name, *shape);
    return bind_output(Binder{call_, 1u << axis}, sink);
  }

  void check(const char* name, const Dims& shape) const {
    require(shape.size() == 1 && shape[0] == count, call_.operation, name, " has shape ", shape,
            ", but there are ", count, " channels");
  }

  const int axis;
  const Index count;

 private:
  static int find_axis(const Call& call, Index channel_axis) {
    require(call.rank >= 2, call.operation, "x has shape ", call.shape, ", but its rank must be 2 or more");
    return normalize_axis(call.operation, channel_axis, call.rank);
  }

  Call& call_;
};

/// `find_axes(call, channels)` gives the axes of a block, and may split the channel axis for that.
void normalize_channels_backward(const char* operation, const auto& find_axes, const auto& dy, const auto& x,
                                 const auto& gamma, auto& dx, auto& dgamma, auto& dbeta,
                                 const auto& options) {
  const Dims& shape = shape_of(operation, x);
  Call call(operation, shape, options.on);
  const Channels channels(call, options.channel_axis);
  const auto input = bind_numbers(call, x);
  const auto incoming = bind_numbers(call, dy);
  const auto scale = channels.input("gamma", gamma);
  const auto of_input = bind_result(call, "dx", dx);
  const auto of_scale = channels.output("dgamma", dgamma);
  const auto of_shift = channels.output("dbeta", dbeta);
  const AxisSet axes = find_axes(call, channels);
  const AxisSet within_group = call.rank > shape.size() ? 2u << channels.axis : 0;
  normalize_backward<ToUnitVariance, true>(call, axes, axes & ~within_group, options.eps, incoming, input,
                                           scale, of_input, of_scale, of_shift);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
