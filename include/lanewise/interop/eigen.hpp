#pragma once

// Opt-in: views of Eigen 3.4 or 5 objects, and Eigen maps of views. Nothing is copied.

#include <lanewise/core/tensor.hpp>
#include <lanewise/interop/eigen_core.hpp>

// Partial specializations, so that a program's own line for the same type is no redefinition.
template <std::same_as<Eigen::half> T>
inline constexpr lanewise::HalfFormat lanewise::half_format<T> = lanewise::HalfFormat::binary16;
template <std::same_as<Eigen::bfloat16> T>
inline constexpr lanewise::HalfFormat lanewise::half_format<T> = lanewise::HalfFormat::bfloat16;

namespace lanewise::inline LANEWISE_ISA {

/// A matrix, array, map, `Ref`, block or transpose: anything whose elements lie in memory. A temporary must
/// not own them.
template <class M, class Plain = std::remove_cvref_t<M>>
concept EigenMatrix = requires(Plain& matrix) {
  matrix.data();
  matrix.rowStride();
  matrix.colStride();
} && (std::is_lvalue_reference_v<M> || !std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>);

/// A `Tensor`, `TensorFixedSize` or `TensorMap`. Only the last may be a temporary.
template <class T, class Plain = std::remove_cvref_t<T>>
concept EigenTensor = requires(Plain& tensor) {
  Plain::NumIndices;
  Plain::Layout;
  tensor.data();
} && (std::is_lvalue_reference_v<T> || requires { typename Plain::StoragePointerType; });

namespace detail {

template <class Tensor>
Dims eigen_tensor_strides(const Dims& shape) {
  if (static_cast<int>(Tensor::Layout) == static_cast<int>(Eigen::RowMajor)) return row_major_strides(shape);
  Dims strides = Dims::filled(shape.size(), 1);
  for (int axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

}  // namespace detail

/// `view(m)(i, j)` is `m(i, j)`, in either storage order. What is a vector at compile time has rank 1.
template <class M>
  requires EigenMatrix<M> && (!ContiguousRange<M>)  // For some vectors, the view of a range does the same.
auto view(M&& matrix) {
  if constexpr (std::remove_cvref_t<M>::IsVectorAtCompileTime) {
    return lanewise::view(matrix.data(), {matrix.size()}, {matrix.innerStride()});
  } else {
    return lanewise::view(matrix.data(), {matrix.rows(), matrix.cols()},
                          {matrix.rowStride(), matrix.colStride()});
  }
}

/// `view(t)(i, j, ...)` is `t(i, j, ...)`, in either storage order.
template <EigenTensor T>
auto view(T&& tensor) {
  using Plain = std::remove_cvref_t<T>;
  Dims shape;
  for (Index axis = 0; axis < Index{Plain::NumIndices}; ++axis) {
    shape.push_back(tensor.dimension(static_cast<unsigned>(axis)));
  }
  return lanewise::view(tensor.data(), shape, detail::eigen_tensor_strides<Plain>(shape));
}

/// The map that `to_eigen` returns.
template <class T, class Plain =
                       Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>
using EigenMap = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>, Eigen::Unaligned,
                            Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// A matrix over the elements of a view of rank 2, or a single column over one of rank 1.
///
/// Errors: another rank.
template <LastingView X>
auto to_eigen(X&& x) {
  detail::require(x.rank() == 1 || x.rank() == 2, "to_eigen", "shape ", x.shape(), " is not of rank 1 or 2");
  const auto matrix = x.rank() == 1 ? x.unsqueeze(1) : detail::as_view(x);
  return EigenMap<typename decltype(matrix)::element_type>(matrix.data(), matrix.extent(0), matrix.extent(1),
                                                           {matrix.strides()[0], matrix.strides()[1]});
}

/// An `Eigen::TensorMap` of the given type over the elements of a view.
///
/// Errors: the view has another rank, or is not dense in the map's storage order.
template <EigenTensor TensorMap, LastingView X>
TensorMap to_eigen(X&& x) {
  constexpr int rank = TensorMap::NumIndices;
  detail::require(x.rank() == rank, "to_eigen", "shape ", x.shape(), " is not of rank ", rank);
  const Dims dense = detail::eigen_tensor_strides<TensorMap>(x.shape());
  typename TensorMap::Dimensions extents;
  for (int axis = 0; axis < rank; ++axis) {
    detail::require(x.strides()[axis] == dense[axis] || x.shape()[axis] == 1 || x.empty(), "to_eigen",
                    "shape ", x.shape(), " has strides ", x.strides(), ", but the tensor map needs ", dense);
    extents[static_cast<unsigned>(axis)] = static_cast<typename TensorMap::Index>(x.shape()[axis]);
  }
  return TensorMap(x.data(), extents);
}

}  // namespace lanewise::inline LANEWISE_ISA
