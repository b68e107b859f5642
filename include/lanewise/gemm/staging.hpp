#pragma once

// Brings matrices of any element type and strides into the form that the kernels take, a block at a time.

#include <lanewise/gemm/eigen.hpp>
#include <lanewise/gemm/pairs.hpp>
#include <lanewise/gemm/tiny.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A `PlaneCopy` that converts, by way of the arithmetic type.
template <class To, class From, class A>
void convert_plane(Plane target, Plane source, Index rows, Index columns) {
  const bool contiguous = target.column_stride == sizeof(To) && source.column_stride == sizeof(From);
  if (target.row_stride == columns * target.column_stride &&
      source.row_stride == columns * source.column_stride)
    columns *= std::exchange(rows, 1);
  for (Index i = 0; i < rows; ++i) {
    if (contiguous) {
      for_each_batch<A>(columns, [&](Index j, auto count) LANEWISE_LAMBDA {
        store(target.at<To>(i, 0) + j, load<A>(source.at<const From>(i, 0) + j, count), count);
      });
    } else {
      for (Index j = 0; j < columns; ++j) *target.at<To>(i, j) = convert<To>(*source.at<const From>(i, j));
    }
  }
}

/// Copies `count` matrices, each of which lies some bytes after the last, in one piece if they are evenly
/// stacked.
inline void copy_matrices(PlaneCopy copy, Plane target, Index target_step, Plane source, Index source_step,
                          Index count, Index rows, Index columns) {
  if (target_step == rows * target.row_stride && source_step == rows * source.row_stride)
    rows *= std::exchange(count, 1);
  for (; count > 0; --count, target.address += target_step, source.address += source_step)
    copy(target, source, rows, columns);
}

/// One matrix of a user's view.
template <class A>
struct StoredMatrix {
  Plane plane;
  bool is_arithmetic;  // Its elements are `A`.
  PlaneCopy read;

  static constexpr Index size = sizeof(A);

  bool is_row_major() const { return is_arithmetic && plane.column_stride == size && plane.row_stride > 0; }
  bool is_usable() const {
    return is_row_major() || (is_arithmetic && plane.row_stride == size && plane.column_stride > 0);
  }

  template <class T>
  Matrix<T> in_place(Index row, Index column) const {
    return {plane.at<T>(row, column), plane.row_stride / size, plane.column_stride / size};
  }

  /// A block of this matrix and of the next `count - 1`, which are `step` bytes apart. If they are not
  /// usable as they are, they are converted into `buffer`, and `step` changes to that of the copies.
  Matrix<const A> blocks(Index row, Index column, Index rows, Index columns, Index count, Index& step,
                         A* buffer) const {
    if (is_usable()) return in_place<const A>(row, column);
    const bool by_rows = magnitude(plane.column_stride) <= magnitude(plane.row_stride);
    const Plane source = plane.from(row, column);
    if (!by_rows) std::swap(rows, columns);
    const Matrix<const A> copy{buffer, columns, 1};
    const Index source_step = std::exchange(step, step == 0 ? 0 : rows * columns * size);
    copy_matrices(read, copy.plane(), step, by_rows ? source : source.transposed(), source_step,
                  step == 0 ? 1 : count, rows, columns);
    return by_rows ? copy : copy.transposed();
  }
};

/// A `MatrixProduct` of stored matrices, whose `depth` may be 0.
template <class A>
struct StoredProduct {
  StoredMatrix<A> a;
  StoredMatrix<A> b;
  StoredMatrix<A> c;
  PlaneCopy write;
  DirectProducts<A> direct;  // May be null.
  Index rows;
  Index columns;
  Index depth;
  A alpha;
  A beta;
};

template <class A>
void advance(StoredProduct<A>& p, const BatchAxis& axis, Index steps) {
  p.a.plane.address += steps * axis.a;
  p.b.plane.address += steps * axis.b;
  p.c.plane.address += steps * axis.c;
}

