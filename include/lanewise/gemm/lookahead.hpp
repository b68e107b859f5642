#pragma once

// Tiles reach their operands in an order that processors do not foresee. So each product of a long run
// fetches the next, a share of it before each tile.

#include <lanewise/core/memory.hpp>
#include <lanewise/gemm/product.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

class Lookahead {
 public:
  /// Whether two products fit the second-level cache but their run is likely to come from main memory, and
  /// each has enough arithmetic to hide the fetching.
  template <class A>
  static bool pays(const MatrixProduct<A>& p, const BatchAxis& run) {
    if (lesser(lesser(p.rows, p.columns), p.depth) < 32) return false;
    const Index bytes = ((p.rows + p.columns) * p.depth + p.rows * p.columns) * Index{sizeof(A)};
    return bytes >= 16 << 10 && bytes <= 512 << 10 && run.extent > (16 << 20) / bytes;
  }

  /// Fetches nothing.
  Lookahead() = default;

  /// Cuts what follows `p` along a `run` into a number of `shares`.
  template <class A>
  Lookahead(const MatrixProduct<A>& p, const BatchAxis& run, Index shares) {
    add(p.a, p.rows, p.depth, run.a, shares);
    add(p.b, p.depth, p.columns, run.b, shares);
    add(p.c, p.rows, p.columns, run.c, shares);
  }

  LANEWISE_INLINE void fetch_share() {
    for (int i = 0; i < count_; ++i) {
      Remainder& rest = remainders_[i];
      const Address stop = lesser(rest.begin + rest.share, rest.end);
      for (; rest.begin < stop; rest.begin += memory_alignment) prefetch(rest.begin);
    }
  }

 private:
  /// The bytes of a matrix that have not been fetched.
  struct Remainder {
    Address begin;
    Address end;
    Index share;
  };

  /// Leaves out a matrix that stays the same, or that has wide gaps.
  template <class T>
  void add(Matrix<T> x, Index rows, Index columns, Index distance, Index shares) {
    constexpr Index size = sizeof(T);
    const Index span = x.at(rows - 1, columns - 1) + 1 - x.data;
    if (distance == 0 || span > 2 * rows * columns) return;
    const Address begin = reinterpret_cast<Address>(x.data) + distance;
    remainders_[count_++] = {begin, begin + span * size, divide_up(span * size, shares)};
  }

  Remainder remainders_[3];
  int count_ = 0;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
