#pragma once

// Products on Eigen, each on the calling thread alone.

#include <lanewise/engine/scratch.hpp>
#include <lanewise/gemm/product.hpp>
#include <lanewise/interop/eigen_core.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Eigen adds to its result, so `beta` is applied first.
template <class A>
void scale_result(const MatrixProduct<A>& p) {
  if (p.beta == 1) return;
  for (Index i = 0; i < p.rows; ++i) {
    A* row = p.c.at(i, 0);
    for_each_batch<A>(p.columns, [&](Index j, auto count) {
      store(row + j, p.beta == 0 ? Batch<A>(0) : load<A>(row + j, count) * p.beta, count);
    });
  }
}

/// Eigen's block sizes for this machine, with the packed blocks in scratch memory.
template <class A>
class EigenBlocking : public Eigen::internal::level3_blocking<A, A> {
 public:
  EigenBlocking(Index rows, Index columns, Index depth) : blocks_(choose(rows, columns, depth)) {
    this->m_blockA = blocks_.data();
    this->m_blockB = blocks_.data() + size_of(this->m_mc);
  }

 private:
  Index size_of(Index side) const {
    return divide_up(side * this->m_kc, memory_alignment) * memory_alignment;
  }

  Index choose(Index rows, Index columns, Index depth) {
    this->m_mc = rows;
    this->m_nc = columns;
    this->m_kc = depth;
    Eigen::internal::computeProductBlockingSizes<A, A>(this->m_kc, this->m_mc, this->m_nc, Eigen::Index{1});
    return size_of(this->m_mc) + size_of(this->m_nc);
  }

  Scratch<A> blocks_;
};

/// Calls the routine behind Eigen's `operator*`, which itself would start OpenMP threads whatever the
/// executor and allocate on every call. Eigen wants contiguous columns, so it computes the transpose, `b' *
/// a'`.
template <int OrderOfB, int OrderOfA, class A>
void run_eigen_product(const MatrixProduct<A>& p) {
  using Routine = Eigen::internal::general_matrix_matrix_product<Eigen::Index, A, OrderOfB, false, A,
                                                                 OrderOfA, false, Eigen::ColMajor, 1>;
  EigenBlocking<A> blocking(p.columns, p.rows, p.depth);
  Routine::run(p.columns, p.rows, p.depth, p.b.data, p.b.row_stride * p.b.column_stride, p.a.data,
               p.a.row_stride * p.a.column_stride, p.c.data, 1, p.c.row_stride, p.alpha, blocking, nullptr);
}

template <class A>
void multiply_by_eigen(const MatrixProduct<A>& p) {
  using Eigen::ColMajor, Eigen::RowMajor;
  scale_result(p);
  if (p.b.column_stride == 1) {
    p.a.column_stride == 1 ? run_eigen_product<ColMajor, ColMajor>(p)
                           : run_eigen_product<ColMajor, RowMajor>(p);
  } else {
    p.a.column_stride == 1 ? run_eigen_product<RowMajor, ColMajor>(p)
                           : run_eigen_product<RowMajor, RowMajor>(p);
  }
}

template <int Order, class A>
void add_matrix_vector(Matrix<const A> matrix, const A* x, A* y, Index rows, Index depth, A alpha) {
  using Vector = Eigen::Matrix<A, Eigen::Dynamic, 1>;
  using Dense = Eigen::Matrix<A, Eigen::Dynamic, Eigen::Dynamic, Order>;
  const Eigen::OuterStride<> stride(matrix.row_stride * matrix.column_stride);
  const Eigen::Map<const Dense, Eigen::Unaligned, Eigen::OuterStride<>> map(matrix.data, rows, depth, stride);
  Eigen::Map<Vector>(y, rows).noalias() += alpha * map * Eigen::Map<const Vector>(x, depth);
}

/// A product with a few rows or a few columns, as that many products of a matrix and a vector. The matrix is
/// taken in slabs, which stay in cache from one vector to the next.
template <class A>
void multiply_by_vectors(const MatrixProduct<A>& p) {
  const bool few_columns = p.columns <= p.rows;
  const Matrix<const A> matrix = few_columns ? p.a : p.b.transposed();
  const Matrix<const A> vectors = few_columns ? p.b : p.a.transposed();
  const Matrix<A> results = few_columns ? p.c : p.c.transposed();
  const Index rows = greater(p.rows, p.columns);
  const Index count = lesser(p.rows, p.columns);
  const Index slab = count == 1 ? rows : lesser(rows, greater(32768 / p.depth / 8, 1) * 8);

  const Scratch<A> xs(count * p.depth);
  const Scratch<A> y(slab);
  copy_plane<Carrier<sizeof(A)>>(Matrix<A>{xs.data(), p.depth, 1}.plane(), vectors.transposed().plane(),
                                 count, p.depth);
  for (Index top = 0; top < rows; top += slab) {
    const Index height = lesser(rows - top, slab);
    const Matrix<const A> part{matrix.at(top, 0), matrix.row_stride, matrix.column_stride};
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < height; ++i) y[i] = p.beta == 0 ? 0 : p.beta * *results.at(top + i, j);
      if (part.column_stride == 1) {
        add_matrix_vector<Eigen::RowMajor>(part, &xs[j * p.depth], y.data(), height, p.depth, p.alpha);
      } else {
        add_matrix_vector<Eigen::ColMajor>(part, &xs[j * p.depth], y.data(), height, p.depth, p.alpha);
      }
      for (Index i = 0; i < height; ++i) *results.at(top + i, j) = y[i];
    }
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
