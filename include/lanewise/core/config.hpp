#pragma once

#include <lanewise/core/version.hpp>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "lanewise relies on NaN and infinity: add -fno-finite-math-only after -ffast-math or -Ofast"
#endif

#if defined(__GNUC__)
#define LANEWISE_INLINE inline __attribute__((always_inline))
#define LANEWISE_LAMBDA __attribute__((always_inline))
#define LANEWISE_NOINLINE __attribute__((noinline))
#define LANEWISE_COLD __attribute__((noinline, cold))
#elif defined(_MSC_VER)
#define LANEWISE_INLINE __forceinline
#define LANEWISE_LAMBDA
#define LANEWISE_NOINLINE __declspec(noinline)
#define LANEWISE_COLD __declspec(noinline)
#else
#define LANEWISE_INLINE inline
#define LANEWISE_LAMBDA
#define LANEWISE_NOINLINE
#define LANEWISE_COLD
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define LANEWISE_EXCEPTIONS 1
#else
#define LANEWISE_EXCEPTIONS 0
#endif

#if defined(_OPENMP)
#define LANEWISE_OPENMP 1
#else
#define LANEWISE_OPENMP 0
#endif

// The linker keeps one copy of each inline function, from whichever file it meets first. So that a file built
// for SSE2 never ends up calling AVX-512 code, all code lives in an inline namespace, LANEWISE_ISA, whose
// name spells out the compiler flags. Only the types that pass between such files (Dims, View, Tensor and
// their kin) stay outside it, and every member of theirs is LANEWISE_INLINE so that none becomes a symbol.
#if defined(__AVX512F__)
#define LANEWISE_ISA_LEVEL avx512
#elif defined(__AVX2__)
#define LANEWISE_ISA_LEVEL avx2
#elif defined(__AVX__)
#define LANEWISE_ISA_LEVEL avx
#elif defined(__SSE4_2__)
#define LANEWISE_ISA_LEVEL sse4_2
#elif defined(__SSE4_1__)
#define LANEWISE_ISA_LEVEL sse4_1
#elif defined(__SSSE3__)
#define LANEWISE_ISA_LEVEL ssse3
#elif defined(__SSE3__)
#define LANEWISE_ISA_LEVEL sse3
#elif defined(__SSE2__) || defined(_M_X64)
#define LANEWISE_ISA_LEVEL sse2
#elif defined(__ARM_FEATURE_SVE2)
#define LANEWISE_ISA_LEVEL sve2
#elif defined(__ARM_FEATURE_SVE)
#define LANEWISE_ISA_LEVEL sve
#elif defined(__ARM_NEON) || defined(_M_ARM64)
#define LANEWISE_ISA_LEVEL neon
#else
#define LANEWISE_ISA_LEVEL generic
#endif

// LANEWISE_FLAG(macro) is 1 if the macro is defined as 1, else 0.
#define LANEWISE_FLAG(macro) LANEWISE_FLAG_PROBE(macro)
#define LANEWISE_FLAG_PROBE(value) LANEWISE_FLAG_PICK(LANEWISE_FLAG_IS_##value, 0, ~)
#define LANEWISE_FLAG_IS_1 ~, 1
#define LANEWISE_FLAG_PICK(...) LANEWISE_EXPAND(LANEWISE_FLAG_SECOND(__VA_ARGS__))
#define LANEWISE_FLAG_SECOND(first, second, ...) second
#define LANEWISE_EXPAND(tokens) tokens

#define LANEWISE_JOIN(a, b, c, d, e, f) LANEWISE_JOIN_TOKENS(a, b, c, d, e, f)
#define LANEWISE_JOIN_TOKENS(a, b, c, d, e, f) a##b##c##d##e##f
#define LANEWISE_FLAGS(a, b, c, d, e, f)                                                                  \
  LANEWISE_JOIN(LANEWISE_FLAG(a), LANEWISE_FLAG(b), LANEWISE_FLAG(c), LANEWISE_FLAG(d), LANEWISE_FLAG(e), \
                LANEWISE_FLAG(f))

#if defined(__aarch64__)
#define LANEWISE_ISA_EXTENSIONS                                                                      \
  LANEWISE_FLAGS(__ARM_FEATURE_ATOMICS, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC, __ARM_FEATURE_DOTPROD, \
                 __ARM_FEATURE_BF16_VECTOR_ARITHMETIC, __ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_SHA3)
#else
#define LANEWISE_ISA_EXTENSIONS                                                                        \
  LANEWISE_JOIN(LANEWISE_FLAGS(__FMA__, __FMA4__, __F16C__, __AVXVNNI__, __GFNI__, __APX_F__),         \
                LANEWISE_FLAGS(__POPCNT__, __LZCNT__, __BMI__, __BMI2__, __MOVBE__, __PRFCHW__),       \
                LANEWISE_FLAGS(__AVX512CD__, __AVX512DQ__, __AVX512BW__, __AVX512VL__, __AVX512BF16__, \
                               __AVX512FP16__),                                                        \
                LANEWISE_FLAGS(__AVX512VBMI__, __AVX512VBMI2__, __AVX512VNNI__, __AVX512IFMA__,        \
                               __AVX512VPOPCNTDQ__, __AVX512BITALG__),                                 \
                LANEWISE_FLAG(__AVX512ER__), LANEWISE_FLAG(__AVX512PF__))
#endif

#define LANEWISE_ISA                                                                                 \
  LANEWISE_JOIN(LANEWISE_ISA_LEVEL, _, LANEWISE_ISA_EXTENSIONS, LANEWISE_FLAG(__ASSOCIATIVE_MATH__), \
                LANEWISE_OPENMP, LANEWISE_EXCEPTIONS)

namespace lanewise::inline LANEWISE_ISA::detail {}

namespace lw = lanewise;
