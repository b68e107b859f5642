#pragma once

// Batches of `float` to and from the 16-bit formats. Every branch gives the bits of `core/half.hpp`.

#include <lanewise/simd/move.hpp>

#if defined(LANEWISE_AVX512) || (defined(LANEWISE_AVX2) && defined(__F16C__))
#define LANEWISE_F16C 1
#endif

namespace lanewise::inline LANEWISE_ISA::detail {

LANEWISE_INLINE Batch<float> as_floats(Words x) { return xsimd::bitwise_cast<float>(x); }
LANEWISE_INLINE Words as_words(Batch<float> x) { return xsimd::bitwise_cast<std::int32_t>(x); }

/// 16 bits in the upper half of each word, above zeros.
LANEWISE_INLINE Words load_upper(const std::uint16_t* source) {
#if defined(LANEWISE_AVX512)
  const __m256i halves = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(source));
  return _mm512_maskz_permutexvar_epi16(0xaaaaaaaa, lane_numbers<std::int32_t>() << 16,
                                        _mm512_castsi256_si512(halves));
#elif defined(LANEWISE_AVX2)  // The load fills both halves of the register for free.
  const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
  const Words order(0x01008080, 0x03028080, 0x05048080, 0x07068080, 0x09088080, 0x0b0a8080, 0x0d0c8080,
                    0x0f0e8080);
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(halves), order);
#elif defined(LANEWISE_SSE2)
  return _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(reinterpret_cast<const __m128i*>(source)));
#elif defined(__aarch64__)
  return vreinterpretq_s32_u32(vshll_n_u16(vld1_u16(source), 16));
#else
  return load_narrow(source, Whole{}) << 16;
#endif
}

/// The upper half of each word.
LANEWISE_INLINE void store_upper(std::uint16_t* target, Words x) {
#if defined(LANEWISE_AVX2)
  _mm_storeu_si128(reinterpret_cast<__m128i*>(target), gather_fields<2, 2>(x));
#elif defined(LANEWISE_SSE2)
  x >>= 16;
  _mm_storel_epi64(reinterpret_cast<__m128i*>(target), _mm_packs_epi32(x, x));
#elif defined(__aarch64__)
  vst1_u16(target, vshrn_n_u32(vreinterpretq_u32_s32(x), 16));
#else
  store_narrow(target, x >> 16, Whole{});
#endif
}

/// From the upper half of each word.
LANEWISE_INLINE Batch<float> decode_binary16(Words half) {
  const Words size = half & 0x7fffffff;
  // The exponent goes to the top of its field, so that the largest one stays infinity or NaN.
  const auto normal = opaque(as_floats((size >> 3) | 0x70000000) * 0x1p-112f);
  // A subnormal has no leading 1. This form of it is the smaller one exactly where it applies.
  const auto subnormal = opaque(normal - 0x1p-14f) + normal;
  return smaller(subnormal, normal) | as_floats(half ^ size);
}

/// To the upper half of each word.
LANEWISE_INLINE Words encode_binary16(Batch<float> x) {
  const auto size = smaller(abs(x), Batch<float>(0x1p16f));
  const Words power = as_words(larger(size & Batch<float>(infinity<float>), Batch<float>(0x1p-14f)));
  // In a sum with `2^13 * power`, the last place is that of the half. The low bits of that addend take care
  // of the difference in exponent bias.
  const Words rounded = as_words(opaque(size + as_floats(power + ((13 << 23) + 0x20000 - (113 << 10)))));
  const Words quiet = as_words(select(isnan(x), as_floats(Words(0x02000000)), Batch<float>(0)));
  return ((rounded << 16) + (power << 3)) | quiet | as_words(x & Batch<float>(-0.0f));
}

/// To the upper half of each word.
LANEWISE_INLINE Words encode_bfloat16(Batch<float> x) {
  const Words bits = as_words(x);
  return as_words(
      select(isnan(x), Batch<float>(not_a_number<float>), as_floats(bits + 0x7fff + (bits >> 16 & 1))));
}

template <HalfFormat Format>
LANEWISE_INLINE Batch<float> load_half(const std::uint16_t* source, Whole) {
  if constexpr (Format == HalfFormat::bfloat16) {
    return as_floats(load_upper(source));
  } else {
#if defined(LANEWISE_AVX512)
    return _mm512_maskz_cvtph_ps(0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(source)));
#elif defined(LANEWISE_F16C)
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source)));
#elif defined(__aarch64__)
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source)));
#else
    return decode_binary16(load_upper(source));
