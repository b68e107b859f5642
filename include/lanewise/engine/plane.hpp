#pragma once

// Strided copies, which give kernels contiguous rows whatever the layout. They are out of line and
// shared by all kernels, and addresses are integers because some operands have no memory.

#include <lanewise/engine/bits.hpp>
#include <lanewise/simd/convert.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

using Address = std::intptr_t;

LANEWISE_INLINE void copy_bytes(Address target, Address source, Index bytes) {
  std::memcpy(reinterpret_cast<void*>(target), reinterpret_cast<const void*>(source),
              static_cast<std::size_t>(bytes));
}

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

/// From contiguous columns to contiguous rows.
template <class T>
LANEWISE_KERNEL LANEWISE_NOINLINE void transpose_plane(Plane target, Plane source, Index rows,
                                                       Index columns) {
  using A = CarrierLane<T>;
  const Index ahead = lanes<A> * source.column_stride;
  for (Index column = 0; column < columns; column += lanes<A>) {
    const int width = lanes_for<A>(columns - column);
    for (Index row = 0; row < rows; row += lanes<A>) {
      const int height = lanes_for<A>(rows - row);
      Batches<A, Batch<A>::size> square;
      const auto* from = source.at<std::byte>(row, column);
      unroll<Batch<A>::size>([&](std::size_t i) {
        square[i] = load<A>(reinterpret_cast<const T*>(from), height);

        prefetch(reinterpret_cast<Address>(from) + ahead);
        if (static_cast<int>(i) + 1 < width) from += source.column_stride;
      });
      transpose_batches<A>(square);
      unroll<Batch<A>::size>([&](std::size_t i) {
        if (static_cast<int>(i) < height)
          store_carried(target.at<T>(row + static_cast<Index>(i), column), square[i], width);
      });
    }
  }
}

/// Transposes between `narrow` long rows and a dense matrix with that many columns, in either
/// direction. Each batch that is written picks its lanes from `narrow` batches. Returns how many of the
/// `length` positions it has done.
template <class T>
LANEWISE_KERNEL LANEWISE_NOINLINE Index weave(Address dense, Plane apart, Index narrow, Index length,
                                              bool to_dense) {
  using A = CarrierLane<T>;
  using Lane = std::make_unsigned_t<A>;
  const Plane together{dense, lanes<A> * Index{sizeof(T)}, narrow * Index{sizeof(T)}};
  const Plane target = to_dense ? together : apart, source = to_dense ? apart : together;
  const Index whole = length / lanes<A> * lanes<A>;
  for (Index i = 0; i < narrow; ++i) {
    Lane batch_of[Batch<A>::size], lane_of[Batch<A>::size];
    const auto count = static_cast<unsigned>(narrow), width = static_cast<unsigned>(lanes<A>),
               own = static_cast<unsigned>(i);
    unsigned quotient = own * width / count, remainder = own * width % count;
    for (unsigned lane = 0; lane < width; ++lane) {
      batch_of[lane] = to_dense ? remainder : (lane * count + own) / width;
      lane_of[lane] = to_dense ? quotient : (lane * count + own) % width;
      if (++remainder == count) remainder = 0, ++quotient;
    }
    const auto batches = load_bits<A>(batch_of, Whole{});
    const auto order = load_bits<Lane>(lane_of, Whole{});
    for (Index at = 0; at < whole; at += lanes<A>) {
      const auto pick = [&](Index k) { return xsimd::swizzle(load<A>(source.at<T>(k, at), Whole{}), order); };
      Batch<A> result = select(batches == 0, pick(0), pick(1));
      if (narrow > 2) result = select(batches == 2, pick(2), result);
      if (narrow > 3) result = select(batches == 3, pick(3), result);
      if (narrow > 4) result = select(batches == 4, pick(4), result);
      if (narrow > 5) result = select(batches == 5, pick(5), result);
      store_carried(target.at<T>(i, at), result, Whole{});
    }
  }
  return whole;
}

