#pragma once

// Strided copies, which give kernels contiguous rows whatever the layout. They are out of line and
// shared by all kernels.

#include <lanewise/engine/bits.hpp>
#include <lanewise/engine/transpose.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

using PlaneCopy = void (*)(Plane target, Plane source, Index rows, Index columns);

/// Fills each row of a dense target with one value, and writes up to a batch beyond the last.
template <class T>
LANEWISE_INLINE void repeat_along_rows(Plane target, Plane source, Index rows, Index columns) {
  using A = CarrierLane<T>;
  for (Index row = 0; row < rows; ++row) {
    const Batch<A> value(read_carried(source.at<T>(row, 0)));
    for (Index column = 0; column < columns; column += lanes<A>)
      store_carried(target.at<T>(row, 0) + column, value, Whole{});
  }
}

/// Copies contiguous rows that are shorter than a batch.
template <class T>
LANEWISE_INLINE void copy_partial_rows(Plane target, Plane source, Index rows, int columns) {
  for (Index row = 0; row < rows; ++row) {
    prefetch(source.address_of(row + 32, 0));  // Processors do not for masked loads.
    store_carried(target.at<T>(row, 0), load<CarrierLane<T>>(source.at<T>(row, 0), columns), columns);
  }
}

/// Copies contiguous rows of a batch or more. The last batch of each may overlap the one before.
template <class T>
LANEWISE_INLINE void copy_whole_rows(Plane target, Plane source, Index rows, Index columns) {
  using A = CarrierLane<T>;
  for (Index row = 0; row < rows; ++row) {
    const auto copy = [to = target.at<T>(row, 0), from = source.at<T>(row, 0)](Index column) LANEWISE_LAMBDA {
      store_carried(to + column, load<A>(from + column, Whole{}), Whole{});
    };
    for (Index column = 0; column < columns - lanes<A>; column += lanes<A>) copy(column);
    copy(columns - lanes<A>);
  }
}

/// Gathers whole batches of every second element into a contiguous row. Returns how many elements that makes.
template <class T>
LANEWISE_INLINE Index copy_alternate(T* target, const T* source, Index count) {
  using A = CarrierLane<T>;
  Index i = 0;
  for (; i + lanes<A> <= count; i += lanes<A>) {
    const Address ahead = reinterpret_cast<Address>(source + 2 * i) + 4096;
    prefetch(ahead);  // Processors do not prefetch for masked loads.
    prefetch(ahead + batch_bytes);
    store_carried(target + i, load_alternate<A>(source + 2 * i), Whole{});
  }
  return i;
}

/// Serves any strides.
template <class T>
LANEWISE_KERNEL LANEWISE_NOINLINE void copy_elements(Plane target, Plane source, Index rows, Index columns) {
  constexpr Index size = sizeof(T);
  if (columns < rows && columns < 8) {  // The longer loop goes inside.
    std::swap(rows, columns);
    target = target.transposed(), source = source.transposed();
  }
  for (Index row = 0; row < rows; ++row) {
    Index column = 0;
    if constexpr (loads_alternate<T>) {
      if (target.column_stride == size && source.column_stride == 2 * size)
        column = copy_alternate(target.at<T>(row, 0), source.at<const T>(row, 0), columns);
    }
    Plane to = target.from(row, column), from = source.from(row, column);
    const auto copy = [&](Index i) { copy_bytes(to.address_of(0, i), from.address_of(0, i), size); };
    for (; column + 4 <= columns; column += 4) {
      copy(0), copy(1), copy(2), copy(3);
      to.address = opaque(to.address_of(0, 4)), from.address = opaque(from.address_of(0, 4));
    }
    for (Index i = 0; i < columns - column; ++i) copy(i);
  }
}

/// From contiguous columns to contiguous rows.
template <class T>
LANEWISE_INLINE void transpose_plane(Plane target, Plane source, Index rows, Index columns) {
  using A = CarrierLane<T>;
  constexpr Index size = sizeof(T);
  if constexpr (is_wide_unit<A>) {
    const bool to_dense = columns < rows;
    const Index narrow = lesser(rows, columns), length = greater(rows, columns);
    const bool is_dense = (to_dense ? target.row_stride : source.column_stride) == narrow * size;
    if (is_dense && narrow > 1 && narrow <= lanes<A> / 2 && length >= 2 * lanes<A>) {
      const Index done = weave<T, lanes<A> / 2>(target, source, static_cast<int>(narrow), length, to_dense);
      const Index row = to_dense ? done : 0, column = to_dense ? 0 : done;
      target = target.from(row, column), source = source.from(row, column), rows -= row, columns -= column;
    }
  }
  if (fills_squares<A>(rows, columns)) return transpose_squares<T>(target, source, rows, columns);
  copy_elements<T>(target, source, rows, columns);
}

