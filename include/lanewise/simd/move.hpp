#pragma once

// Moving whole and partial batches between memory and registers, with no change of value. A partial move
// touches no byte beyond its elements, and a partial load leaves zeros in the other lanes.

#include <lanewise/simd/partial.hpp>

#include <cstring>

namespace lanewise::inline LANEWISE_ISA::detail {

using Words = Batch<std::int32_t>;

/// Elements with the bits of `A`.
template <class A>
LANEWISE_INLINE Batch<A> load_bits(const void* source, Whole) {
  return xsimd::bitwise_cast<A>(
      Batch<std::uint8_t>::load_unaligned(static_cast<const std::uint8_t*>(source)));
}

template <class A>
LANEWISE_INLINE Batch<A> load_bits(const void* source, int count) {
  [[maybe_unused]] const auto words = count * static_cast<int>(sizeof(A) / 4);
#if defined(LANEWISE_AVX512)
  return xsimd::bitwise_cast<A>(Words(_mm512_maskz_loadu_epi32(first_lanes<float>(words), source)));
#elif defined(LANEWISE_AVX2)
  if (count == lanes<A>) [[likely]]
    return load_bits<A>(source, Whole{});
  return xsimd::bitwise_cast<A>(
      Words(_mm256_maskload_epi32(static_cast<const int*>(source), first_lanes<std::int32_t>(words))));
#else
  return load_by_buffer<lanes<A>>(static_cast<const A*>(source), count,
                                  [](const A* whole) { return load_bits<A>(whole, Whole{}); });
#endif
}

template <class A>
LANEWISE_INLINE void store_bits(void* target, Batch<A> x, Whole) {
  if constexpr (std::is_floating_point_v<A>) {
    x.store_unaligned(static_cast<A*>(target));
  } else {
    xsimd::bitwise_cast<std::uint8_t>(x).store_unaligned(static_cast<std::uint8_t*>(target));
  }
}

template <class A>
LANEWISE_INLINE void store_bits(void* target, Batch<A> x, int count) {
#ifdef LANEWISE_AVX512
  _mm512_mask_storeu_epi32(target, first_lanes<float>(count * static_cast<int>(sizeof(A) / 4)),
                           xsimd::bitwise_cast<std::int32_t>(x));
#elif defined(LANEWISE_AVX2)
  if (count == lanes<A>) [[likely]]
    return store_bits(target, x, Whole{});
  _mm256_maskstore_epi32(static_cast<int*>(target),
                         first_lanes<std::int32_t>(count * static_cast<int>(sizeof(A) / 4)),
                         xsimd::bitwise_cast<std::int32_t>(x));
#else
  store_by_buffer<lanes<A>>(static_cast<A*>(target), count, [&](A* whole) { store_bits(whole, x, Whole{}); });
#endif
}

/// Integers of 8 or 16 bits, extended to words.
template <class T>
LANEWISE_INLINE Words load_narrow(const T* source, Whole) {
  [[maybe_unused]] constexpr bool is_signed = std::is_signed_v<T>;
#if defined(LANEWISE_AVX512)
  if constexpr (sizeof(T) == 2) {
    const __m256i x = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(source));
    return is_signed ? _mm512_maskz_cvtepi16_epi32(0xffff, x) : _mm512_maskz_cvtepu16_epi32(0xffff, x);
  } else {
    const __m128i x = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
    return is_signed ? _mm512_maskz_cvtepi8_epi32(0xffff, x) : _mm512_maskz_cvtepu8_epi32(0xffff, x);
  }
#elif defined(LANEWISE_AVX2)
  if constexpr (sizeof(T) == 2) {
    const __m128i x = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
    return is_signed ? _mm256_cvtepi16_epi32(x) : _mm256_cvtepu16_epi32(x);
  } else {
    const __m128i x = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(source));
    return is_signed ? _mm256_cvtepi8_epi32(x) : _mm256_cvtepu8_epi32(x);
  }
#elif defined(LANEWISE_SSE2)
  std::int64_t packed = 0;
  std::memcpy(&packed, source, 4 * sizeof(T));
  __m128i x = _mm_set_epi64x(0, packed);
  if constexpr (sizeof(T) == 1) x = _mm_unpacklo_epi8(x, x);
  x = _mm_unpacklo_epi16(x, x);
  return is_signed ? _mm_srai_epi32(x, 32 - 8 * sizeof(T)) : _mm_srli_epi32(x, 32 - 8 * sizeof(T));
#else
  T values[Words::size];
  std::memcpy(values, source, sizeof values);
  return Words::load_unaligned(values);
#endif
}

template <class T>
LANEWISE_INLINE Words load_narrow(const T* source, int count) {
  return load_by_buffer<max_lanes>(
      source, count, [](const T* whole) LANEWISE_LAMBDA { return load_narrow(whole, Whole{}); });
}

