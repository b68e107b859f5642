#pragma once

// A register-tiled product for matrices so small that Eigen's packing of both factors costs as much as the
// arithmetic. It reads `a` where it lies, and packs `b` only where that pays.

#include <lanewise/engine/scratch.hpp>
#include <lanewise/gemm/lookahead.hpp>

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

/// How a tile adds to its sums.
struct PlainTerms {
  template <class A>
  LANEWISE_INLINE static Batch<A> add(Batch<A> a, Batch<A> b, Batch<A> sum) {
    return multiply_add(a, b, sum);
  }
};

/// Computes `height <= Rows` rows of a panel from row `top` on. The last of its `Across` batches has `last`
/// lanes.
template <class Terms, std::size_t Rows, std::size_t Across, class A, class Count>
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

  const A* b = p.b.data;
  const Index a_step = p.a.column_stride;
  const Index b_step = p.b.row_stride;
  for (Index k = 0, depth = p.depth; k < depth; ++k) {
    Batch<A> right[Across];
    unroll<Across>([&](std::size_t j) LANEWISE_LAMBDA { right[j] = load_batch(b + k * b_step, j); });
    unroll<Rows>([&](std::size_t i) LANEWISE_LAMBDA {
      const Batch<A> left(a[i][k * a_step]);
      unroll<Across>([&](std::size_t j)
                         LANEWISE_LAMBDA { sums[i][j] = Terms::add(left, right[j], sums[i][j]); });
    });
  }

  const A alpha = p.alpha;
  const A beta = p.beta;
  const Matrix<A> c = p.c;
  unroll<Rows>([&](std::size_t i) LANEWISE_LAMBDA {
    if (static_cast<Index>(i) >= height) return;
    A* row = c.at(top + static_cast<Index>(i), 0);
    unroll<Across>([&](std::size_t j) LANEWISE_LAMBDA {
      A* target = row + j * Batch<A>::size;
      j + 1 < Across ? update(target, sums[i][j], alpha, beta, Whole{})
                     : update(target, sums[i][j], alpha, beta, last);
    });
  });
}

/// Leaves `first` anywhere along the run.
template <class Terms, std::size_t Across, class A, class Count>
LANEWISE_KERNEL LANEWISE_NOINLINE void multiply_panels(MatrixProduct<A>& first, const BatchAxis& run,
                                                       Count last, Lookahead& next) {
  constexpr Index tall = Across < panel_batches ? 8 : 6;
  // A narrow panel gains by a copy that stays in registers, which a wider one cannot spare.
  std::conditional_t<Across == 1, MatrixProduct<A>, MatrixProduct<A>&> p = first;
  for (Index i = 0; i < run.extent; ++i, advance(p, run)) {
    Index top = 0;
    for (; p.rows - top > 4; top += tall) {
      next.fetch_share();
      multiply_tile<Terms, tall, Across>(p, top, lesser(p.rows - top, tall), last);
    }
    for (; top < p.rows; top += 2) multiply_tile<Terms, 2, Across>(p, top, lesser(p.rows - top, 2), last);
  }
}

/// Products whose `b` has contiguous rows of at most `Across` batches.
template <class Terms, std::size_t Across = panel_batches, class A>
LANEWISE_INLINE void multiply_narrow(MatrixProduct<A>& p, const BatchAxis& run, Lookahead& next) {
  const auto last = static_cast<int>(p.columns) - static_cast<int>(Across - 1) * lanes<A>;
  if constexpr (Across == panel_batches) {
    if (last == lanes<A>) return multiply_panels<Terms, Across>(p, run, Whole{}, next);
  }
  if constexpr (Across > 1) {
    if (last <= 0) return multiply_narrow<Terms, Across - 1>(p, run, next);
  }
  multiply_panels<Terms, Across>(p, run, last, next);
}

inline constexpr Index deepest_panel = 256;

/// A narrow panel spends its time on loads, so the last few are made narrower rather than leave one.
template <class A>
Index next_panel_width(Index columns) {
  constexpr Index most = panel_batches;
  const Index batches = divide_up(columns, lanes<A>), panels = divide_up(batches, most);
  return lesser(columns, (batches <= panels * (most - 1) ? most - 1 : most) * lanes<A>);
}

/// Cuts a product into panels. If there is a buffer `packed`, each panel of `b` is first copied to it.
template <class Terms, class A>
void multiply_by_panels(const MatrixProduct<A>& whole, Index depth, A* packed, Lookahead next) {
  constexpr Index tallest = 1920 / sizeof(A);  // A block of `a` then takes about half a megabyte of cache.
  MatrixProduct<A> p = whole;
  for (Index top = 0; top < whole.rows; top += tallest) {
    p.rows = lesser(whole.rows - top, tallest);
    for (Index front = 0; front < whole.depth; front += depth) {
      p.depth = lesser(whole.depth - front, depth);
      p.beta = front == 0 ? whole.beta : 1;
      for (Index left = 0; left < whole.columns; left += p.columns) {
        p.columns = next_panel_width<A>(whole.columns - left);
        p.a.data = whole.a.at(top, front);
        p.b = {whole.b.at(front, left), whole.b.row_stride, whole.b.column_stride};
        p.c.data = whole.c.at(top, left);
        if (packed != nullptr) {
          const Matrix<const A> panel{packed, divide_up(p.columns, lanes<A>) * lanes<A>, 1};
          copy_plane<Carrier<sizeof(A)>>(panel.plane(), p.b.plane(), p.depth, p.columns);
          p.b = panel;
        }
        multiply_narrow<Terms>(p, {}, next);
      }
    }
  }
}

template <class Terms, class A>
void multiply_by_tiles(MatrixProduct<A>& p, const BatchAxis& run) {
  constexpr Index width = panel_width<A>;
  // The second-level cache feeds a tile fast enough, unless the rows of a panel lie so far apart that they
  // fill few of its sets.
  const bool is_spread = p.b.row_stride * Index{sizeof(A)} >= 2048;
  const bool packs = p.b.column_stride != 1 || p.rows > (is_spread ? 16 : 256);
  const bool looks_ahead = Lookahead::pays(p, run);
  if (!packs && !looks_ahead && p.columns <= width && p.depth <= deepest_panel) {
    Lookahead none;
    return multiply_narrow<Terms>(p, run, none);
  }
  const Index layers = divide_up(p.depth, deepest_panel), depth = divide_up(p.depth, layers);
  const Index fewest_tiles = p.rows / 8 * divide_up(p.columns, width) * layers;
  const Scratch<A> packed(packs ? (depth + 1) * width : 0);
  for (Index i = 0; i < run.extent; ++i, advance(p, run)) {
    const Lookahead next = looks_ahead && i + 1 < run.extent ? Lookahead(p, run, fewest_tiles) : Lookahead();
    multiply_by_panels<Terms>(p, depth, packs ? packed.data() : nullptr, next);
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
