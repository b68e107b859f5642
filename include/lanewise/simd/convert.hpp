#pragma once

// `load` and `store`: any element type to and from any arithmetic type, with `bool` as a mask.

#include <lanewise/simd/exact.hpp>
#include <lanewise/simd/half.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Whether every value of the integer type `From` is one of `To`.
template <class To, class From>
concept HoldsAll =
    Integral<To> && Integral<From> && std::numeric_limits<To>::digits >= std::numeric_limits<From>::digits &&
    (std::is_signed_v<To> || std::is_unsigned_v<From>);

template <class A, class T>
concept SameBits = std::is_same_v<A, T> || (HoldsAll<A, T> && HoldsAll<T, A>);

/// One value as another type. An integer result is truncated and saturates, and NaN becomes 0.
template <class To, class From>
LANEWISE_INLINE To convert_value(From value) {
  if constexpr (Half<From>) {
    return convert_value<To>(convert<float>(value));
  } else if constexpr (Integral<To> && !HoldsAll<To, From> && !std::is_same_v<From, bool>) {
    if constexpr (!HoldsAll<From, To> && Integral<From>) {
      if (value < From{1}) return std::is_signed_v<To> && value != 0 ? static_cast<To>(value) : To{0};
      return static_cast<std::uint64_t>(value) > std::uint64_t{highest<To>} ? highest<To>
                                                                            : static_cast<To>(value);
    } else {
      if (value >= static_cast<From>(highest<To>)) return highest<To>;
      if (value > static_cast<From>(lowest<To>)) return static_cast<To>(value);
      return value < 0 ? lowest<To> : To{0};
    }
  } else {
    return convert<To>(value);
  }
}

/// The lower half of a batch of `float`, and the way back.
LANEWISE_INLINE Batch<double> widen_half_batch(Batch<float> x) { return xsimd::widen(x)[0]; }

LANEWISE_INLINE Batch<float> narrow_to_half_batch(Batch<double> x) {
#if defined(LANEWISE_AVX512)
  return _mm512_insertf32x8(_mm512_setzero_ps(), _mm512_maskz_cvtpd_ps(0xff, x), 0);
#elif defined(LANEWISE_AVX2)
  return _mm256_zextps128_ps256(_mm256_cvtpd_ps(x));
#else
  float values[Batch<float>::size] = {};
  x.store_unaligned(values);
  return Batch<float>::load_unaligned(values);
#endif
}

/// One value in every lane.
template <class A, class T>
LANEWISE_INLINE auto splat(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return Mask<A>(value);
  } else {
    return Batch<A>(convert_value<A>(value));
  }
}

/// The first `count` elements at `source` in the lanes of a `Batch<A>`, or of a `Mask<A>` if they are
/// `bool`.
template <class A, class T, class Count>
LANEWISE_INLINE auto load(const T* source, Count count) {
  [[maybe_unused]] const int used = lane_count<A>(count);
  if constexpr (std::is_same_v<Count, Repeated>) {
    return splat<A>(*source);
  } else if constexpr (std::is_same_v<T, bool> && std::is_same_v<A, float>) {
    return xsimd::batch_bool_cast<A>(load<std::int32_t>(source, count));
  } else if constexpr (std::is_same_v<T, bool>) {
    return load<A>(reinterpret_cast<const std::uint8_t*>(source), count) != A{0};
  } else if constexpr (SameBits<A, T>) {
    return load_bits<A>(source, count);
  } else if constexpr (std::is_same_v<A, std::int32_t> && HoldsAll<A, T>) {
    return load_narrow(source, count);
  } else if constexpr (std::is_same_v<A, float> && HoldsAll<std::int32_t, T>) {
    return xsimd::to_float(load<std::int32_t>(source, count));
  } else if constexpr (std::is_same_v<A, float> && Half<T>) {
    return load_half<half_format<T>>(reinterpret_cast<const std::uint16_t*>(source), count);
  } else if constexpr (std::is_same_v<A, double> && (Real<T> || sizeof(T) <= 2)) {
    return widen_half_batch(load<float>(source, used));
  } else if constexpr (std::is_same_v<A, std::int64_t> && HoldsAll<std::int32_t, T>) {
    return Batch<A>(xsimd::widen(load<std::int32_t>(source, used))[0]);
  } else {
    A values[Batch<A>::size] = {};
    for (int i = 0; i < used; ++i) values[i] = convert_value<A>(source[i]);
    return Batch<A>::load_unaligned(values);
  }
}

