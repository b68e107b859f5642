#pragma once

// Shares a batch of products among threads.

#include <lanewise/engine/executor.hpp>
#include <lanewise/engine/saved_input.hpp>
#include <lanewise/gemm/staging.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// An operand of `batch_gemm`, whose last two axes are the matrix.
struct MatrixStack {
  Footprint view;
  bool is_arithmetic;
  PlaneCopy read;  // To the arithmetic type.
  PlaneCopy copy;  // As it is.

  /// Of an axis counted from the end: 1 for the columns, 2 for the rows, then the batch.
  Index extent(int back) const { return back <= view.shape->size() ? view.shape->end()[-back] : 1; }
  Index byte_stride(int back) const {
    return extent(back) > 1 ? view.strides->end()[-back] * view.element_size : 0;
  }

  /// The first matrix. An axis of extent 1 gets the stride that it would have if the matrix were dense.
  template <class A>
  StoredMatrix<A> first() const {
    const Index size = view.element_size;
    Plane plane{reinterpret_cast<Address>(view.data), byte_stride(2), byte_stride(1)};
    if (extent(1) == 1) plane.column_stride = plane.row_stride == size ? size * extent(2) : size;
    if (extent(2) == 1) plane.row_stride = plane.column_stride == size ? size * extent(1) : size;
    return {plane, is_arithmetic, read};
  }
};

inline void check_gemm(const MatrixStack& a, const MatrixStack& b, const MatrixStack& c) {
  const Dims &a_shape = *a.view.shape, &b_shape = *b.view.shape, &c_shape = *c.view.shape;
  require(a_shape.size() >= 2 && b_shape.size() >= 2 && c_shape.size() >= 2, "batch_gemm", "shapes ", a_shape,
          ", ", b_shape, " and ", c_shape, " must all have rank 2 or more");
  require(a.extent(1) == b.extent(2), "batch_gemm", "a of shape ", a_shape, " has ", a.extent(1),
          " columns, but b of shape ", b_shape, " has ", b.extent(2), " rows");
  bool fits = c.extent(2) == a.extent(2) && c.extent(1) == b.extent(1) &&
              c_shape.size() >= greater(a_shape.size(), b_shape.size());
  for (int back = 3; back <= c_shape.size(); ++back) {
    for (const Index extent : {a.extent(back), b.extent(back)})
      fits &= extent == 1 || extent == c.extent(back);
  }
  require(fits, "batch_gemm", "the product of shapes ", a_shape, " and ", b_shape, " does not broadcast to ",
          c_shape);
  require_distinct("batch_gemm", c.view);
}

template <class A>
class ProductBatch {
 public:
  ProductBatch(const MatrixStack& a, const MatrixStack& b, const MatrixStack& c, PlaneCopy write,
               DirectProducts<A> direct, A alpha, A beta)
      : first_{a.first<A>(), b.first<A>(), c.first<A>(), write, direct,
               c.extent(2),  c.extent(1),  a.extent(1),  alpha, beta} {
    for (int back = 3; back <= c.view.shape->size(); ++back) {
      const BatchAxis axis{c.extent(back), a.byte_stride(back), b.byte_stride(back), c.byte_stride(back)};
      if (axis.extent > 1 && !continues_rows(axis)) axes_[rank_++] = axis;
    }
    if (magnitude(first_.c.plane.row_stride) < magnitude(first_.c.plane.column_stride)) transpose();
  }

