#pragma once

// Products of two bfloat16 factors. Neighbours along the depth share a lane, so the tiles see matrices of
// `float` with half the depth.

#include <lanewise/gemm/tiles.hpp>
#include <lanewise/simd/pairs.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Computes a run of products from the factors as they are stored, in place of those that the product names.
/// Returns false, with nothing written, if they do not suit it.
template <class A>
using DirectProducts = bool (*)(Plane a, Plane b, MatrixProduct<A> p, BatchAxis run);

#ifdef LANEWISE_PAIRS

struct PairedTerms {
  LANEWISE_INLINE static Batch<float> add(Batch<float> a, Batch<float> b, Batch<float> sum) {
    return multiply_add_pairs(a, b, sum);
  }
};

/// Copies of some matrices, with the columns in pairs. A zero completes an odd one.
class PairedMatrices {
 public:
  PairedMatrices(Plane x, Index step, Index count, Index rows, Index columns)
      : pairs_(divide_up(columns, 2)),
        is_by_rows_(x.column_stride == 2),
        pitch_(is_by_rows_ ? pairs_ : divide_up(rows, max_lanes) * max_lanes),
        size_(pitch_ * (is_by_rows_ ? rows : pairs_)),
        is_shared_(step == 0),
        buffer_((is_shared_ ? 1 : count) * size_ + max_lanes) {
    Halves least(0xffff);
    for (Index i = 0; i < (is_shared_ ? 1 : count); ++i, x.address += step) {
      is_by_rows_ ? pair_by_rows(&buffer_[i * size_], x, rows, columns, least)
                  : pair_by_columns(&buffer_[i * size_], x, rows, columns, least);
    }
    // From 2^-56 up, all products and their sums are multiples of the least normal float.
    is_safe_ = all(least >= Halves(((127 - 56) << 7) - 1));
  }

  Matrix<const float> first() const {
    return {buffer_.data(), is_by_rows_ ? pitch_ : 1, is_by_rows_ ? 1 : pitch_};
  }
  Index step() const { return is_shared_ ? 0 : size_ * 4; }

  /// Whether no element is so small that the instruction could flush a result.
  bool is_safe() const { return is_safe_; }

 private:
  using Halves = Batch<std::uint16_t>;

  /// Stores a whole batch, and lowers `least` to one less than the least magnitude that is not zero.
  LANEWISE_INLINE static void put(float* target, Words pairs, Halves& least) {
    least = min(least, (xsimd::bitwise_cast<std::uint16_t>(pairs) & Halves(0x7fff)) - Halves(1));
    store_bits(target, pairs, Whole{});
  }

  LANEWISE_INLINE void pair_by_rows(float* target, Plane x, Index rows, Index columns, Halves& least) const {
    const Index whole = columns / 2, body = whole / max_lanes * max_lanes;
    const auto rest = static_cast<int>(whole - body);
    for (Index i = 0, pitch = pitch_; i < rows; ++i, target += pitch) {
      const auto* row = x.at<const std::uint16_t>(i, 0);
      for (Index j = 0; j < body; j += max_lanes)
        put(target + j, load_bits<std::int32_t>(row + 2 * j, Whole{}), least);
      const Words odd(columns % 2 == 0 ? 0 : read_carried(row + columns - 1));
      put(target + body,
          select(first_lanes<std::int32_t>(rest), load_bits<std::int32_t>(row + 2 * body, rest), odd), least);
    }
  }

  LANEWISE_INLINE void pair_by_columns(float* target, Plane x, Index rows, Index columns,
                                       Halves& least) const {
    for (Index j = 0, pitch = pitch_; j < columns; j += 2, target += pitch) {
      const bool is_odd = j + 1 == columns;
      const auto *first = x.at<const std::uint16_t>(0, j),
                 *second = x.at<const std::uint16_t>(0, is_odd ? j : j + 1);
      const Words kept(is_odd ? 0xffff : -1);
      for_each_batch<float>(rows, [&](Index i, auto count) LANEWISE_LAMBDA {
        put(target + i, (load_narrow(first + i, count) | load_narrow(second + i, count) << 16) & kept, least);
      });
    }
  }

  Index pairs_;
  bool is_by_rows_;
  Index pitch_;
  Index size_;
  bool is_shared_;
  bool is_safe_ = false;
  Scratch<float> buffer_;
};

/// A `DirectProducts`. It is a template so that only its users compile the tiles again.
template <std::same_as<float> A>
bool multiply_by_pairs(Plane a, Plane b, MatrixProduct<A> p, BatchAxis run) {
  const auto is_contiguous = [](Plane x) { return x.row_stride == 2 || x.column_stride == 2; };
  if (lesser(p.rows, p.columns) < 4 || p.depth <= lanes<A> / 2 || !is_contiguous(a) || !is_contiguous(b) ||
      !pairs_are_quick())
    return false;
  const PairedMatrices left(a, run.a, run.extent, p.rows, p.depth);
  const PairedMatrices right(b.transposed(), run.b, run.extent, p.columns, p.depth);
  if (!left.is_safe() || !right.is_safe()) return false;
  p.a = left.first(), run.a = left.step();
  p.b = right.first().transposed(), run.b = right.step();
  p.depth = divide_up(p.depth, 2);
  multiply_by_tiles<PairedTerms>(p, run);
  return true;
}

#endif

/// Null where there is no such way.
template <class A, class Left, class Right>
DirectProducts<A> direct_products() {
#ifdef LANEWISE_PAIRS
  if constexpr (std::is_same_v<A, float> && std::is_same_v<Left, bfloat16> && std::is_same_v<Right, bfloat16>)
    return &multiply_by_pairs<A>;
#endif
  return nullptr;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
