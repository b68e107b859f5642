#pragma once

// Products whose rows are so short that several share a batch. Tiles would leave most lanes idle, and load
// each element of `a` on its own.

#include <lanewise/gemm/product.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A group of neighbouring rows of `a` is one batch, and so is the same group of `c`. For each step along the
/// depth, one shuffle spreads a column of the group over the lanes, and another repeats a row of `b`.
template <class A>
class TinyProducts {
 public:
  /// Setting up the shuffles and masks pays only over several products.
  static bool suit(const MatrixProduct<A>& p, const BatchAxis& run) {
    return 2 * greater(p.columns, p.depth) <= lanes<A> && p.rows > 1 && p.rows <= 32 && run.extent >= 4 &&
           is_dense(p.a, p.depth) && is_dense(p.b, p.columns) && is_dense(p.c, p.columns);
  }

  LANEWISE_NOINLINE static void multiply(MatrixProduct<A>& p, const BatchAxis& run) {
    const TinyProducts self(p);
    const Index tall = Index{most_groups} * self.group_;
    // Taller products are taken a band of rows at a time, as many together as stay in cache.
    const Index most = p.rows <= tall ? run.extent : 16;
    for (Index done = 0; done < run.extent; done += most, advance(p, run, most)) {
      const BatchAxis part{lesser(run.extent - done, most), run.a, run.b, run.c};
      for (Index top = 0; top < p.rows; top += tall)
        self.multiply_band(p, part, top, lesser(p.rows - top, tall));
    }
  }

 private:
  using Lane = std::make_unsigned_t<BitsOf<A>>;

  static constexpr std::size_t most_groups = 4;

  static bool is_dense(const auto& x, Index width) { return x.column_stride == 1 && x.row_stride == width; }

  explicit TinyProducts(const MatrixProduct<A>& p) : group_(lanes<A> / greater(p.columns, p.depth)) {
    Lane in_a[Batch<A>::size] = {}, in_b[Batch<A>::size] = {};
    for (Index row = 0; row < group_; ++row) {
      for (Index column = 0; column < p.columns; ++column) {
        in_a[row * p.columns + column] = static_cast<Lane>(row * p.depth);
        in_b[row * p.columns + column] = static_cast<Lane>(column);
      }
    }
    row_starts_ = load_bits<Lane>(in_a, Whole{});
    columns_ = load_bits<Lane>(in_b, Whole{});
  }

  /// Computes `height` rows of each product from `top` on. Only the last group may be short.
  template <std::size_t Groups = most_groups>
  LANEWISE_KERNEL LANEWISE_NOINLINE void multiply_band(const MatrixProduct<A>& p, BatchAxis run, Index top,
                                                       Index height) const {
    const Index last_height = height - Index{Groups - 1} * group_;
    if constexpr (Groups > 1) {
      if (last_height <= 0) return multiply_band<Groups - 1>(p, run, top, height);
    }
    const Index depth = p.depth, columns = p.columns, group = group_;
    const auto elements = [=](std::size_t i, Index width) LANEWISE_LAMBDA {
      return static_cast<int>((i + 1 < Groups ? group : last_height) * width);
    };
    const A alpha = p.alpha, beta = p.beta;
    const Batch<Lane> row_starts = row_starts_, repeated = columns_;
    const A *a = p.a.at(top, 0), *b = p.b.data;
    A* c = p.c.at(top, 0);
    for (Index left = run.extent; left > 0; --left) {
      Batch<A> rows[Groups], sums[Groups];
      unroll<Groups>([&](std::size_t i) LANEWISE_LAMBDA {
        const Index ahead = 2048 + static_cast<Index>(i) * batch_bytes;
        prefetch(reinterpret_cast<Address>(a) + ahead), prefetch(reinterpret_cast<Address>(b) + ahead),
            prefetch(reinterpret_cast<Address>(c) + ahead);
        rows[i] = load<A>(a + static_cast<Index>(i) * group * depth, elements(i, depth));
        sums[i] = Batch<A>(0);
      });
      Batch<Lane> picks = row_starts;
      for (const A *row = b, *end = b + depth * columns; row != end; row += columns, picks += Lane{1}) {
        const auto right = xsimd::swizzle(load<A>(row, static_cast<int>(columns)), repeated);
        unroll<Groups>([&](std::size_t i) LANEWISE_LAMBDA {
          sums[i] = multiply_add(xsimd::swizzle(rows[i], picks), right, sums[i]);
        });
      }
      unroll<Groups>([&](std::size_t i) LANEWISE_LAMBDA {
        update(c + static_cast<Index>(i) * group * columns, sums[i], alpha, beta, elements(i, columns));
      });
      a = moved(a, run.a), b = moved(b, run.b), c = moved(c, run.c);
    }
  }

  Index group_;
  Batch<Lane> row_starts_;  // For each lane of `c`, the lane where its row of `a` starts.
  Batch<Lane> columns_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
