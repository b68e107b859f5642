#pragma once

// The sink that stores fixed-point numbers.

#include <lanewise/expr/sinks.hpp>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

/// `1 / scale` if that is a `float` whose product gives what the division would, else 0.
LANEWISE_INLINE float exact_inverse(double scale) {
  const bool is_power_of_two = bit_cast<std::uint64_t>(scale) << 12 == 0;
  return is_power_of_two && scale > 0x1p-126 && scale < 0x1p126 ? static_cast<float>(1 / scale) : 0;
}

/// `ZeroPointFits` if it is known to be a value of `T`.
template <class T, bool ZeroPointFits>
struct ToFixedPoint {
  float inverse = 0;
  bool has_inverse = inverse != 0;

  template <class A>
  LANEWISE_INLINE auto operator()(Batch<A> x, const Batches<A, 2>& parameters, auto) const {
    const auto& [scale, zero_point] = parameters;
    const auto steps = has_inverse ? opaque(opaque(x) * A{inverse}) : quotient<A>(x, scale);
    if constexpr (ZeroPointFits && std::is_same_v<A, float>) {
      // Saturating before the zero point is added lets one conversion do the rounding, and take care of NaN.
      const auto held = smaller(A{highest<T>} - zero_point, larger(A{lowest<T>} - zero_point, steps));
      return LowBits{xsimd::nearbyint_as_int(held) + xsimd::to_int(zero_point)};
    } else {
      // The store that follows saturates.
      return select(isnan(steps), Batch<A>(0), round_small(bounded<A>(steps, -(1 << 20), 1 << 20))) +
             zero_point;
    }
  }
};

template <class T, class Scale, class ZeroPoint>
struct Quantize : SinkBase {
  View<T> target;
  Scale scale;
  ZeroPoint zero_point;

  const Dims* shape() const { return &target.shape(); }
  auto bind(auto binder) const {
    // A reduction's call has more axes than its result, so binding alone would accept parameters on those.
    const char* operation = binder.call.operation;
    const Dims given =
        broadcast_shapes(operation, shape_of(operation, scale), shape_of(operation, zero_point));
    require(given.empty() || broadcast_shapes(operation, given, target.shape()) == target.shape(), operation,
            "the scale and zero point have shape ", given, ", which does not broadcast to ", target.shape());
    const auto parameters = zip(bind_input(binder, scale), bind_input(binder, zero_point));
    constexpr bool fits = is_constant<ZeroPoint> || HoldsAll<T, typename ZeroPoint::Value>;
    ToFixedPoint<T, fits> function;
    if constexpr (is_constant<Scale>) function = {exact_inverse(convert<double>(scale.value))};
    return transformed(function, parameters, bind_output(binder, target));
  }
};

}  // namespace detail

/// Stores `round(x / scale) + zero_point`, with ties to even, saturated to the 8 or 16 bits of
/// `target`. NaN gives the zero point. Both parameters may be tensors that broadcast to `target`.
///
/// Errors: a scalar `scale` that is not positive and finite, or a scalar `zero_point` that `target`
/// cannot hold.
template <Viewable Target, Input Scale, Input ZeroPoint>
auto quantize(Target&& target, Scale&& scale, ZeroPoint&& zero_point) {
  using namespace detail;
  using T = ValueOf<Target>;
  static_assert(Integral<T> && sizeof(T) <= 2, "lanewise: quantize writes integers of 8 or 16 bits");
  if constexpr (Scalar<Scale>) {
    const auto value = convert<double>(scale);
    require(value > 0 && value < infinity<double>, "quantize", "scale ", value,
            " is not positive and finite");
  }
  if constexpr (Scalar<ZeroPoint>) {
    const auto value = convert<double>(zero_point);
    require(value == convert_value<T>(value), "quantize", "zero point ", value, " is not an integer from ",
            Index{lowest<T>}, " to ", Index{highest<T>});
  }
  return Quantize<T, NodeOf<Scale>, NodeOf<ZeroPoint>>{{},
                                                       to_sink(std::forward<Target>(target)),
                                                       to_node(std::forward<Scale>(scale)),
                                                       to_node(std::forward<ZeroPoint>(zero_point))};
}

}  // namespace lanewise::inline LANEWISE_ISA
