#pragma once

// Memory without an element type. Addresses are integers because some operands have no memory.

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

  LANEWISE_INLINE Address address_of(Index row, Index column) const {
    return address + row * row_stride + column * column_stride;
  }

  template <class T>
  LANEWISE_INLINE T* at(Index row, Index column) const {
    return reinterpret_cast<T*>(address_of(row, column));
  }

  /// The part that has this element in its corner.
  LANEWISE_INLINE Plane from(Index row, Index column) const {
    return {address_of(row, column), row_stride, column_stride};
  }

  LANEWISE_INLINE Plane transposed() const { return {address, column_stride, row_stride}; }
};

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

}  // namespace lanewise::inline LANEWISE_ISA::detail
