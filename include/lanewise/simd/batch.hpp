#pragma once

#include <lanewise/core/half.hpp>

#include <array>
#include <utility>

// The AVX-512 headers of g++ 12 warn about their own deliberately undefined registers (GCC bug 105593).
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop
#else
#include <xsimd/xsimd.hpp>
#endif

#if defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define LANEWISE_AVX512 1
#elif defined(__AVX2__) && !defined(__AVX512F__)
#define LANEWISE_AVX2 1
#elif defined(__SSE2__) && !defined(__AVX__)
#define LANEWISE_SSE2 1
#endif

// A kernel is one function with everything inlined, the user's lambdas included. Processors overlap long
// chains of operations far better if the code interleaves them, which on x86 g++ does only when asked. With
// fewer registers than AVX-512 has, that gains nothing.
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__) && defined(LANEWISE_AVX512)
#define LANEWISE_KERNEL __attribute__((flatten))
#define LANEWISE_LOOP __attribute__((flatten, noinline, optimize("schedule-insns", "sched-pressure")))
#elif defined(__GNUC__)
#define LANEWISE_KERNEL __attribute__((flatten))
#define LANEWISE_LOOP __attribute__((flatten, noinline))
#else
#define LANEWISE_KERNEL
#define LANEWISE_LOOP LANEWISE_NOINLINE
#endif

