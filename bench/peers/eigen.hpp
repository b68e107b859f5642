#pragma once

// Runs Eigen's array code under an OpenMP loop over rows or column strips.

#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

#include <algorithm>
#include <numeric>
#include <optional>

#include "harness/library.hpp"

namespace bench::eigen {

template <class T>
using Row = Eigen::Map<Eigen::Array<T, 1, Eigen::Dynamic>>;

template <class T>
using Strip =
    Eigen::Map<Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>, 0, Eigen::OuterStride<>>;

/// A value for each column of a strip, on the stack.
inline constexpr int strip_width = 512;
template <class T>
using Columns = Eigen::Array<T, 1, Eigen::Dynamic, Eigen::RowMajor, 1, strip_width>;

/// The first input as (outer, reduced, inner), of which the innermost that is present is contiguous.
struct Fold {
  struct Axis {
    Index extent = 1;
    Index stride = 1;
  };
  Axis outer, reduced, inner;
};

/// Fails if the axes do not merge that far, or if the output lies in another order than the input.
inline std::optional<Fold> fold(const Problem& problem) {
  const Array& x = problem.in[0];
  const Array& y = problem.out[0];
  std::vector<std::size_t> inner_first(x.rank());
  std::iota(inner_first.begin(), inner_first.end(), 0);
  std::erase_if(inner_first, [&](std::size_t axis) { return x.shape[axis] == 1; });
  std::ranges::sort(inner_first, {}, [&](std::size_t axis) { return x.strides[axis]; });
  if (inner_first.empty() || x.strides[inner_first[0]] != 1) return {};

  Fold folded;
  Index output_stride = 1;
  for (const std::size_t axis : inner_first) {
    const bool reduced = problem.reduces(axis);
    Fold::Axis& part = reduced ? folded.reduced : folded.reduced.extent > 1 ? folded.outer : folded.inner;
    if (part.extent == 1) part.stride = x.strides[axis];
    if (x.strides[axis] != part.stride * part.extent || (reduced && folded.outer.extent > 1) ||
        (y.shape[axis] > 1 && y.strides[axis] != output_stride))
      return {};
    part.extent *= x.shape[axis];
    output_stride *= y.shape[axis];
  }
  return folded;
}

/// Runs `body(i)` for each i below `count`: serially where that may be faster, and on all threads.
template <class Body>
Ways loop(const Problem& problem, Index count, Body body) {
  Ways ways;
  if (count == 1 || problem.in[0].size() < 100'000)
    ways.push_back({[=] {
      for (Index i = 0; i < count; ++i) body(i);
    }});
  if (count > 1)
    ways.push_back({[=] {
#pragma omp parallel for
      for (Index i = 0; i < count; ++i) body(i);
    }});
  return ways;
}

/// One row of a problem whose reduced axes are contiguous.
template <class T>
struct RowTask {
  Row<T> x(std::size_t input = 0) const { return {problem->in[input].as<T>() + row * stride, length}; }
  Row<T> parameter(std::size_t input) const { return {problem->in[input].as<T>(), length}; }
  Row<T> y(std::size_t output = 0) const { return {problem->out[output].as<T>() + row * length, length}; }
  T& result(std::size_t output = 0) const { return problem->out[output].as<T>()[row]; }
  Index& index() const { return problem->out[0].as<Index>()[row]; }

  const Problem* problem;
  Index row, length, stride;
};

/// Some columns of a problem whose contiguous axis is kept.
template <class T>
struct StripTask {
  Strip<T> x() const {
    T* const start = problem->in[0].as<T>() + outer * folded.outer.stride + first;
    return {start, folded.reduced.extent, width, Eigen::OuterStride<>(folded.reduced.stride)};
  }
  Strip<T> y() const {
    T* const start = problem->out[0].as<T>() + outer * folded.reduced.extent * folded.inner.extent + first;
    return {start, folded.reduced.extent, width, Eigen::OuterStride<>(folded.inner.extent)};
  }
  template <class Result = T>
  Row<Result> result() const {
    return {problem->out[0].as<Result>() + outer * folded.inner.extent + first, width};
  }

  /// The sums of `term(row)` over the rows. This is far faster than `colwise()`, which walks down columns.
  template <class Term>
  Columns<T> sum(Term term) const {
    Columns<T> sums = Columns<T>::Zero(width);
    for (Index row = 0; row < folded.reduced.extent; ++row) sums += term(x().row(row));
    return sums;
  }

  const Problem* problem;
  Fold folded;
  Index outer, first, width;
};

template <class T, class Along, class Across>
Ways traverse(const Problem& problem, Along along, Across across) {
  const std::optional<Fold> found = fold(problem);
  if (!found) return {};
  if (found->inner.extent == 1)
    return loop(problem, found->outer.extent, [=, p = &problem, folded = *found](Index row) {
      along(RowTask<T>{p, row, folded.reduced.extent, folded.outer.stride});
    });
  if constexpr (std::is_null_pointer_v<Across>) {
    return {};
  } else {
    const Index strips = (found->inner.extent + strip_width - 1) / strip_width;
    return loop(problem, found->outer.extent * strips, [=, p = &problem, folded = *found](Index task) {
      const Index first = task % strips * strip_width;
      across(StripTask<T>{p, folded, task / strips, first,
                          std::min<Index>(strip_width, folded.inner.extent - first)});
    });
  }
}

/// An operation from its code for a row and, if it has any, for a strip. Eigen computes in the element type,
/// so 16-bit types would not give the same result.
template <class Along, class Across = std::nullptr_t>
Offer offer(const char* operation, Along along, Across across = nullptr) {
  const auto prepare = [=](const Problem& problem) {
    return problem.spec.type == Type::f32 ? traverse<float>(problem, along, across)
                                          : traverse<double>(problem, along, across);
  };
  return {operation, prepare, {Type::f32, Type::f64}};
}

}  // namespace bench::eigen