/// Copies a matrix. If the source repeats along rows and the target is dense, it must have a batch to
/// spare.
template <class T>
LANEWISE_KERNEL void copy_plane(Plane target, Plane source, Index rows, Index columns) {
  using A = CarrierLane<T>;
  constexpr Index size = sizeof(T);
  const bool to_rows = target.column_stride == size;
  if constexpr (lanes<A> >= 8) {
    if (to_rows && source.row_stride == size && lesser(rows, columns) <= lanes<A> / 4 + 2 &&
        lesser(rows, columns) > 1 && greater(rows, columns) >= 4 * lanes<A>) {
      if (source.column_stride == rows * size && rows < columns) {
        const Index done = weave<T>(source.address, target, rows, columns, false);
        source.address += done * source.column_stride, target.address += done * size, columns -= done;
      } else if (target.row_stride == columns * size && columns < rows) {
        const Index done =
            weave<T>(target.address, {source.address, source.column_stride, size}, columns, rows, true);
        source.address += done * size, target.address += done * target.row_stride, rows -= done;
      }
    }
  }
  if (to_rows && source.column_stride == 0 && target.row_stride == columns * size) {
    for (Index row = 0; row < rows; ++row) {
      const Batch<A> value(read_carried(source.at<T>(row, 0)));
      for (Index column = 0; column < columns; column += lanes<A>)
        store_carried(target.at<T>(row, 0) + column, value, Whole{});
    }
  } else if (to_rows && source.column_stride == size && columns < lanes<A>) {
    const auto count = static_cast<int>(columns);
    for (Index row = 0; row < rows; ++row) {
      prefetch(reinterpret_cast<Address>(source.at<T>(row + 32, 0)));  // Processors do not for masked loads.
      store_carried(target.at<T>(row, 0), load<A>(source.at<T>(row, 0), count), count);
    }
  } else if (to_rows && source.column_stride == size) {
    for (Index row = 0; row < rows; ++row) {
      T* to = target.at<T>(row, 0);
      const T* from = source.at<T>(row, 0);
      for_each_batch<A>(columns, [&](Index column, auto count) {
        store_carried(to + column, load<A>(from + column, count), count);
      });
    }
  } else if (to_rows && source.row_stride == size &&
             lesser(rows, lanes<A>) * lesser(columns, lanes<A>) > 3 * lanes<A>) {
    transpose_plane<T>(target, source, rows, columns);
  } else {
    if (columns < rows && columns < 8) {  // The longer loop goes inside.
      std::swap(rows, columns);
      std::swap(target.row_stride, target.column_stride);
      std::swap(source.row_stride, source.column_stride);
    }
    for (Index row = 0; row < rows; ++row) {
      Index column = 0;
      if constexpr (loads_alternate<T>) {
        const bool alternate = target.column_stride == size && source.column_stride == 2 * size;
        for (; alternate && column + lanes<A> <= columns; column += lanes<A>) {
          const Address ahead = reinterpret_cast<Address>(source.at<T>(row, column)) + 4096;
          prefetch(ahead);  // Processors do not prefetch for masked loads.
          prefetch(ahead + batch_bytes);
          store_carried(target.at<T>(row, column), load_alternate<A>(source.at<T>(row, column)), Whole{});
        }
      }
      const auto copy_element = [&](Index i) {
        std::memcpy(target.at<T>(row, i), source.at<T>(row, i), sizeof(T));
      };
      for (; column + 4 <= columns; column += 4)
        unroll<4>([&](std::size_t i) { copy_element(column + static_cast<Index>(i)); });
      for (; column < columns; ++column) copy_element(column);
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
  if (const int axis = take_finest(target.strides); axis >= 0) {
    columns = counts[axis];
    to.column_stride = target.strides[axis];
    from.column_stride = source.strides[axis];
    extend(columns, to.column_stride, from.column_stride);
  }
  if (const int axis =
          take_finest(magnitude(from.column_stride) > element_size ? source.strides : target.strides);
      axis >= 0) {
    rows = counts[axis];
    to.row_stride = target.strides[axis];
    from.row_stride = source.strides[axis];
    extend(rows, to.row_stride, from.row_stride);
  }
  copy_planes(copy, to, from, rows, columns, others, counts, target.strides, source.strides);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
