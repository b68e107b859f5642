#pragma once

// Brings matrices of any element type and strides into the form that the kernels take, a block at a time.

#include <lanewise/gemm/eigen.hpp>
#include <lanewise/gemm/tiles.hpp>
#include <lanewise/gemm/tiny.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

inline Plane transposed(Plane x) { return {x.address, x.column_stride, x.row_stride}; }

inline Plane from_corner(Plane x, Index row, Index column) {
  return {x.address + row * x.row_stride + column * x.column_stride, x.row_stride, x.column_stride};
}

/// A `PlaneCopy` that converts, by way of the arithmetic type.
template <class To, class From, class A>
void convert_plane(Plane target, Plane source, Index rows, Index columns) {
  const bool contiguous = target.column_stride == sizeof(To) && source.column_stride == sizeof(From);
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

  /// A block of the matrix, which is first converted into `buffer` if it is not usable as it is.
  Matrix<const A> block(Index row, Index column, Index rows, Index columns, A* buffer) const {
    if (is_usable()) return in_place<const A>(row, column);
    const Plane source = from_corner(plane, row, column);
    if (magnitude(plane.column_stride) <= magnitude(plane.row_stride)) {
      read(Matrix<A>{buffer, columns, 1}.plane(), source, rows, columns);
      return {buffer, columns, 1};
    }
    read(Matrix<A>{buffer, rows, 1}.plane(), transposed(source), columns, rows);
    return {buffer, 1, rows};
  }
};

/// A `MatrixProduct` of stored matrices, whose `depth` may be 0.
template <class A>
struct StoredProduct {
  StoredMatrix<A> a;
  StoredMatrix<A> b;
  StoredMatrix<A> c;
  PlaneCopy write;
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

/// Picks the kernel for a run of products by their shape and layout.
template <class A>
LANEWISE_INLINE void multiply(MatrixProduct<A>&& p, const BatchAxis& run = {}) {
  if constexpr (lanes<A> >= 8) {  // Narrower units have no quick shuffle by a register.
    if (TinyProducts<A>::suit(p, run)) return TinyProducts<A>::multiply(p, run);
  }
  // Tiles spread their lanes over the columns of `b`. Where those are few, or need a transposition that few
  // rows of `a` must pay for, dot products along the depth do better.
  const Index few = lesser(p.rows, p.columns);
  const bool along_depth = p.columns <= p.rows ? p.a.column_stride == 1 : p.b.column_stride != 1;
  const bool is_thin = along_depth ? few <= 3 : few == 1 && p.columns > panel_width<A>;
  const bool by_vectors = is_thin && p.depth >= 32;
  if (!by_vectors && lesser(few, p.depth) < 512) return multiply_by_tiles(p, run);
  for (Index i = 0; i < run.extent; ++i, advance(p, run))
    by_vectors ? multiply_by_vectors(p) : multiply_by_eigen(p);
}

/// The sums of a block of `c` stay in the arithmetic type until they are complete, and so are rounded once.
template <class A>
LANEWISE_NOINLINE void multiply_in_blocks(const StoredProduct<A>& p) {
  // A thin product uses each converted element only a few times, so its blocks are kept within the cache.
  const Index side = lesser(p.rows, p.columns) < 64 ? 192 : 512;
  const Index rows = lesser(p.rows, side), columns = lesser(p.columns, side), depth = lesser(p.depth, 512);
  const bool stages_c = !p.c.is_row_major();
  const Scratch<A> a(p.a.is_usable() ? 0 : rows * depth);
  const Scratch<A> b(p.b.is_usable() ? 0 : depth * columns);
  const Scratch<A> c(stages_c ? rows * columns : 0);
  MatrixProduct<A> part{{}, {}, {}, 0, 0, 0, p.alpha, p.beta};
  for (Index top = 0; top < p.rows; top += rows) {
    for (Index left = 0; left < p.columns; left += columns) {
      const Plane home = from_corner(p.c.plane, top, left);
      part.rows = lesser(p.rows - top, rows);
      part.columns = lesser(p.columns - left, columns);
      part.beta = p.beta;
      part.c = stages_c ? Matrix<A>{c.data(), part.columns, 1} : p.c.template in_place<A>(top, left);
      if (stages_c && p.beta != 0) p.c.read(part.c.plane(), home, part.rows, part.columns);
      if (p.depth == 0) scale_result(part);
      for (Index front = 0; front < p.depth; front += depth, part.beta = 1) {
        part.depth = lesser(p.depth - front, depth);
        part.a = p.a.block(top, front, part.rows, part.depth, a.data());
        part.b = p.b.block(front, left, part.depth, part.columns, b.data());
        multiply(MatrixProduct<A>(part));
      }
      if (stages_c) p.write(home, part.c.plane(), part.rows, part.columns);
    }
  }
}

template <class A>
LANEWISE_INLINE void multiply(const StoredProduct<A>& p, const BatchAxis& run) {
  if (!p.a.is_usable() || !p.b.is_usable() || !p.c.is_row_major() || p.depth == 0) {
    StoredProduct<A> each = p;
    for (Index i = 0; i < run.extent; ++i, advance(each, run, 1)) multiply_in_blocks(each);
    return;
  }
  multiply(MatrixProduct<A>{p.a.template in_place<const A>(0, 0), p.b.template in_place<const A>(0, 0),
                            p.c.template in_place<A>(0, 0), p.rows, p.columns, p.depth, p.alpha, p.beta},
           run);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
