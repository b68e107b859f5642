#pragma once

#include <lanewise/engine/binder.hpp>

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

}  // namespace lanewise::inline LANEWISE_ISA::detail
