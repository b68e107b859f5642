#pragma once

// Sums, products and counts. ops/reduction.hpp describes the two forms of each, and their errors.

#include <lanewise/accum/product.hpp>
#include <lanewise/accum/totals.hpp>
#include <lanewise/expr/functions.hpp>
#include <lanewise/ops/copy.hpp>
#include <lanewise/ops/reduction.hpp>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

template <class Node>
using SumType =
    std::conditional_t<IntegerValued<Node>,
                       std::conditional_t<needs_unsigned<typename Node::Value>, std::uint64_t, std::int64_t>,
                       RealType<Node>>;

template <class Source, class Target>
void add_up(auto& reducing, const Source& source, Index divisor, const Target& target) {
  using A = RealType<Source, Target>;
  reducing.template run<CompensatedSum<A>>(
      source,
      [count = static_cast<A>(divisor)](const CompensatedSum<A>& state) { return state.result(count); },
      target);
}

template <class Context, class Source, class Target>
void multiply_up(Reducing<Context>& reducing, const Source& source, const Target& target) {
  using A = RealType<Source, Target>;
  const auto finish = [](const auto& state) { return state.result(); };
  if constexpr (std::same_as<A, float> && std::same_as<Context, Call>) {
    // The errors of so many factors add up to more than the digits of two floats can hide.
    if (reducing.count > 1 << 22) {
      const auto blocks =
          reduce<Product<double>>(reducing.call, reducing.axes, Widened<Source>{source}, finish);
      return blocks.run({}, mapping<A>(reducing.call, blocks.statistics.field(0), target).pass());
    }
  }
  reducing.template run<Product<A>>(source, finish, target);
}

void average(const char* operation, const auto& x, auto& out, const ReduceOptions& options) {
  with_reducing(operation, shape_of(operation, x), options, [&](auto reducing) {
    reducing.require_elements();
    const auto input = bind_numbers(reducing.call, x);
    add_up(reducing, input, reducing.count, reducing.output("out", out));
  });
}

}  // namespace detail

/// What `sum` returns: a 64-bit integer for integers, else the real result.
template <class X>
using SumResult = detail::SumType<detail::NodeOf<const X&>>;

/// The sum, compensated for reals and exact in 64 bits for integers. Over no elements it is 0.
template <Expression X, Sink Out>
void sum(const X& x, Out&& out, const ReduceOptions& options = {}) {
  using namespace detail;
  with_reducing("sum", shape_of("sum", x), options, [&](auto reducing) {
    const auto input = bind_numbers(reducing.call, x);
    const auto output = reducing.output("out", out);
    if constexpr (Integral<SumResult<X>>) {
      using State = Totals<SumResult<X>, 1>;
      reducing.template run<State>(input, [](const State& state) { return state.sums[0]; }, output);
    } else {
      add_up(reducing, input, 1, output);
    }
  });
}

template <Expression X>
SumResult<X> sum(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<SumResult<X>>([&](auto& out) { lanewise::sum(x, out, options); });
}

/// The compensated sum divided by the count. Over no elements it is an error.
template <Expression X, Sink Out>
void mean(const X& x, Out&& out, const ReduceOptions& options = {}) {
  detail::average("mean", x, out, options);
}

template <Expression X>
RealResult<X> mean(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<RealResult<X>>([&](auto& out) { lanewise::mean(x, out, options); });
}

/// The mean of `(N, H, W, C)` over `H` and `W`.
template <Expression X, Sink Out>
void mean_spatial(const X& x, Out&& out, const Options& options = {}) {
  const Dims& shape = detail::shape_of("mean_spatial", x);
  detail::require(shape.size() == 4, "mean_spatial", "x has shape ", shape, ", not (N, H, W, C)");
  detail::average("mean_spatial", x, out, {.axes = {1, 2}, .on = options.on});
}

/// The compensated sum of magnitudes.
template <Expression X, Sink Out>
void asum(const X& x, Out&& out, const ReduceOptions& options = {}) {
  using namespace detail;
  with_reducing("asum", shape_of("asum", x), options, [&](auto reducing) {
    const auto input = bind_numbers(reducing.call, x);
    add_up(reducing, formula(Abs{}, input), 1, reducing.output("out", out));
  });
}

template <Expression X>
RealResult<X> asum(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<RealResult<X>>([&](auto& out) { lanewise::asum(x, out, options); });
}

/// The compensated sum of the exact products `a * b`, where `a` and `b` broadcast together.
template <Expression Left, Expression Right, Sink Out>
void dot(const Left& a, const Right& b, Out&& out, const ReduceOptions& options = {}) {
  using namespace detail;
  with_reducing("dot", broadcast_shapes("dot", shape_of("dot", a), shape_of("dot", b)), options,
                [&](auto reducing) {
                  const auto left = bind_numbers(reducing.call, a);
                  const auto right = bind_numbers(reducing.call, b);
                  add_up(reducing, zip(left, right), 1, reducing.output("out", out));
                });
}

template <Expression Left, Expression Right>
RealResult<Left, Right> dot(const Left& a, const Right& b, const ReduceOptions& options = {}) {
  return detail::returned<RealResult<Left, Right>>([&](auto& out) { lanewise::dot(a, b, out, options); });
}

/// The product, which overflows or underflows only if the result does. Over no elements it is 1.
template <Expression X, Sink Out>
void prod(const X& x, Out&& out, const ReduceOptions& options = {}) {
  using namespace detail;
  with_reducing("prod", shape_of("prod", x), options, [&](auto reducing) {
    const auto input = bind_numbers(reducing.call, x);
    multiply_up(reducing, input, reducing.output("out", out));
  });
}

template <Expression X>
RealResult<X> prod(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<RealResult<X>>([&](auto& out) { lanewise::prod(x, out, options); });
}

/// How many elements are infinite or NaN.
template <Expression X, Sink Out>
void count_nonfinite(const X& x, Out&& out, const ReduceOptions& options = {}) {
  using namespace detail;
  using A = RealResult<X>;
  const auto is_nonfinite = [](Batch<A> value) { return ~(xsimd::abs(value) < infinity<A>); };
  with_reducing("count_nonfinite", shape_of("count_nonfinite", x), options, [&](auto reducing) {
    const auto input = bind_numbers(reducing.call, x);
    reducing.template run_to_integer<Tally<A>>(
        formula(is_nonfinite, input), [](const Tally<A>& state) { return state.parts; }, 1,
        reducing.output("out", out));
  });
}

template <Expression X>
Index count_nonfinite(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<Index>([&](auto& out) { lanewise::count_nonfinite(x, out, options); });
}

}  // namespace lanewise::inline LANEWISE_ISA