/// Integers that are stored without saturating. A NaN converts to a word whose low bits are zeros.
struct LowBits {
  Words words;
};

template <class T, class Count>
LANEWISE_INLINE void store(T* target, LowBits x, Count count) {
  store_narrow(target, x.words, count);
}

/// Writes the first `count` lanes to `target`, each rounded once.
template <class T, class A, class Count>
LANEWISE_INLINE void store(T* target, Batch<A> x, Count count) {
  [[maybe_unused]] const int used = lane_count<A>(count);
  if constexpr (std::is_same_v<T, bool>) {
    store(reinterpret_cast<std::uint8_t*>(target), select(x != A{0}, Batch<A>(1), Batch<A>(0)), count);
  } else if constexpr (SameBits<A, T>) {
    store_bits(target, x, count);
  } else if constexpr (std::is_same_v<A, std::int32_t> && HoldsAll<A, T>) {
    store_narrow(target, bounded<A>(x, lowest<T>, highest<T>), count);
  } else if constexpr (std::is_same_v<A, float> && Integral<T> && sizeof(T) <= 2) {
    store(target, LowBits{xsimd::to_int(bounded<A>(x, lowest<T>, highest<T>))}, count);
  } else if constexpr (std::is_same_v<A, float> && Half<T>) {
    store_half<half_format<T>>(reinterpret_cast<std::uint16_t*>(target), x, count);
  } else if constexpr (std::is_same_v<A, double> && Real<T>) {
    store(target, narrow_to_half_batch(Half<T> ? round_to_odd(x) : x), used);
  } else {
    if constexpr (Real<A> && SameBits<BitsOf<A>, T>) {
      // Small integers, such as positions, stand in the low bits once the bias is added.
      const Batch<A> bias(rounding_bias<A>);
      if (all((abs(x) < rounding_bias<A> / 4) & (round_small(x) == x))) {
        return store_bits(
            target, xsimd::bitwise_cast<BitsOf<A>>(x + bias) - xsimd::bitwise_cast<BitsOf<A>>(bias), count);
      }
    }
    A values[Batch<A>::size];
    x.store_unaligned(values);
    for (int i = 0; i < used; ++i) target[i] = convert_value<T>(values[i]);
  }
}

/// A mask is stored as ones and zeros.
template <class T, class A, class Count>
LANEWISE_INLINE void store(T* target, Mask<A> mask, Count count) {
  store(target, select(mask, Batch<A>(1), Batch<A>(0)), count);
}

/// Repeats the first lane in the unused ones, so that a user's function sees only the user's values.
template <class Lanes, class Count>
LANEWISE_INLINE Lanes fill_unused(Lanes x, Count count) {
  if constexpr (AnyBatch<Lanes> && std::is_same_v<Count, int>) {
    return select(first_lanes<typename Lanes::value_type>(count), x, Lanes(x.first()));
  } else {
    return x;
  }
}

/// A record is a struct or array of nothing but batches: one lane of it describes one block of a tensor.
template <class A, class Record>
inline constexpr std::size_t field_count = sizeof(Record) / sizeof(Batch<A>);

template <class A, class Record>
using Fields = Batches<A, field_count<A, Record>>;

#ifdef __clang__  // Records may nest, and their fields are given in one flat list.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wmissing-braces"
#endif

/// The record whose field `i` is `field(i)`.
template <class A, class Record, class Field>
LANEWISE_INLINE Record make_record(const Field& field) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) LANEWISE_LAMBDA {
    return Record{field(I)...};
  }(std::make_index_sequence<field_count<A, Record>>{});
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

template <class A, class Record>
LANEWISE_INLINE Fields<A, Record> fields_of(const Record& record) {
  return make_record<A, Fields<A, Record>>([&](std::size_t i) {
    return load_bits<A>(reinterpret_cast<const std::byte*>(&record) + i * sizeof(Batch<A>), Whole{});
  });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