  void run(const Executor& on) const {
    Index count = 1;
    for (int i = 0; i < rank_; ++i) count *= axes_[i].extent;
    // In multiplications, of which many fit in the time that it takes to start a product or to fetch an
    // element.
    const Index rows = first_.rows, columns = first_.columns;
    const double work =
        static_cast<double>(count) * (static_cast<double>(rows + 8) * static_cast<double>(columns + 8) *
                                          static_cast<double>(first_.depth + 4) +
                                      1024);
    const int workers =
        workers_for(on, work < 0x1p62 ? static_cast<Index>(work) : INT64_MAX, 32768 * lanes<A> / 4);

    // Too few matrices to share out evenly are cut into as many pieces as there are threads.
    Index down = 1, across = 1;
    if (count % workers != 0 && count < 8 * workers) {
      for (down = workers; down > 1 && (workers % down != 0 || rows / down < columns / (workers / down) / 2);)
        --down;
      across = workers / down;
    }
    parallel_for(on, count * down * across, workers, [&](Index begin, Index end) {
      if (down * across == 1) return multiply_range(first_, begin, end);
      for (Index i = begin; i < end; ++i) {
        const StoredProduct<A> part = piece(i / across % down, down, i % across, across);
        if (part.rows > 0 && part.columns > 0) multiply_range(part, i / workers, i / workers + 1);
      }
    });
  }

 private:
  /// Takes an axis along which only further rows of `a` and `c` follow as part of one taller product.
  bool continues_rows(const BatchAxis& axis) {
    Plane &a = first_.a.plane, &c = first_.c.plane;
    const Index rows = first_.rows;
    if (axis.b != 0 || (rows > 1 && (axis.a != a.row_stride * rows || axis.c != c.row_stride * rows)))
      return false;
    a.row_stride = axis.a / rows;
    c.row_stride = axis.c / rows;
    first_.rows *= axis.extent;
    return true;
  }

  /// Computes `c' = b' * a'` instead.
  void transpose() {
    std::swap(first_.a, first_.b);
    std::swap(first_.rows, first_.columns);
    for (Plane* plane : {&first_.a.plane, &first_.b.plane, &first_.c.plane}) *plane = plane->transposed();
    for (int i = 0; i < rank_; ++i) std::swap(axes_[i].a, axes_[i].b);
  }

  StoredProduct<A> piece(Index row, Index down, Index column, Index across) const {
    const auto left_edge = [&](Index i) {
      return lesser(part_begin(divide_up(first_.columns, lanes<A>), across, i) * lanes<A>, first_.columns);
    };
    const Index top = part_begin(first_.rows, down, row);
    const Index left = left_edge(column);
    StoredProduct<A> part = first_;
    part.rows = part_begin(first_.rows, down, row + 1) - top;
    part.columns = left_edge(column + 1) - left;
    part.a.plane = part.a.plane.from(top, 0);
    part.b.plane = part.b.plane.from(0, left);
    part.c.plane = part.c.plane.from(top, left);
    return part;
  }

  void multiply_range(StoredProduct<A> p, Index begin, Index end) const {
    Index position[max_rank] = {};
    for (Index i = 0, rest = begin; i < rank_; rest /= axes_[i++].extent) {
      advance(p, axes_[i], position[i] = rest % axes_[i].extent);
    }
    for (BatchAxis run = axes_[0]; begin < end; begin += run.extent) {
      run.extent = lesser(axes_[0].extent - position[0], end - begin);
      multiply(p, run);
      advance(p, run, -std::exchange(position[0], 0));
      for (int i = 1; i < rank_; ++i) {
        advance(p, axes_[i], 1);
        if (++position[i] < axes_[i].extent) break;
        advance(p, axes_[i], -std::exchange(position[i], 0));
      }
    }
  }

  StoredProduct<A> first_;
  BatchAxis axes_[max_rank];  // Innermost first.
  int rank_ = 0;
};

template <class A>
void run_gemm(MatrixStack a, MatrixStack b, const MatrixStack& c, PlaneCopy write, DirectProducts<A> direct,
              A alpha, A beta, const Executor& on) {
  check_gemm(a, b, c);
  if (c.view.shape->product() == 0) return;
  const SavedInput saved_a(a.view, a.copy, overlap(a.view, c.view));
  const SavedInput saved_b(b.view, b.copy, overlap(b.view, c.view));
  ProductBatch<A>(a, b, c, write, direct, alpha, beta).run(on);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