#ifdef LANEWISE_AVX2
/// `Size` bytes of each word, from its byte `Offset` on, side by side.
template <std::size_t Size, int Offset>
LANEWISE_INLINE __m128i gather_fields(Words x) {
  const Words bytes =
      Size == 2 ? Words(0x05040100, 0x0d0c0908, 0, 0, 0x05040100, 0x0d0c0908, 0, 0) : Words(0x0c080400);
  const Words words = Size == 2 ? Words(0, 1, 4, 5, 0, 0, 0, 0) : Words(0, 4, 0, 0, 0, 0, 0, 0);
  return _mm256_castsi256_si128(
      _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(x, bytes + Offset * 0x01010101), words));
}
#endif

/// The low 8 or 16 bits of each word.
template <class T>
LANEWISE_INLINE void store_narrow(T* target, Words x, Whole) {
#if defined(LANEWISE_AVX512)
  if constexpr (sizeof(T) == 2) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(target), _mm512_maskz_cvtepi32_epi16(0xffff, x));
  } else {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), _mm512_maskz_cvtepi32_epi8(0xffff, x));
  }
#elif defined(LANEWISE_AVX2)
  const __m128i packed = gather_fields<sizeof(T), 0>(x);
  std::memcpy(target, &packed, Words::size * sizeof(T));
#elif defined(LANEWISE_SSE2)
  // The instructions saturate, so the other bits must go first.
  x = sizeof(T) == 2 ? (x << 16) >> 16 : x & 0xff;
  __m128i packed = _mm_packs_epi32(x, x);
  if constexpr (sizeof(T) == 1) packed = _mm_packus_epi16(packed, packed);
  std::memcpy(target, &packed, Words::size * sizeof(T));
#else
  T values[Words::size];
  x.store_unaligned(values);
  std::memcpy(target, values, sizeof values);
#endif
}

template <class T>
LANEWISE_INLINE void store_narrow(T* target, Words x, int count) {
  store_by_buffer<max_lanes>(target, count,
                             [&](T* whole) LANEWISE_LAMBDA { store_narrow(whole, x, Whole{}); });
}

#ifdef LANEWISE_AVX512
template <class T>
inline constexpr bool loads_alternate = true;

/// Every second element, without touching those between.
template <class A>
LANEWISE_INLINE Batch<A> load_alternate(const A* source) {
  constexpr __mmask16 wanted = sizeof(A) == 4 ? 0x5555 : 0x3333;
  const Words word = lane_numbers<std::int32_t>();
  const Words order = sizeof(A) == 4 ? word + word : word + (word & ~1);
  return xsimd::bitwise_cast<A>(Words(_mm512_permutex2var_epi32(
      _mm512_maskz_loadu_epi32(wanted, source), order, _mm512_maskz_loadu_epi32(wanted, source + lanes<A>))));
}

/// The same for 8 or 16 bits, which are extended to words with zeros.
template <class A, class T>
  requires(sizeof(T) < sizeof(A))
LANEWISE_INLINE Words load_alternate(const T* source) {
  if constexpr (sizeof(T) == 2) return _mm512_maskz_loadu_epi16(0x55555555, source);
  return _mm512_maskz_cvtepu16_epi32(0xffff, _mm256_maskz_loadu_epi8(0x55555555, source));
}
#else
template <class T>
inline constexpr bool loads_alternate = false;

template <class A>
Batch<A> load_alternate(const A* source) = delete;
#endif

/// Stores to an aligned address past the caches. `finish_streaming` must follow before other threads
/// read.
template <class A>
LANEWISE_INLINE void stream_bits(void* target, Batch<A> x) {
  xsimd::bitwise_cast<float>(x).store(static_cast<float*>(target), xsimd::stream_mode{});
}

LANEWISE_INLINE void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

enum class Intent { read, write };

/// Asks for the cache line at an address, which need not be valid.
template <Intent Purpose = Intent::read>
LANEWISE_INLINE void prefetch([[maybe_unused]] std::intptr_t address) {
#ifdef __GNUC__
  __builtin_prefetch(reinterpret_cast<const void*>(address), Purpose == Intent::write);
#endif
}

template <std::size_t Cell, std::size_t Span, std::size_t Odd>
struct EverySecondCell {
  static constexpr unsigned get(std::size_t word, std::size_t size) {
    const std::size_t taken = (word % Span / Cell * 2 + Odd) * Cell + word % Cell;
    return static_cast<unsigned>(word / Span * Span + taken % Span + taken / Span * size);
  }
};

/// The even or the odd cells of `a`, then those of `b`: one level of a tree over batches, at which `Cell`
/// words stay together and `Reach` words have met before. Cells first move within 16 bytes and then in blocks
/// of that size, since processors have their quickest shuffles for those.
template <std::size_t Cell, std::size_t Reach, std::size_t Odd, class A>
LANEWISE_INLINE Batch<A> deal(Batch<A> a, Batch<A> b) {
  constexpr bool is_within = Reach < 4;
  using Order = EverySecondCell<is_within || (Cell > 4) ? Cell : 4, is_within ? 4 : Batch<float>::size, Odd>;
  return xsimd::bitwise_cast<A>(xsimd::shuffle(xsimd::bitwise_cast<float>(a), xsimd::bitwise_cast<float>(b),
                                               xsimd::make_batch_constant<unsigned, Order>()));
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
