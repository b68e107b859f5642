#pragma once

// A register-tiled product for matrices so small that Eigen's packing of both factors costs as much as the
// arithmetic. It reads `a` where it lies, and packs `b` only where that pays.

#include <lanewise/engine/scratch.hpp>
#include <lanewise/gemm/product.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_registers = 16;
#endif

/// The batches across a panel of `b`. Six rows of sums then fill three quarters of the registers.
inline constexpr std::size_t panel_batches = vector_registers / 8;

template <class A>
inline constexpr Index panel_width = panel_batches * lanes<A>;

/// Computes `height <= Rows` rows of a panel from row `top` on. The last of its `Across` batches has `last`
/// lanes.
template <std::size_t Rows, std::size_t Across, class A, class Count>
LANEWISE_INLINE void multiply_tile(const MatrixProduct<A>& p, Index top, Index height, Count last) {
  const auto load_batch = [&](const A* row, std::size_t j) LANEWISE_LAMBDA {
    const A* source = row + j * Batch<A>::size;
    return j + 1 < Across ? load<A>(source, Whole{}) : load<A>(source, last);
  };
  const A* a[Rows];
  Batch<A> sums[Rows][Across];
  unroll<Rows>([&](std::size_t i) LANEWISE_LAMBDA {
    a[i] = p.a.at(top + lesser(static_cast<Index>(i), height - 1), 0);  // Spare rows repeat the last one.
    unroll<Across>([&](std::size_t j) LANEWISE_LAMBDA { sums[i][j] = Batch<A>(0); });
  });

  // The rows of `c` lie too far apart for the hardware to see them coming.
  if constexpr (std::is_same_v<Count, Whole>) {
    for (Index i = 0; i < height; ++i) {
      const auto row = reinterpret_cast<Address>(p.c.at(top + i, 0));
      for (Index byte = 0; byte < Index{Across} * batch_bytes; byte += 64) prefetch(row + byte);
    }
  }

  const A* b = p.b.data;
  const Index a_step = p.a.column_stride;
  const Index b_step = p.b.row_stride;
  for (Index k = 0, depth = p.depth; k < depth; ++k) {
    Batch<A> right[Across];
    unroll<Across>([&](std::size_t j) LANEWISE_LAMBDA { right[j] = load_batch(b + k * b_step, j); });
    unroll<Rows>([&](std::size_t i) LANEWISE_LAMBDA {
      const Batch<A> left(a[i][k * a_step]);
      unroll<Across>([&](std::size_t j) LANEWISE_LAMBDA { sums[i][j] = fma(left, right[j], sums[i][j]); });
    });
  }

  const A alpha = p.alpha;
  const A beta = p.beta;
  const Matrix<A> c = p.c;
  unroll<Rows>([&](std::size_t i) LANEWISE_LAMBDA {
    if (static_cast<Index>(i) >= height) return;
    A* row = c.at(top + static_cast<Index>(i), 0);
    unroll<Across>([&](std::size_t j) LANEWISE_LAMBDA {
      Batch<A> result = sums[i][j] * alpha;
      if (beta != 0) result = fma(Batch<A>(beta), load_batch(row, j), result);
      A* target = row + j * Batch<A>::size;
      j + 1 < Across ? store(target, result, Whole{}) : store(target, result, last);
    });
  });
}

template <std::size_t Across, class A, class Count>
LANEWISE_KERNEL LANEWISE_NOINLINE void multiply_panel(const MatrixProduct<A>& p, Count last) {
  constexpr Index tall = Across < panel_batches ? 8 : 6;
  Index top = 0;
  for (; p.rows - top > 4; top += tall) multiply_tile<tall, Across>(p, top, lesser(p.rows - top, tall), last);
  for (; top < p.rows; top += 2) multiply_tile<2, Across>(p, top, lesser(p.rows - top, 2), last);
}

/// A product whose `b` has contiguous rows of at most `Across` batches.
template <std::size_t Across = panel_batches, class A>
LANEWISE_INLINE void multiply_narrow(const MatrixProduct<A>& p) {
  const auto last = static_cast<int>(p.columns) - static_cast<int>(Across - 1) * lanes<A>;
  if constexpr (Across == panel_batches) {
    if (last == lanes<A>) return multiply_panel<Across>(p, Whole{});
  }
  if constexpr (Across > 1) {
    if (last <= 0) return multiply_narrow<Across - 1>(p);
  }
  multiply_panel<Across>(p, last);
}

template <class A>
void multiply_by_tiles(const MatrixProduct<A>& whole) {
  constexpr Index width = panel_width<A>;
  constexpr Index deepest = 256;
  constexpr Index tallest = 1920 / sizeof(A);  // A block of `a` then takes about half a megabyte of cache.
  // A panel whose rows lie far apart fills few sets of the cache, so packing it pays off sooner.
  const bool packs = whole.b.column_stride != 1 || whole.rows > (whole.b.row_stride <= width ? 64 : 16);
  if (!packs && whole.columns <= width && whole.depth <= deepest) return multiply_narrow(whole);

  const Index depth = divide_up(whole.depth, divide_up(whole.depth, deepest));
  const Scratch<A> packed(packs ? (depth + 1) * width : 0);
  MatrixProduct<A> p = whole;
  for (Index top = 0; top < whole.rows; top += tallest) {
    p.rows = lesser(whole.rows - top, tallest);
    for (Index front = 0; front < whole.depth; front += depth) {
      p.depth = lesser(whole.depth - front, depth);
      p.beta = front == 0 ? whole.beta : 1;
      p.a.data = whole.a.at(top, front);
      for (Index left = 0; left < whole.columns; left += width) {
        p.columns = lesser(whole.columns - left, width);
        p.c.data = whole.c.at(top, left);
        p.b = {whole.b.at(front, left), whole.b.row_stride, whole.b.column_stride};
        if (packs) {
          const Matrix<const A> panel{packed.data(), divide_up(p.columns, lanes<A>) * lanes<A>, 1};
          copy_plane<Carrier<sizeof(A)>>(panel.plane(), p.b.plane(), p.depth, p.columns);
          p.b = panel;
        }
        multiply_narrow(p);
      }
    }
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
