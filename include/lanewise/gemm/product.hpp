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

/// `target = alpha * sums + beta * target`
template <class A, class Count>
LANEWISE_INLINE void update(A* target, Batch<A> sums, A alpha, A beta, Count count) {
  sums *= alpha;
  store(target, beta == 0 ? sums : multiply_add(Batch<A>(beta), load<A>(target, count), sums), count);
}

/// An axis along which products of one shape follow each other.
struct BatchAxis {
  Index extent = 1;
  Index a = 0, b = 0, c = 0;  // Strides in bytes.
};

/// A pointer some bytes on, where there need be no element.
template <class T>
LANEWISE_INLINE T* moved(T* pointer, Index bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<Address>(pointer) + bytes);
}

/// Moves a product some steps along an axis.
template <class A>
LANEWISE_INLINE void advance(MatrixProduct<A>& p, const BatchAxis& axis, Index steps = 1) {
  p.a.data = moved(p.a.data, steps * axis.a);
  p.b.data = moved(p.b.data, steps * axis.b);
  p.c.data = moved(p.c.data, steps * axis.c);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
