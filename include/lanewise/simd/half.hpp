#pragma once

// Batches of `float` to and from the 16-bit formats. Every branch gives the bits of `core/half.hpp`.

#include <lanewise/simd/move.hpp>

#if defined(LANEWISE_AVX512) || (defined(LANEWISE_AVX2) && defined(__F16C__))
#define LANEWISE_F16C 1
#endif

namespace lanewise::inline LANEWISE_ISA::detail {

LANEWISE_INLINE Batch<float> as_floats(Words x) { return xsimd::bitwise_cast<float>(x); }
LANEWISE_INLINE Words as_words(Batch<float> x) { return xsimd::bitwise_cast<std::int32_t>(x); }

/// Drops the lowest bits, rounding to nearest even.
template <int Dropped>
LANEWISE_INLINE Words shift_to_nearest(Words x) {
  return (x + ((1 << (Dropped - 1)) - 1) + ((x >> Dropped) & 1)) >> Dropped;
}

LANEWISE_INLINE Batch<float> decode_binary16(Words half) {
  const Words size = half & 0x7fff;
  Words bits = (size << 13) + ((127 - 15) << 23);
  bits = select(size > 0x7bff, bits | 0x7f800000, bits);
  bits = select(size < 0x0400, as_words(xsimd::to_float(size) * 0x1p-24f), bits);
  return as_floats(bits | (half ^ size) << 16);
}

LANEWISE_INLINE Words encode_binary16(Batch<float> x) {
  const Words size = as_words(x) & 0x7fffffff;
  const Words normal = shift_to_nearest<13>(xsimd::min(size, Words(0x47800000)) - ((127 - 15) << 23));
  // In a sum with 0.5, the unit in the last place is that of a subnormal half.
  const Words subnormal = as_words(as_floats(size) + 0.5f) - 0x3f000000;
  const Words half = select(size > 0x7f800000, Words(0x7e00), select(size < 0x38800000, subnormal, normal));
  return half | (as_words(x) >> 16 & 0x8000);
}

template <HalfFormat Format, class Count>
LANEWISE_INLINE Batch<float> load_half(const std::uint16_t* source, Count count) {
  if constexpr (Format == HalfFormat::bfloat16) {
#ifdef LANEWISE_AVX512  // One instruction puts each half in the top of its word.
    const __m256i halves = _mm256_maskz_loadu_epi16(first_lanes<float>(lane_count<float>(count)), source);
    return as_floats(_mm512_maskz_permutexvar_epi16(0xaaaaaaaa, lane_numbers<std::int32_t>() << 16,
                                                    _mm512_castsi256_si512(halves)));
#else
    return as_floats(load_narrow(source, count) << 16);
#endif
  } else {
#if defined(LANEWISE_AVX512)
    const auto mask = first_lanes<float>(lane_count<float>(count));
    return _mm512_maskz_cvtph_ps(0xffff, _mm256_maskz_loadu_epi16(mask, source));
#elif defined(LANEWISE_F16C)
    return load_by_buffer<max_lanes>(source, lane_count<float>(count), [](const std::uint16_t* whole) {
      return Batch<float>(_mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(whole))));
    });
#else
    return decode_binary16(load_narrow(source, count));
#endif
  }
}

template <HalfFormat Format, class Count>
LANEWISE_INLINE void store_half(std::uint16_t* target, Batch<float> x, Count count) {
  [[maybe_unused]] const int used = lane_count<float>(count);
  if constexpr (Format == HalfFormat::bfloat16) {
#if defined(LANEWISE_AVX512) && defined(__AVX512BF16__)
    constexpr int subnormal = 0x20;  // The instruction would flush these to zero.
    if (_mm512_fpclass_ps_mask(x, subnormal) == 0) [[likely]] {
      return _mm256_mask_storeu_epi16(target, first_lanes<float>(used),
                                      bit_cast<__m256i>(_mm512_cvtneps_pbh(x)));
    }
#endif
    const Batch<float> quiet = select(isnan(x), Batch<float>(not_a_number<float>), x);
    store_narrow(target, shift_to_nearest<16>(as_words(quiet)), count);
  } else {
#if defined(LANEWISE_AVX512)
    _mm256_mask_storeu_epi16(target, first_lanes<float>(used),
                             _mm512_maskz_cvtps_ph(0xffff, x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(LANEWISE_F16C)
    store_by_buffer<max_lanes>(target, used, [&](std::uint16_t* whole) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(whole), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
    });
#else
    store_narrow(target, encode_binary16(x), count);
#endif
  }
}

/// Rounds to odd at 13 significant bits. That fits a `float` exactly, and a later rounding to 16 bits
/// gives what rounding `x` itself would.
LANEWISE_INLINE Batch<double> round_to_odd(Batch<double> x) {
  constexpr std::int64_t dropped = (std::int64_t{1} << 40) - 1;
  const auto bits = xsimd::bitwise_cast<std::int64_t>(x);
  return xsimd::bitwise_cast<double>((bits | ((bits & dropped) + dropped)) & ~dropped);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
