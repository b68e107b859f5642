#pragma once

// What the files of lanewise's side share. They are small, so that a change to one kernel is quick to time.

#include <lanewise/lanewise.hpp>

#include <type_traits>

#include "harness/library.hpp"

namespace lw = lanewise;

namespace bench::kernels {

using lw::bfloat16;
using lw::float16;

template <class T>
constexpr Type type_of = std::is_same_v<T, float>     ? Type::f32
                         : std::is_same_v<T, double>  ? Type::f64
                         : std::is_same_v<T, float16> ? Type::f16
                                                      : Type::bf16;

template <class T>
lw::View<T> view_of(const Array& array) {
  return lw::view(array.as<T>(), array.shape, array.strides);
}

/// A problem's operands as views of `T`, made before the timed call.
template <class T>
struct Operands {
  explicit Operands(const Problem& problem)
      : axes(problem.axes), number(problem.number), all_axes(problem.reduces_all()) {
    for (const Array& array : problem.in) in.push_back(view_of<const T>(array));
    for (const Array& array : problem.out) out.push_back(view_of<T>(array));
  }

  std::vector<lw::View<const T>> in;
  std::vector<lw::View<T>> out;
  lw::Dims axes;
  Index number;
  bool all_axes;
};

/// For the operands that hold something else than `T`: indices, masks and quantized values.
template <class Real, class T>
auto as(const lw::View<T>& view) {
  using Target = std::conditional_t<std::is_const_v<T>, const Real, Real>;
  return lw::view(reinterpret_cast<Target*>(view.data()), view.shape(), view.strides());
}

template <class... Types>
Offer offer_types(const char* operation, auto make_way) {
  const auto prepare = [=](const Problem& problem) {
    Ways ways;
    ((problem.spec.type == type_of<Types> ? ways.push_back(make_way(Operands<Types>(problem))) : void()),
     ...);
    return ways;
  };
  return {operation, prepare, {type_of<Types>...}};
}

/// An operation from a function that turns its operands into a way. It is compiled for `float` and `Others`,
/// the types that the case lists use, or for all four under LANEWISE_BENCH_ALL_TYPES.
template <class... Others>
Offer offer_way(const char* operation, auto make_way) {
#ifdef LANEWISE_BENCH_ALL_TYPES
  return offer_types<float, double, float16, bfloat16>(operation, make_way);
#else
  return offer_types<float, Others...>(operation, make_way);
#endif
}

/// The same from the call to time.
template <class... Others>
Offer offer(const char* operation, auto call) {
  return offer_way<Others...>(operation, [=](const auto& operands) { return Way{[=] { call(operands); }}; });
}

/// Stores the result of an operation that returns a scalar.
template <class T>
void store(auto scalar, const lw::View<T>& out) {
  *out.data() = static_cast<T>(scalar);
}

}  // namespace bench::kernels

/// The call of a reduction, in the form that returns a scalar where it covers all axes. A macro, since the
/// name of an overloaded function cannot be passed.
#define BENCH_REDUCTION(function, output)          \
  [](auto& o) {                                    \
    if (o.all_axes)                                \
      store(function(o.in[0]), output);            \
    else                                           \
      function(o.in[0], output, {.axes = o.axes}); \
  }
