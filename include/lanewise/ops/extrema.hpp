#pragma once

// The least and greatest elements, exact for integers, where NaN wins; and the smooth maximum.
// ops/reduction.hpp describes the two forms of each, and their errors.

#include <lanewise/accum/exponentials.hpp>
#include <lanewise/accum/extremum.hpp>
#include <lanewise/ops/reduction.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// What `min` and `max` return: the type of integers, else the real result.
template <class X>
using ExtremumResult = std::conditional_t<detail::IntegerValued<detail::NodeOf<const X&>>,
                                          typename detail::NodeOf<const X&>::Value, RealResult<X>>;

namespace detail {

/// The extremum of no elements: the end of the range of `T`.
template <class A, class T, Seek Goal>
A empty_extremum() {
  if constexpr (Half<T>) {
    const auto largest = convert<A>(highest<BasicHalf<half_format<T>>>);
    return Goal == Seek::maximum ? -largest : largest;
  } else {
    return static_cast<A>(Goal == Seek::maximum ? lowest<T> : highest<T>);
  }
}

template <Seek Goal, class X>
void find_extremum(const char* operation, const X& x, auto& out, const ReduceOptions& options) {
  with_reducing(operation, shape_of(operation, x), options, [&](auto reducing) {
    const auto input = bind_numbers(reducing.call, x);
    const auto output = reducing.output("out", out);
    using Source = decltype(input);
    using Target = decltype(output);
    using A = std::conditional_t<IntegerValued<Source>, OwnType<Source>, RealType<Source, Target>>;
    using Range = std::conditional_t<Real<A> && Real<typename Target::Value>, typename Target::Value,
                                     ExtremumResult<X>>;
    const auto finish = [empty = reducing.count == 0,
                         of_none = empty_extremum<A, Range, Goal>()](const Extremum<A, Goal>& state) {
      return empty ? Batch<A>(of_none) : state.value;
    };
    reducing.template run<Extremum<A, Goal>>(input, finish, output);
  });
}

template <Seek Goal>
void locate_extremum(const char* operation, const auto& x, auto& out, const ReduceOptions& options) {
  with_reducing(operation, shape_of(operation, x), options, [&](auto reducing) {
    reducing.require_elements();
    const auto input = bind_numbers(reducing.call, x);
    using State = ExtremumAt<OwnType<decltype(input)>, Goal>;
    const auto output = reducing.output("out", out);
    using Taken = typename decltype(output)::Value;
    if constexpr (Integral<Taken>) {
      require(std::cmp_less_equal(reducing.count - 1, +highest<Taken>), operation,
              "the type of out cannot hold positions up to ", reducing.count - 1);
    }
    reducing.template run_to_integer<State>(
        input, [](const State& state) { return std::array{state.high, state.low}; }, State::unit, output);
  });
}

}  // namespace detail

/// The least element. Over no elements it is the largest finite value of the result's type.
template <Expression X, Sink Out>
void min(const X& x, Out&& out, const ReduceOptions& options = {}) {
  detail::find_extremum<detail::Seek::minimum>("min", x, out, options);
}

template <Expression X>
ExtremumResult<X> min(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<ExtremumResult<X>>([&](auto& out) { lanewise::min(x, out, options); });
}

/// The greatest element. Over no elements it is the lowest finite value of the result's type.
template <Expression X, Sink Out>
void max(const X& x, Out&& out, const ReduceOptions& options = {}) {
  detail::find_extremum<detail::Seek::maximum>("max", x, out, options);
}

template <Expression X>
ExtremumResult<X> max(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<ExtremumResult<X>>([&](auto& out) { lanewise::max(x, out, options); });
}

/// The position of the first least element, row-major over the reduced axes. Over no elements it is an
/// error.
template <Expression X, Sink Out>
void argmin(const X& x, Out&& out, const ReduceOptions& options = {}) {
  detail::locate_extremum<detail::Seek::minimum>("argmin", x, out, options);
}

template <Expression X>
Index argmin(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<Index>([&](auto& out) { lanewise::argmin(x, out, options); });
}

/// The position of the first greatest element, row-major over the reduced axes. Over no elements it is
/// an error.
template <Expression X, Sink Out>
void argmax(const X& x, Out&& out, const ReduceOptions& options = {}) {
  detail::locate_extremum<detail::Seek::maximum>("argmax", x, out, options);
}

template <Expression X>
Index argmax(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<Index>([&](auto& out) { lanewise::argmax(x, out, options); });
}

/// `log(sum(exp(x)))`, computed around the maximum so that it cannot overflow. Over no elements it is
/// an error.
template <Expression X, Sink Out>
void logsumexp(const X& x, Out&& out, const ReduceOptions& options = {}) {
  using namespace detail;
  with_reducing("logsumexp", shape_of("logsumexp", x), options, [&](auto reducing) {
    reducing.require_elements();
    const auto input = bind_numbers(reducing.call, x);
    const auto output = reducing.output("out", out);
    using State = Exponentials<RealType<decltype(input), decltype(output)>>;
    reducing.template run<State>(
        input, [](const State& state) { return state.shift + state.log_sum(); }, output);
  });
}

template <Expression X>
RealResult<X> logsumexp(const X& x, const ReduceOptions& options = {}) {
  return detail::returned<RealResult<X>>([&](auto& out) { lanewise::logsumexp(x, out, options); });
}

}  // namespace lanewise::inline LANEWISE_ISA