/// Picks the kernel for a run of products by their shape and layout. Leaves `p` anywhere along the run.
template <class A>
LANEWISE_INLINE void multiply(MatrixProduct<A>& p, const BatchAxis& run) {
  if constexpr (lanes<A> >= 8) {  // Narrower units have no quick shuffle by a register.
    if (TinyProducts<A>::suit(p, run)) return TinyProducts<A>::multiply(p, run);
  }
  // Tiles spread their lanes over the columns of `b`. Where those are few, or need a transposition that few
  // rows of `a` must pay for, dot products along the depth do better.
  const Index few = lesser(p.rows, p.columns);
  const bool along_depth = p.columns <= p.rows ? p.a.column_stride == 1 : p.b.column_stride != 1;
  const bool is_thin = along_depth ? few <= 3 : few == 1 && p.columns > panel_width<A>;
  const bool by_vectors = is_thin && p.depth >= 32;
  if (!by_vectors && lesser(few, p.depth) < 512) return multiply_by_tiles<PlainTerms>(p, run);
  for (Index i = 0; i < run.extent; ++i, advance(p, run))
    by_vectors ? multiply_by_vectors(p) : multiply_by_eigen(p);
}

/// The sums of a block of `c` stay in the arithmetic type until they are complete, and so are rounded once.
/// Small products are converted several at a time.
template <class A>
LANEWISE_NOINLINE void multiply_in_blocks(StoredProduct<A> p, const BatchAxis& run) {
  // A thin product uses each converted element only a few times, so its blocks are kept within the cache.
  const Index side = lesser(p.rows, p.columns) < 64 ? 192 : 512;
  const Index rows = lesser(p.rows, side), columns = lesser(p.columns, side), depth = lesser(p.depth, 512);
  const Index together = lesser(4096 / ((rows + columns) * depth + rows * columns) + 1, run.extent);
  const bool stages_c = !p.c.is_row_major();
  const Scratch<A> a(p.a.is_usable() ? 0 : together * rows * depth);
  const Scratch<A> b(p.b.is_usable() ? 0 : together * depth * columns);
  const Scratch<A> c(stages_c ? together * rows * columns : 0);

  const auto multiply_block = [&](Index count, Index top, Index left) {
    const Index height = lesser(p.rows - top, rows), width = lesser(p.columns - left, columns);
    const Plane home = p.c.plane.from(top, left);
    const Matrix<A> sums = stages_c ? Matrix<A>{c.data(), width, 1} : p.c.template in_place<A>(top, left);
    const Index step = stages_c ? height * width * Index{sizeof(A)} : run.c;
    if (stages_c && p.beta != 0)
      copy_matrices(p.c.read, sums.plane(), step, home, run.c, count, height, width);
    for (Index i = 0; p.depth == 0 && i < count; ++i)
      scale_result(MatrixProduct<A>{
          {}, {}, {moved(sums.data, i * step), sums.row_stride, 1}, height, width, 0, p.alpha, p.beta});
    for (Index front = 0; front < p.depth; front += depth) {
      const Index length = lesser(p.depth - front, depth);
      BatchAxis part{count, run.a, run.b, step};
      MatrixProduct<A> block{{}, {}, sums, height, width, length, p.alpha, front == 0 ? p.beta : 1};
      if (p.direct != nullptr &&
          p.direct(p.a.plane.from(top, front), p.b.plane.from(front, left), block, part))
        continue;
      block.a = p.a.blocks(top, front, height, length, count, part.a, a.data());
      block.b = p.b.blocks(front, left, length, width, count, part.b, b.data());
      multiply(block, part);
    }
    if (stages_c) copy_matrices(p.write, home, run.c, sums.plane(), step, count, height, width);
  };
  for (Index done = 0; done < run.extent; done += together, advance(p, run, together)) {
    for (Index top = 0; top < p.rows; top += rows) {
      for (Index left = 0; left < p.columns; left += columns)
        multiply_block(lesser(run.extent - done, together), top, left);
    }
  }
}

template <class A>
LANEWISE_INLINE void multiply(const StoredProduct<A>& p, const BatchAxis& run) {
  if (!p.a.is_usable() || !p.b.is_usable() || !p.c.is_row_major() || p.depth == 0)
    return multiply_in_blocks(p, run);
  MatrixProduct<A> first{p.a.template in_place<const A>(0, 0),
                         p.b.template in_place<const A>(0, 0),
                         p.c.template in_place<A>(0, 0),
                         p.rows,
                         p.columns,
                         p.depth,
                         p.alpha,
                         p.beta};
  multiply(first, run);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