#endif
  }
}

template <HalfFormat Format>
LANEWISE_INLINE Batch<float> load_half(const std::uint16_t* source, int count) {
  return load_by_buffer<max_lanes>(source, count, [](const std::uint16_t* whole) LANEWISE_LAMBDA {
    return load_half<Format>(whole, Whole{});
  });
}

#if defined(LANEWISE_AVX512)
LANEWISE_INLINE __m256i to_binary16(Batch<float> x) {
  return _mm512_maskz_cvtps_ph(0xffff, x, _MM_FROUND_TO_NEAREST_INT);
}
#elif defined(LANEWISE_F16C)
LANEWISE_INLINE __m128i to_binary16(Batch<float> x) { return _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT); }
#endif

#if defined(LANEWISE_AVX512) && defined(__AVX512BF16__)
/// The lanes that the instructions for bfloat16 would flush to zero.
LANEWISE_INLINE __mmask16 subnormals(Batch<float> x) { return _mm512_fpclass_ps_mask(x, 0x20); }
#endif

template <HalfFormat Format>
LANEWISE_INLINE void store_half(std::uint16_t* target, Batch<float> x, Whole) {
  if constexpr (Format == HalfFormat::bfloat16) {
#if defined(LANEWISE_AVX512) && defined(__AVX512BF16__)
    if (subnormals(x) == 0) [[likely]] {
      return _mm256_storeu_si256(reinterpret_cast<__m256i*>(target),
                                 bit_cast<__m256i>(_mm512_cvtneps_pbh(x)));
    }
#endif
    store_upper(target, encode_bfloat16(x));
  } else {
#if defined(LANEWISE_AVX512)
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(target), to_binary16(x));
#elif defined(LANEWISE_F16C)
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), to_binary16(x));
#elif defined(__aarch64__)
    vst1_u16(target, vreinterpret_u16_f16(vcvt_f16_f32(x)));
#else
    store_upper(target, encode_binary16(x));
#endif
  }
}

template <HalfFormat Format>
LANEWISE_INLINE void store_half(std::uint16_t* target, Batch<float> x, int count) {
  store_by_buffer<max_lanes>(
      target, count, [&](std::uint16_t* whole) LANEWISE_LAMBDA { store_half<Format>(whole, x, Whole{}); });
}

/// The upper halves of the words of two batches, one batch after the other.
LANEWISE_INLINE Words pack_upper(Words first, Words second) {
#if defined(LANEWISE_AVX512)
  return _mm512_permutex2var_epi16(first, lane_numbers<std::int32_t>() * 0x40004 + 0x30001, second);
#elif defined(LANEWISE_AVX2)
  return _mm256_permute4x64_epi64(_mm256_packs_epi32(first >> 16, second >> 16), 0xd8);
#elif defined(LANEWISE_SSE2)
  return _mm_packs_epi32(first >> 16, second >> 16);
#elif defined(__aarch64__)
  return vreinterpretq_s32_s16(vuzp2q_s16(vreinterpretq_s16_s32(first), vreinterpretq_s16_s32(second)));
#else
  std::uint16_t halves[2 * Words::size];
  store_upper(halves, first);
  store_upper(halves + Words::size, second);
  return load_bits<std::int32_t>(halves, Whole{});
#endif
}

/// Two batches as the bits of one.
template <HalfFormat Format>
LANEWISE_INLINE Words pack_halves(Batch<float> first, Batch<float> second) {
  if constexpr (Format == HalfFormat::bfloat16) {
#if defined(LANEWISE_AVX512) && defined(__AVX512BF16__)
    if (_kortestz_mask16_u8(subnormals(first), subnormals(second)) != 0) [[likely]]
      return bit_cast<__m512i>(_mm512_cvtne2ps_pbh(second, first));
#endif
    return pack_upper(encode_bfloat16(first), encode_bfloat16(second));
  } else {
#if defined(LANEWISE_AVX512)
    return _mm512_maskz_inserti64x4(0xff, _mm512_castsi256_si512(to_binary16(first)), to_binary16(second), 1);
#elif defined(LANEWISE_F16C)
    return _mm256_set_m128i(to_binary16(second), to_binary16(first));
#elif defined(__aarch64__)
    return vreinterpretq_s32_f16(vcvt_high_f16_f32(vcvt_f16_f32(first), second));
#else
    return pack_upper(encode_binary16(first), encode_binary16(second));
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
