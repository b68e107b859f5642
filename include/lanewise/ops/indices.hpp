#pragma once

#include <lanewise/ops/copy.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Calls `visit(i, value)` for each of some indices or labels in row-major order, with a 64-bit value.
template <Expression Indices, class Visit>
void for_each_index(const char* operation, const Indices& indices, const Executor& on, const Visit& visit) {
  using Value = typename NodeOf<const Indices&>::Value;
  static_assert(Integral<Value>, "lanewise: indices and labels must be integers");
  using Wide = std::conditional_t<needs_unsigned<Value>, std::uint64_t, Index>;
  const Dims& shape = shape_of(operation, indices);
  const Index count = shape.product();
  const auto visit_all = [&](const auto* values) {
    for (Index i = 0; i < count; ++i) visit(i, static_cast<Wide>(values[i]));
  };
  if constexpr (Viewable<Indices>) {
    if (indices.is_contiguous()) return visit_all(indices.data());
  }
  const Scratch<Value> values(count);
  View<Value> dense(values.data(), shape);
  evaluate(operation, indices, dense, on);
  visit_all(values.data());
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