namespace lanewise::inline LANEWISE_ISA::detail {

/// Throughout the library, `A` is the arithmetic type: `float`, `double`, or an integer of 32 or 64 bits.
template <class A>
using Batch = xsimd::batch<A>;

template <class A>
using Mask = xsimd::batch_bool<A>;

template <class A, std::size_t N>
using Batches = std::array<Batch<A>, N>;

template <class A>
inline constexpr int lanes = static_cast<int>(Batch<A>::size);

inline constexpr int max_lanes = lanes<float>;
inline constexpr Index batch_bytes = max_lanes * sizeof(float);

template <class T>
concept AnyBatch = xsimd::is_batch<T>::value;

template <class T>
concept AnyMask = xsimd::is_batch_bool<T>::value;

// Constants rather than calls, which at -O0 would be symbols shared between instruction sets.
template <class T>
inline constexpr T highest = std::numeric_limits<T>::max();
template <class T>
inline constexpr T lowest = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T least_normal = std::numeric_limits<T>::min();
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// The count of lanes in use when all of them are, known at compile time. Any other count is an `int`.
struct Whole {};

/// All lanes are in use, and hold the same element.
struct Repeated : Whole {};

template <class A>
LANEWISE_INLINE constexpr int lane_count(Whole) {
  return lanes<A>;
}
template <class A>
LANEWISE_INLINE constexpr int lane_count(int count) {
  return count;
}

/// How many lanes the next batch fills when `remaining` elements are left.
template <class A>
LANEWISE_INLINE int lanes_for(Index remaining) {
  return static_cast<int>(lesser(remaining, lanes<A>));
}

/// Calls `body(column, count)` for the batches that cover `width` elements.
template <class A, class Body>
LANEWISE_INLINE void for_each_batch(Index width, const Body& body) {
  Index column = 0;
  for (; column <= width - lanes<A>; column += lanes<A>) body(column, Whole{});
  if (column < width) body(column, static_cast<int>(width - column));
}

template <class Body, std::size_t... I>
LANEWISE_INLINE void unroll(const Body& body, std::index_sequence<I...>) {
  (body(I), ...);
}

/// Calls `body(0)` to `body(N - 1)` without a loop, so that an array indexed in it can stay in registers.
template <std::size_t N, class Body>
LANEWISE_INLINE void unroll(const Body& body) {
  unroll(body, std::make_index_sequence<N>{});
}

/// Calls `use(i, make(i))` for `i` below `N`, with every `make` first. No store then stands between their
/// operations, so those can be interleaved.
template <std::size_t N, std::size_t I = 0>
LANEWISE_INLINE void all_at_once(const auto& make, const auto& use, const auto&... made) {
  if constexpr (I < N) {
    auto next = make(I);
    all_at_once<N, I + 1>(make, use, made..., next);
  } else {
    std::size_t i = 0;
    (use(i++, made), ...);
  }
}

/// Hides where a value came from. The compiler can then neither fuse a product into a later sum, which
/// would give one expression different values in different loops, nor simplify a compensation away.
template <class A>
LANEWISE_INLINE Batch<A> opaque(Batch<A> x) {
#if defined(__GNUC__) && defined(__SSE2__)
  __asm__("" : "+v"(x.data));
#elif defined(__GNUC__) && defined(__aarch64__)
  __asm__("" : "+w"(x.data));
#endif
  return x;
}

/// The same for a loop counter. The compiler would otherwise keep a pointer of its own for each operand and
/// each loop, more than there are registers, and setting them up takes longer than a short row.
LANEWISE_INLINE Index opaque(Index counter) {
#ifdef __GNUC__
  __asm__("" : "+r"(counter));
#endif
  return counter;
}

/// 0, 1, 2, ...
template <class A>
LANEWISE_INLINE Batch<A> lane_numbers() {
  static constexpr auto numbers = [] {
    std::array<A, Batch<A>::size> result{};
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = static_cast<A>(i);
    return result;
  }();
  return Batch<A>::load_unaligned(numbers.data());
}

template <class A>
LANEWISE_INLINE Mask<A> first_lanes(int count) {
#ifdef LANEWISE_AVX512
  return Mask<A>(static_cast<typename Mask<A>::register_type>((1u << count) - 1));
#else
  return lane_numbers<A>() < Batch<A>(static_cast<A>(count));
#endif
}

/// `a > b ? a : b`, so `b` if either is NaN. xsimd leaves that order open.
template <class A>
LANEWISE_INLINE Batch<A> larger(Batch<A> a, Batch<A> b) {
  if constexpr (std::is_integral_v<A>) return xsimd::max(a, b);
#if defined(LANEWISE_AVX512)
  if constexpr (std::is_same_v<A, float>) return _mm512_maskz_max_ps(0xffff, a, b);
  if constexpr (std::is_same_v<A, double>) return _mm512_maskz_max_pd(0xff, a, b);
#elif defined(LANEWISE_AVX2)
  if constexpr (std::is_same_v<A, float>) return _mm256_max_ps(a, b);
  if constexpr (std::is_same_v<A, double>) return _mm256_max_pd(a, b);
#elif defined(LANEWISE_SSE2)
  if constexpr (std::is_same_v<A, float>) return _mm_max_ps(a, b);
  if constexpr (std::is_same_v<A, double>) return _mm_max_pd(a, b);
#else
  return select(a > b, a, b);
#endif
}

/// `a < b ? a : b`, so `b` if either is NaN.
template <class A>
LANEWISE_INLINE Batch<A> smaller(Batch<A> a, Batch<A> b) {
  if constexpr (std::is_integral_v<A>) return xsimd::min(a, b);
#if defined(LANEWISE_AVX512)
  if constexpr (std::is_same_v<A, float>) return _mm512_maskz_min_ps(0xffff, a, b);
  if constexpr (std::is_same_v<A, double>) return _mm512_maskz_min_pd(0xff, a, b);
#elif defined(LANEWISE_AVX2)
  if constexpr (std::is_same_v<A, float>) return _mm256_min_ps(a, b);
  if constexpr (std::is_same_v<A, double>) return _mm256_min_pd(a, b);
#elif defined(LANEWISE_SSE2)
  if constexpr (std::is_same_v<A, float>) return _mm_min_ps(a, b);
  if constexpr (std::is_same_v<A, double>) return _mm_min_pd(a, b);
#else
  return select(a < b, a, b);
#endif
}

/// `x` held to `[low, high]`; NaN stays.
template <class A>
LANEWISE_INLINE Batch<A> bounded(Batch<A> x, A low, A high) {
  return smaller(Batch<A>(high), larger(Batch<A>(low), x));
}

/// `x`, but NaN wherever `source` is.
template <class A>
LANEWISE_INLINE Batch<A> keep_nan(Batch<A> source, Batch<A> x) {
  if constexpr (std::is_integral_v<A>) {
    return x;
  } else {
#ifdef LANEWISE_AVX512
    constexpr int take_either_nan = 0x11;  // A table with an action for each class of number.
    if constexpr (std::is_same_v<A, float>) {
      return _mm512_fixupimm_ps(x, source, _mm512_set1_epi32(take_either_nan), 0);
    } else {
      return _mm512_fixupimm_pd(x, source, _mm512_set1_epi64(take_either_nan), 0);
    }
#else
    return select(isnan(source), source, x);
#endif
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
