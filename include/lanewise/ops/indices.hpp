#pragma once

#include <lanewise/ops/copy.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The indices that make another thread worth waking.
inline constexpr Index index_grain = 8192;

/// Calls `scan(begin, end)` on parts of `count` indices, side by side. Each returns where it has stopped, or
/// `end`. The result is the first such stop, or `count`.
inline Index first_stop(const Executor& on, Index count, FunctionRef<Index(Index begin, Index end)> scan) {
  const int workers = workers_for(on, count, index_grain);
  if (workers == 1) return scan(0, count);
  const Scratch<Index> stops(workers);
  parallel_for(on, workers, workers, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i)
      stops[i] = scan(part_begin(count, workers, i), part_begin(count, workers, i + 1));
  });
  for (int i = 0; i < workers; ++i) {
    if (stops[i] < part_begin(count, workers, i + 1)) return stops[i];
  }
  return count;
}

/// An index or label in 64 bits.
template <Integral T>
LANEWISE_INLINE auto widen_index(T value) {
  return static_cast<std::conditional_t<needs_unsigned<T>, std::uint64_t, Index>>(value);
}

/// Calls `body(values, count)` with some indices or labels as an array in row-major order.
template <Expression Indices, class Body>
void with_indices(const char* operation, const Indices& indices, const Executor& on, const Body& body) {
  using Value = typename NodeOf<const Indices&>::Value;
  static_assert(Integral<Value>, "lanewise: indices and labels must be integers");
  if constexpr (Integral<Value>) {  // So that the message above is the only one.
    const Dims& shape = shape_of(operation, indices);
    const Index count = shape.product();
    if constexpr (Viewable<Indices>) {
      if (indices.is_contiguous()) return body(static_cast<const Value*>(indices.data()), count);
    }
    const Scratch<Value> values(count);
    View<Value> dense(values.data(), shape);
    evaluate(operation, indices, dense, on);
    body(static_cast<const Value*>(values.data()), count);
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
