#pragma once

// The bridge from the harness's run-time types to the library's compile-time ones.

#include <lanewise/lanewise.hpp>

#include "support/property.hpp"

namespace lw = lanewise;

namespace lanewise_test {

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, lw::float16>) return Type::f16;
  if constexpr (std::is_same_v<T, lw::bfloat16>) return Type::bf16;
  if constexpr (std::is_same_v<T, float>) return Type::f32;
  if constexpr (std::is_same_v<T, double>) return Type::f64;
  if constexpr (std::is_same_v<T, std::int8_t>) return Type::i8;
  if constexpr (std::is_same_v<T, std::uint8_t>) return Type::u8;
  if constexpr (std::is_same_v<T, std::int16_t>) return Type::i16;
  if constexpr (std::is_same_v<T, std::int32_t>) return Type::i32;
  if constexpr (std::is_same_v<T, std::int64_t>) return Type::i64;
  if constexpr (std::is_same_v<T, bool>) return Type::boolean;
}

template <class T>
lw::View<T> view_of(const Array& array) {
  if (array.type() != type_of<std::remove_const_t<T>>()) throw std::logic_error("an array has another type");
  return lw::view(static_cast<T*>(array.data()), array.shape(), array.strides());
}

/// An array together with views of it, for tests that call the library directly.
template <class T>
struct Buffer : Array {
  lw::View<const T> in = view_of<const T>(*this);
  lw::View<T> out = view_of<T>(*this);

  explicit Buffer(const Values& values, Layout layout = Layout::row_major)
      : Array(type_of<T>(), values, layout) {}
  Buffer(const Shape& shape, Real value) : Buffer(broadcast_to(value, shape)) {}
};

inline lw::Executor executor_of(const Execution& execution) {
  return execution.on_host_pool ? lw::Executor(execution.threads, host_parallel_for)
                                : lw::threads(execution.threads);
}

/// A call's operands as views of `Input`, `Parameter`, `Output` and `Integer` elements.
template <class Input, class Parameter = Input, class Output = Input, class Integer = std::int64_t>
struct With {
  static constexpr Types types{type_of<Input>(), type_of<Parameter>(), type_of<Output>(), type_of<Integer>()};

  const Call& call;
  lw::Executor on = executor_of(call.execution);

  auto input(std::string_view name) const { return view_of<const Input>(call[name]); }
  auto parameter(std::string_view name) const { return view_of<const Parameter>(call[name]); }
  auto indices(std::string_view name) const { return view_of<const Integer>(call[name]); }
  auto mask(std::string_view name) const { return view_of<const bool>(call[name]); }
  auto output(std::string_view name) const { return view_of<Output>(call[name]); }
  auto parameter_output(std::string_view name) const { return view_of<Parameter>(call[name]); }
  auto index_output(std::string_view name) const { return view_of<Integer>(call[name]); }
  void returned(std::string_view name, double value) const { *view_of<double>(call[name]).data() = value; }
};

using Float = With<float>;
using Double = With<double>;
using Half = With<lw::float16, lw::float16, lw::float16, std::int32_t>;
using Brain = With<lw::bfloat16>;
using Mixed = With<lw::float16, float, lw::bfloat16, std::int32_t>;

/// How to call one operation: `Invoke` takes a `With` and a `Problem`.
template <class Invoke>
struct Binding {
  std::string_view operation;

  constexpr Binding(std::string_view name, Invoke) : operation(name) {}
};

/// Compiles an operation for each of the type combinations.
template <class... Combinations, class Invoke>
Kernels compile(const Binding<Invoke>& binding) {
  return {Kernel{&find_operation(binding.operation), Combinations::types,
                 [](const Call& call) { Invoke{}(Combinations{call}, call.problem); }}...};
}

}  // namespace lanewise_test
