#pragma once

#include <lanewise/simd/move.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Gives each key an unsigned code that rises with it, or falls if `descending`. Both zeros have one code,
/// and every NaN counts as the largest key.
template <Element Key>
class KeyOrder {
 public:
  using Code = std::conditional_t<sizeof(Key) <= 4, std::uint32_t, std::uint64_t>;

  /// A code less half its range, as SIMD units compare signed integers.
  using Score = std::make_signed_t<Code>;

  explicit KeyOrder(bool descending = false) : flip_(descending ? ~Code{0} : 0) {
    if (Real<Key> || std::is_signed_v<Key>) flip_ ^= top_bit;
  }

  LANEWISE_INLINE Code operator()(Key key) const {
    if constexpr (Real<Key>) {
      constexpr Code infinite = infinity_bits();
      const Code bits = detail::bit_cast<std::conditional_t<Half<Key>, std::uint16_t, Code>>(key);
      const Code size = bits & (sign - 1);
      const Code negative = 0 - bits / sign;
      return (size > infinite ? infinite + 1 : (size ^ negative) - negative) ^ flip_;
    } else {
      return static_cast<Code>(key) ^ flip_;
    }
  }

  /// The scores of `count` adjacent keys.
  template <class Count>
  LANEWISE_INLINE Batch<Score> scores(const Key* keys, Count count) const {
    Batch<Score> bits;
    if constexpr (sizeof(Key) == sizeof(Score)) {
      bits = load_bits<Score>(keys, count);
    } else if constexpr (Integral<Key>) {
      bits = load_narrow(keys, count);
    } else {
      bits = load_narrow(
          reinterpret_cast<const std::conditional_t<Half<Key>, std::int16_t, std::int8_t>*>(keys), count);
    }
    if constexpr (Real<Key>) {
      constexpr Score infinite = infinity_bits();
      const Batch<Score> size = bits & static_cast<Score>(sign - 1);
      bits = select(size > infinite, Batch<Score>(infinite + 1), select(bits < Score{0}, -size, size));
    }
    return bits ^ static_cast<Score>(flip_ ^ top_bit);
  }

  static Code code_of(Score score) { return static_cast<Code>(score) ^ top_bit; }

 private:
  static constexpr Code top_bit = Code{1} << (8 * sizeof(Code) - 1);
  static constexpr Code sign = Code{1} << (8 * sizeof(Key) - 1);

  static constexpr Code infinity_bits() {
    if constexpr (Half<Key>) {
      return HalfLayout<half_format<Key>>::infinity;
    } else {
      return detail::bit_cast<Code>(infinity<Key>);
    }
  }

  Code flip_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
