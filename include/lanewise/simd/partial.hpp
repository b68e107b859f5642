#pragma once

// Partial loads and stores out of whole ones, by way of a buffer. With AVX-512 they serve only elements of 8
// or 16 bits.

#include <lanewise/simd/batch.hpp>

#include <bit>
#include <cstring>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The first `size` bytes at `source` in the low bits of an integer. `size` is a multiple of `Unit`, and less
/// than two pieces, which may overlap.
template <std::size_t Unit, int Piece = 4>
LANEWISE_INLINE std::uint64_t load_few_bytes(const std::byte* source, int size) {
  if (size < Piece) {
    if constexpr (Piece > Unit) return load_few_bytes<Unit, Piece / 2>(source, size);
    return 0;
  }
  std::uint64_t first = 0, last = 0;
  std::memcpy(&first, source, Piece);
  if constexpr (Piece > Unit) std::memcpy(&last, source + size - Piece, Piece);
  return first | last << 8 * (size - Piece);
}

/// Where it can, it fills the buffer in one piece: a load that spans several stores has to wait for them.
template <int Lanes, class T, class LoadWhole>
LANEWISE_INLINE auto load_by_buffer(const T* source, int count, const LoadWhole& load_whole) {
#ifdef LANEWISE_AVX512
  T buffer[std::size_t{Lanes}];
  if constexpr (sizeof(T) == 2) {
    _mm256_storeu_epi16(buffer, _mm256_maskz_loadu_epi16(first_lanes<float>(count), source));
  } else {
    _mm_storeu_epi8(buffer, _mm_maskz_loadu_epi8(first_lanes<float>(count), source));
  }
#else
  if (count == Lanes) [[likely]]
    return load_whole(source);
  T buffer[std::size_t{Lanes}] = {};
  if constexpr (sizeof buffer <= 16 && std::endian::native == std::endian::little) {
    const auto* bytes = reinterpret_cast<const std::byte*>(source);
    const int size = count * int{sizeof(T)};
    std::uint64_t low = 0, high = 0;
    if (sizeof buffer > 8 && size >= 8) {
      std::memcpy(&low, bytes, 8);
      high = load_few_bytes<sizeof(T)>(bytes + 8, size - 8);
    } else {
      low = load_few_bytes<sizeof(T)>(bytes, size);
    }
#ifdef __SSE2__
    const __m128i both = _mm_set_epi64x(static_cast<std::int64_t>(high), static_cast<std::int64_t>(low));
#else
    const std::uint64_t both[] = {low, high};
#endif
    std::memcpy(buffer, &both, sizeof buffer);
  } else {
    unroll<Lanes - 1>([&](std::size_t i) {
      if (static_cast<int>(i) < count) std::memcpy(buffer + i, source + i, sizeof(T));
    });
  }
#endif
  return load_whole(buffer);
}

template <int Lanes, class T, class StoreWhole>
LANEWISE_INLINE void store_by_buffer(T* target, int count, const StoreWhole& store_whole) {
  T buffer[std::size_t{Lanes}];
#ifdef LANEWISE_AVX512
  store_whole(buffer);
  if constexpr (sizeof(T) == 2) {
    _mm256_mask_storeu_epi16(target, first_lanes<float>(count), _mm256_loadu_epi16(buffer));
  } else {
    _mm_mask_storeu_epi8(target, first_lanes<float>(count), _mm_loadu_epi8(buffer));
  }
#else
  if (count == Lanes) [[likely]]
    return store_whole(target);
  store_whole(buffer);
  unroll<Lanes - 1>([&](std::size_t i) {
    if (static_cast<int>(i) < count) std::memcpy(target + i, buffer + i, sizeof(T));
  });
#endif
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
