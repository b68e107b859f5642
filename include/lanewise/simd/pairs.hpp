#pragma once

// Dot products of pairs of bfloat16, which some processors do at twice the rate of float multiply-adds.

#include <lanewise/simd/batch.hpp>

#if defined(LANEWISE_AVX512) && defined(__AVX512BF16__) && defined(__GNUC__) && !defined(_WIN32)
#define LANEWISE_PAIRS 1

namespace lanewise::inline LANEWISE_ISA::detail {

/// Having the instruction does not make it quicker than two multiply-adds. It is known to be on AMD's cores.
inline bool pairs_are_quick() { return __builtin_cpu_is("amd") != 0; }

/// Each lane of `a` and `b` holds the bits of two bfloat16, and both products are added to `c`. Subnormal
/// factors and sums count as zero.
LANEWISE_INLINE Batch<float> multiply_add_pairs(Batch<float> a, Batch<float> b, Batch<float> c) {
  return _mm512_dpbf16_ps(c, reinterpret_cast<__m512bh>(a.data), reinterpret_cast<__m512bh>(b.data));
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
#endif
