#pragma once

#include <lanewise/engine/plane.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A matrix of the arithmetic type. Strides are in elements; both are positive, and one of them is 1.
template <class A>
struct Matrix {
  A* data;
  Index row_stride;
  Index column_stride;

  LANEWISE_INLINE A* at(Index row, Index column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
  Plane plane() const {
    return {reinterpret_cast<Address>(data), row_stride * Index{sizeof(A)}, column_stride * Index{sizeof(A)}};
  }
};

/// `c = alpha * a * b + beta * c` for `a` of `rows` by `depth` and `b` of `depth` by `columns`, none of them
/// 0. The rows of `c` are contiguous, and it is not read if `beta` is 0.
template <class A>
struct MatrixProduct {
  Matrix<const A> a;
  Matrix<const A> b;
  Matrix<A> c;
  Index rows;
  Index columns;
  Index depth;
  A alpha;
  A beta;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
