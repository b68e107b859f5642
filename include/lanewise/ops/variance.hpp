#pragma once

// Reductions of squares. ops/reduction.hpp describes the two forms of each, and their errors.

#include <lanewise/accum/squares.hpp>
#include <lanewise/ops/reduction.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// What to take off the count in a variance: an integer of any type, or a real.
struct Correction {
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Correction(T given) : value(static_cast<double>(given)) {}
  constexpr operator double() const { return value; }

  double value;
};

struct VarianceOptions {
  Axes axes = {};             ///< All of them, if left out.
  Correction correction = 0;  ///< The squares are divided by `count - correction`.
  Executor on = {};
};

namespace detail {

inline double variance_divisor(const char* operation, Index count, double correction) {
  require(correction >= 0, operation, "correction ", correction, " must not be negative");
  require(static_cast<double>(count) > correction, operation, count,
          " elements are too few for a correction of ", correction);
  return static_cast<double>(count) - correction;
}

template <bool Root>
void measure_spread(const char* operation, const auto& x, auto& out, const VarianceOptions& options) {
  with_reducing(operation, shape_of(operation, x), options, [&](auto reducing) {
    reducing.require_elements();
    const auto input = bind_numbers(reducing.call, x);
    const auto output = reducing.output("out", out);
    using A = RealType<decltype(input), decltype(output)>;
    const auto finish = [divisor = static_cast<A>(variance_divisor(
                             operation, reducing.count, options.correction))](const Deviations<A>& state) {
      return Root ? square_root(quotient<A>(state.squares, divisor)) * inverse_power(state.scale)
                  : state.variance(divisor);
    };
    reducing.template run<Deviations<A>>(input, finish, output);
  });
}

}  // namespace detail

/// The variance, `sum((x - mean)^2) / (count - correction)`. It is an error if that divisor is not
/// positive.
template <Expression X, Sink Out>
void var(const X& x, Out&& out, const VarianceOptions& options = {}) {
  detail::measure_spread<false>("var", x, out, options);
}

template <Expression X>
RealResult<X> var(const X& x, const VarianceOptions& options = {}) {
  return detail::returned<RealResult<X>>([&](auto& out) { lanewise::var(x, out, options); });
}

/// The square root of `var`, also where that would overflow.
template <Expression X, Sink Out>
void stddev(const X& x, Out&& out, const VarianceOptions& options = {}) {
  detail::measure_spread<true>("stddev", x, out, options);
}

template <Expression X>
RealResult<X> stddev(const X& x, const VarianceOptions& options = {}) {
  return detail::returned<RealResult<X>>([&](auto& out) { lanewise::stddev(x, out, options); });
}

/// The mean and `var` in one pass.
template <Expression X, Sink Mean, Sink Var>
void mean_var(const X& x, Mean&& means, Var&& variances, const VarianceOptions& options = {}) {
  using namespace detail;
  with_reducing("mean_var", shape_of("mean_var", x), options, [&](auto reducing) {
    reducing.require_elements();
    const auto input = bind_numbers(reducing.call, x);
    const auto first = reducing.output("mean", means);
    const auto second = reducing.output("var", variances);
    using A = RealType<decltype(input), decltype(first), decltype(second)>;
    const auto finish = [divisor = static_cast<A>(variance_divisor(
                             "mean_var", reducing.count, options.correction))](const Deviations<A>& state) {
      return Batches<A, 2>{state.unscaled_mean(), state.variance(divisor)};
    };
    reduce<Deviations<A>>(reducing.call, reducing.axes, input, finish).store(unzip(first, second));
  });
}

/// The Euclidean norm, which overflows or underflows only if the result does. Over no elements it is 0.
template <Expression X, Sink Out>
void nrm2(const X& x, Out&& out, const ReduceOptions& options = {}) {
  using namespace detail;
  with_reducing("nrm2", shape_of("nrm2", x), options, [&](auto reducing) {
    const auto input = bind_numbers(reducing.call, x);
    const auto output = reducing.output("out", out);
    using State = Squares<RealType<decltype(input), decltype(output)>>;
    reducing.template run<State>(
        input, [](const State& state) { return square_root(state.squares) * inverse_power(state.scale); },
        output);
  });
}

template <Expression X>
RealResult<X> nrm2(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<RealResult<X>>([&](auto& out) { lanewise::nrm2(x, out, options); });
}

}  // namespace lanewise::inline LANEWISE_ISA
