#pragma once

#include <lanewise/core/view.hpp>
#include <lanewise/engine/overlap.hpp>
#include <lanewise/engine/plane.hpp>
#include <lanewise/engine/sort.hpp>

#include <utility>

namespace lanewise::inline LANEWISE_ISA {

struct SortOptions {
  bool descending = false;
  Executor on = {};
};

namespace detail {

inline void check_sort(const char* operation, const Footprint& first, const Footprint& second) {
  require(first.shape->size() == 1 && *first.shape == *second.shape, operation,
          "needs two views of rank 1 and equal length, not shapes ", *first.shape, " and ", *second.shape);
  require_distinct(operation, first, second);
}

/// Lets `body` change the elements of a view of rank 1 as adjacent ones, through a buffer if they are not.
template <class T, class Body>
void with_adjacent(const View<T>& x, const Body& body) {
  const Index count = x.shape()[0], stride = x.strides()[0];
  if (stride == 1 || count <= 1) return body(x.data());
  // An element of any size is a column of integers.
  constexpr Index size = sizeof(T), unit = lesser(size & -size, 8);
  const Scratch<T> buffer(count);
  const Plane home{reinterpret_cast<Address>(x.data()), unit, stride * size};
  const Plane adjacent{reinterpret_cast<Address>(buffer.data()), unit, size};
  copy_plane<Carrier<unit>>(adjacent, home, size / unit, count);
  body(buffer.data());
  copy_plane<Carrier<unit>>(home, adjacent, size / unit, count);
}

/// Makes `values(i)` what `values(sources[i])` was, by following each cycle. Spoils `sources`.
template <class T>
void permute_in_place(const View<T>& values, Index* sources) {
  for (Index start = 0; start < values.shape()[0]; ++start) {
    if (sources[start] == start) continue;
    T first = std::move(values(start));
    Index hole = start;
    for (; sources[hole] != start; hole = std::exchange(sources[hole], hole)) {
      values(hole) = std::move(values(sources[hole]));
    }
    values(hole) = std::move(first);
    sources[hole] = hole;
  }
}

template <class Key, class Value>
void sort_pairs(const View<Key>& keys, const View<Value>& values, bool descending, const Executor& on) {
  const Index count = keys.shape()[0];
  with_adjacent(keys, [&](Key* adjacent_keys) {
    if constexpr (std::is_trivially_copyable_v<Value> && std::is_copy_assignable_v<Value> &&
                  sizeof(Value) <= 32) {
      with_adjacent(values,
                    [&](Value* payload) { radix_sort(adjacent_keys, payload, count, on, descending); });
    } else {
      const Scratch<Index> sources(count);
      for (Index i = 0; i < count; ++i) sources[i] = i;
      radix_sort(adjacent_keys, sources.data(), count, on, descending);
      permute_in_place(values, sources.data());
    }
  });
}

}  // namespace detail

/// Sorts `keys` in place and moves each of `values` with its key. Equal keys keep their order in both
/// directions; -0 equals 0, and NaN is larger than any number. Both have shape `(N)`, and the values may be
/// of any movable type.
///
/// Errors: the shapes differ or are not of rank 1; the views share elements with themselves or each other.
template <WritableView Keys, WritableView Values>
  requires Element<ValueOf<Keys>>
void sort_by_key(Keys&& keys, Values&& values, const SortOptions& options = {}) {
  detail::check_sort("sort_by_key", detail::footprint(keys), detail::footprint(values));
  detail::sort_pairs(detail::as_view(keys), detail::as_view(values), options.descending, options.on);
}

}  // namespace lanewise::inline LANEWISE_ISA