/// Copies a matrix. If the source repeats along rows and the target is dense, it must have a batch to
/// spare.
template <class T>
void copy_plane(Plane target, Plane source, Index rows, Index columns) {
  constexpr Index size = sizeof(T);
  if (target.column_stride != size) return copy_elements<T>(target, source, rows, columns);
  if (source.column_stride == 0 && target.row_stride == columns * size)
    return repeat_along_rows<T>(target, source, rows, columns);
  if (source.column_stride == size && columns < lanes<CarrierLane<T>>)
    return copy_partial_rows<T>(target, source, rows, static_cast<int>(columns));
  if (source.column_stride == size) return copy_whole_rows<T>(target, source, rows, columns);
  if (source.row_stride == size) return transpose_plane<T>(target, source, rows, columns);
  copy_elements<T>(target, source, rows, columns);
}

/// The `PlaneCopy` of an operand whose elements are their own offsets.
template <class T>
LANEWISE_KERNEL void copy_offsets(Plane target, Plane source, Index rows, Index columns) {
  constexpr Index size = sizeof(T);
  const auto stride = static_cast<T>(source.column_stride / size);
  const Batch<T> steps = lane_numbers<T>() * stride;
  for (Index row = 0; row < rows; ++row) {
    Batch<T> offsets = steps + static_cast<T>((source.address + row * source.row_stride) / size);
    for_each_batch<T>(columns, [&, to = target.at<T>(row, 0)](Index column, auto count) {
      store_bits(to + column, offsets, count);
      offsets += Batch<T>(stride) * T{lanes<T>};
    });
  }
}

/// An array of any rank whose strides are in bytes.
struct Strided {
  Address address;
  const Index* strides;
};

/// Copies the planes of two axes, for every position on the axes in the mask `others`.
LANEWISE_NOINLINE inline void copy_planes(PlaneCopy copy, Plane target, Plane source, Index rows,
                                          Index columns, unsigned others, const Index* counts,
                                          const Index* target_strides, const Index* source_strides) {
  if (others == 0) return copy(target, source, rows, columns);
  const int axis = lowest_bit(others);
  for (Index i = 0; i < counts[axis]; ++i) {
    copy_planes(copy, target, source, rows, columns, others & (others - 1), counts, target_strides,
                source_strides);
    target.address += target_strides[axis];
    source.address += source_strides[axis];
  }
}

/// Copies an array, as planes of the target's finest axis and the source's.
LANEWISE_NOINLINE inline void copy_strided(PlaneCopy copy, Index element_size, Strided target, Strided source,
                                           const Index* counts, int rank) {
  unsigned others = 0;
  for (int axis = 0; axis < rank; ++axis) others |= counts[axis] > 1 ? 1u << axis : 0;
  const auto take_finest = [&](const Index* strides) {
    int finest = -1;
    for (int axis = 0; axis < rank; ++axis) {
      if (others >> axis & 1 && (finest < 0 || magnitude(strides[axis]) < magnitude(strides[finest])))
        finest = axis;
    }
    if (finest >= 0) others ^= 1u << finest;
    return finest;
  };
  // Takes the axes that go on where `count` steps end, on both sides.
  const auto extend = [&](Index& count, Index target_step, Index source_step) {
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (others >> axis & 1 && target.strides[axis] == count * target_step &&
          source.strides[axis] == count * source_step) {
        count *= counts[axis];
        others ^= 1u << axis;
      }
    }
  };
  Plane to{target.address, 0, element_size}, from{source.address, 0, element_size};
  Index rows = 1, columns = 1;
  int axis = take_finest(target.strides);
  if (axis >= 0) {
    columns = counts[axis];
    to.column_stride = target.strides[axis];
    from.column_stride = source.strides[axis];
    extend(columns, to.column_stride, from.column_stride);
  }
  axis = take_finest(magnitude(from.column_stride) > element_size ? source.strides : target.strides);
  // Starting on a tiny plane takes longer than copying it, so a longer axis makes the better rows.
  for (const int other : Members{others}) {
    if (counts[axis] * columns >= 512 || counts[other] <= 2 * counts[axis]) continue;
    others ^= 1u << axis | 1u << other;
    axis = other;
  }
  if (axis >= 0) {
    rows = counts[axis];
    to.row_stride = target.strides[axis];
    from.row_stride = source.strides[axis];
    extend(rows, to.row_stride, from.row_stride);
  }
  copy_planes(copy, to, from, rows, columns, others, counts, target.strides, source.strides);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
