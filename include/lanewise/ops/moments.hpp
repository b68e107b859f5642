#pragma once

#include <lanewise/ops/variance.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// The count, mean and variance of some values, in a form that can be merged with those of others. It
/// is trivially copyable, so it can be sent as bytes. The default state, of no values, changes nothing
/// in a merge.
struct Moments {
  Index count = 0;
  double mean = 0;
  double mean_error = 0;  ///< What the rounding of `mean` lost.
  double mean_square_deviation = 0;

  /// `sum((x - mean)^2) / (count - correction)`. It is an error if that divisor is not positive.
  double variance(Correction correction = 0) const {
    return mean_square_deviation *
           (static_cast<double>(count) / detail::variance_divisor("variance", count, correction));
  }

  /// Takes in the values of `other`, by Chan's formula.
  Moments& merge(const Moments& other) {
    if (other.count > count) return *this = Moments(other).merge(*this);
    if (other.count == 0) return *this;
    using Lanes = detail::Batch<double>;
    const auto total = static_cast<double>(count + other.count);
    const double mine = static_cast<double>(count) / total, theirs = static_cast<double>(other.count) / total;
    const double distance = (other.mean - mean) + (other.mean_error - mean_error);
    const auto moved = detail::two_sum(Lanes(mean), Lanes(mean_error + distance * theirs));
    const double spread = mean_square_deviation * mine + other.mean_square_deviation * theirs +
                          (distance * mine) * (distance * theirs);
    return *this = {count + other.count, moved.value.first(), moved.error.first(), spread};
  }
};

/// The `Moments` of each block of `x` over `axes`, in row-major order of the other axes.
///
/// Errors: an axis out of range or repeated; `out` has not one state for each block.
template <Expression X>
void moments(const X& x, std::span<Moments> out, const ReduceOptions& options = {}) {
  using namespace detail;
  const Dims& given = shape_of("moments", x);
  Call call("moments", given, options.on);
  const Reducing<Call> reducing{call, axis_mask("moments", options.axes, call.rank)};
  const AxisSet kept = call.all_axes() & ~reducing.axes;
  require(std::cmp_equal(out.size(), call.size(kept)), call.operation, "out has ", out.size(),
          " states, but shape ", call.shape, " has ", call.size(kept), " blocks");
  const auto input = bind_numbers(call, x);
  if (reducing.count == 0 || out.empty()) {
    for (Moments& state : out) state = {};
    return;
  }

  Dims shape;
  for (const int axis : Members{kept}) shape.push_back(call.shape[axis]);
  Dims strides = row_major_strides(shape);
  for (Index& stride : strides) stride *= Index{sizeof(Moments) / sizeof(double)};
  View<double> means(&out[0].mean, shape, strides), errors(&out[0].mean_error, shape, strides),
      spreads(&out[0].mean_square_deviation, shape, strides);
  const Binder binder{call, kept};
  const auto target =
      unzip(bind_output(binder, means), bind_output(binder, errors), bind_output(binder, spreads));

  using A = RealResult<X>;
  const auto finish = [](const Deviations<A>& state) {
    return Batches<A, 4>{state.scale, state.mean, state.mean_error, state.squares};
  };
  const auto widen = [count = static_cast<double>(reducing.count)](auto scale, auto high, auto low,
                                                                   auto squares) {
    const auto [value, error] = two_sum(high / scale, low / scale);
    return Batches<double, 3>{value, error, opaque(opaque(squares / count) / scale) / scale};
  };
  const auto blocks = reduce<Deviations<A>>(call, reducing.axes, input, finish);
  const auto& parts = blocks.statistics;
  blocks.run({},
             mapping<double>(
                 call, formula(widen, parts.field(0), parts.field(1), parts.field(2), parts.field(3)), target)
                 .pass());
  for (Moments& state : out) state.count = reducing.count;
}

}  // namespace lanewise::inline LANEWISE_ISA
