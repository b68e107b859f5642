#pragma once

// Strided copies, which give kernels contiguous rows whatever the layout. They are out of line and shared by
// all kernels, and addresses are integers because some operands have no memory.

#include <lanewise/simd/convert.hpp>

#include <bit>

namespace lanewise::inline LANEWISE_ISA::detail {

using Address = std::intptr_t;

/// A matrix whose strides are in bytes.
struct Plane {
  Address address;
  Index row_stride;
  Index column_stride;

  template <class T>
  LANEWISE_INLINE T* at(Index row, Index column) const {
    return reinterpret_cast<T*>(address + row * row_stride + column * column_stride);
  }
};

using PlaneCopy = void (*)(Plane target, Plane source, Index rows, Index columns);

/// The integer type that carries elements of a size.
template <std::size_t Size>
using Carrier = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t, std::conditional_t<Size == 4, std::int32_t, std::int64_t>>>;

template <class T>
using CarrierLane = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

template <class T, class Count>
LANEWISE_INLINE void store_carried(T* target, Batch<CarrierLane<T>> x, Count count) {
  if constexpr (sizeof(T) < 4) {
    store_narrow(target, x, count);
  } else {
    store_bits(target, x, count);
  }
}

template <class T>
LANEWISE_INLINE T read_carried(const T* source) {
  T value;
  std::memcpy(&value, source, sizeof(T));
  return value;
}

/// Transposes a square of batches in registers.
template <class A>
LANEWISE_INLINE void transpose_square(Batches<A, Batch<A>::size>& square) {
  constexpr std::size_t half = Batch<A>::size / 2;
  for (std::size_t round = 1; round <= half; round *= 2) {
    const auto before = square;
    unroll<half>([&](std::size_t i) {
      const auto [low, high] = interleave(before[i], before[i + half]);
      square[2 * i] = low;
      square[2 * i + 1] = high;
    });
  }
}

/// From contiguous columns to contiguous rows.
template <class T>
LANEWISE_KERNEL LANEWISE_NOINLINE void transpose_plane(Plane target, Plane source, Index rows, Index columns) {
  using A = CarrierLane<T>;
  for (Index row = 0; row < rows; row += lanes<A>) {
    const int height = lanes_for<A>(rows - row);
    for (Index column = 0; column < columns; column += lanes<A>) {
      const int width = lanes_for<A>(columns - column);
      Batches<A, Batch<A>::size> square;
      unroll<Batch<A>::size>([&](std::size_t i) {
        square[i] = load<A>(source.at<T>(row, column + lesser(static_cast<Index>(i), width - 1)), height);
      });
      transpose_square<A>(square);
      unroll<Batch<A>::size>([&](std::size_t i) {
        if (static_cast<int>(i) < height) store_carried(target.at<T>(row + static_cast<Index>(i), column), square[i], width);
      });
    }
  }
}

/// Copies a matrix. If the source repeats along rows and the target is dense, it must have a batch to spare.
template <class T>
LANEWISE_KERNEL void copy_plane(Plane target, Plane source, Index rows, Index columns) {
  using A = CarrierLane<T>;
  constexpr Index size = sizeof(T);
  const bool to_rows = target.column_stride == size;
  if (to_rows && source.column_stride == 0 && target.row_stride == columns * size) {
    for (Index row = 0; row < rows; ++row) {
      const Batch<A> value(read_carried(source.at<T>(row, 0)));
      for (Index column = 0; column < columns; column += lanes<A>) store_carried(target.at<T>(row, 0) + column, value, Whole{});
    }
  } else if (to_rows && source.column_stride == size) {
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; column += lanes<A>) {
        const int count = lanes_for<A>(columns - column);
        store_carried(target.at<T>(row, column), load<A>(source.at<T>(row, column), count), count);
      }
    }
  } else if (to_rows && source.row_stride == size && lesser(rows, lanes<A>) * lesser(columns, lanes<A>) > 3 * lanes<A>) {
    transpose_plane<T>(target, source, rows, columns);
  } else {
    if (columns < rows && columns < 8) {  // The longer loop goes inside.
      std::swap(rows, columns);
      std::swap(target.row_stride, target.column_stride);
      std::swap(source.row_stride, source.column_stride);
    }
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column) {
        std::memcpy(target.at<T>(row, column), source.at<T>(row, column), sizeof(T));
      }
    }
  }
}

/// The `PlaneCopy` of an operand whose elements are their own offsets.
template <class T>
LANEWISE_KERNEL void copy_offsets(Plane target, Plane source, Index rows, Index columns) {
  constexpr Index size = sizeof(T);
  const auto stride = static_cast<T>(source.column_stride / size);
  const Batch<T> steps = lane_numbers<T>() * stride;
  for (Index row = 0; row < rows; ++row) {
    Batch<T> offsets = steps + static_cast<T>((source.address + row * source.row_stride) / size);
    for (Index column = 0; column < columns; column += lanes<T>) {
      store_bits(target.at<T>(row, column), offsets, lanes_for<T>(columns - column));
      offsets += Batch<T>(stride) * T{lanes<T>};
    }
  }
}

/// An array of any rank whose strides are in bytes.
struct Strided {
  Address address;
  const Index* strides;
};

/// Copies the planes of two axes, for every position on the axes in the mask `others`.
inline void copy_planes(PlaneCopy copy, Plane target, Plane source, Index rows, Index columns, unsigned others,
                        const Index* counts, const Index* target_strides, const Index* source_strides) {
  if (others == 0) return copy(target, source, rows, columns);
  const int axis = std::countr_zero(others);
  for (Index i = 0; i < counts[axis]; ++i) {
    copy_planes(copy, target, source, rows, columns, others & (others - 1), counts, target_strides, source_strides);
    target.address += target_strides[axis];
    source.address += source_strides[axis];
  }
}

/// Copies an array, as planes of the target's finest axis and the source's.
inline void copy_strided(PlaneCopy copy, Index element_size, Strided target, Strided source, const Index* counts, int rank) {
  unsigned others = 0;
  for (int axis = 0; axis < rank; ++axis) others |= counts[axis] > 1 ? 1u << axis : 0;
  const auto take_finest = [&](const Index* strides) {
    int finest = -1;
    for (int axis = 0; axis < rank; ++axis) {
      if (others >> axis & 1 && (finest < 0 || magnitude(strides[axis]) < magnitude(strides[finest]))) finest = axis;
    }
    if (finest >= 0) others ^= 1u << finest;
    return finest;
  };
  Plane to{target.address, 0, element_size}, from{source.address, 0, element_size};
  Index rows = 1, columns = 1;
  if (const int axis = take_finest(target.strides); axis >= 0) {
    columns = counts[axis];
    to.column_stride = target.strides[axis];
    from.column_stride = source.strides[axis];
  }
  if (const int axis = take_finest(magnitude(from.column_stride) > element_size ? source.strides : target.strides); axis >= 0) {
    rows = counts[axis];
    to.row_stride = target.strides[axis];
    from.row_stride = source.strides[axis];
  }
  copy_planes(copy, to, from, rows, columns, others, counts, target.strides, source.strides);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
