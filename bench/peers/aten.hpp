#pragma once

// What the files of PyTorch's side share.

#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>

#include <array>
#include <memory>
#include <tuple>

#include "harness/library.hpp"

namespace bench::aten {

using at::Tensor;

inline Tensor tensor(const Array& array) {
  // Autograd's bookkeeping stays off for the rest of the run.
  static const c10::InferenceMode no_autograd;
  constexpr std::array types{at::kFloat, at::kDouble, at::kHalf, at::kBFloat16, at::kLong,
                             at::kInt,   at::kChar,   at::kByte, at::kBool};
  return at::from_blob(array.data, array.shape, array.strides,
                       types.at(static_cast<std::size_t>(array.type)));
}

/// A problem's operands as tensors.
struct Operands {
  explicit Operands(const Problem& problem) : axes(problem.axes), number(problem.number) {
    for (const Array& array : problem.in) in.push_back(tensor(array));
    for (const Array& array : problem.out) out.push_back(tensor(array));
  }

  std::vector<Tensor> in;
  std::vector<Tensor> out;
  Shape axes;
  Index number;
};

inline std::tuple<Tensor> as_tuple(const Tensor& result) { return {result}; }

template <class... Tensors>
std::tuple<Tensors...> as_tuple(const std::tuple<Tensors...>& results) {
  return results;
}

/// A way from a function of the operands. The function either writes the outputs, or returns a tensor or a
/// tuple of them in a layout of PyTorch's choice.
template <class Function>
Way way(const Problem& problem, Function function) {
  const auto operands = std::make_shared<Operands>(problem);
  using Results = decltype(function(*operands));
  if constexpr (std::is_void_v<Results>) {
    return {[=] { function(*operands); }};
  } else {
    const auto results = std::make_shared<Results>();
    const auto run = [=] {
      *results = Results();  // Freed first, so that the call gets the same, cached, memory again.
      *results = function(*operands);
    };
    const auto finish = [=] {
      auto output = operands->out.begin();
      const auto store = [&](const Tensor& result) {
        output->copy_(result.reshape(output->sizes()));
        ++output;
      };
      std::apply([&](const auto&... each) { (store(each), ...); }, as_tuple(*results));
    };
    return {run, finish, std::tuple_size_v<decltype(as_tuple(*results))>};
  }
}

/// An operation with one way for each function.
template <class... Functions>
Offer offer(const char* operation, Functions... functions) {
  return {operation, [=](const Problem& problem) { return Ways{way(problem, functions)...}; }};
}

}  // namespace bench::aten
