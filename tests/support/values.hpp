#pragma once

// A very small NumPy on `Real`, in which the references read like their formulas.

#include <initializer_list>
#include <span>
#include <vector>

#include "support/shape.hpp"

namespace lanewise_test {

/// A dense row-major tensor.
struct Values {
  Shape shape;
  std::vector<Real> data;

  Values(Real scalar) : data{scalar} {}
  Values(Shape extents, std::vector<Real> elements);

  Index size() const { return static_cast<Index>(data.size()); }
  Real& operator[](Index i) { return data[static_cast<std::size_t>(i)]; }
  Real operator[](Index i) const { return data[static_cast<std::size_t>(i)]; }
};

/// A tensor of rank 1.
Values list(std::vector<Real> elements);

/// `pattern`, over and over, in row-major order.
Values repeat(const std::vector<Real>& pattern, const Shape& shape);

/// 0, 1, 2, ... in row-major order.
Values count_up(const Shape& shape);

Values reshape(Values x, Shape shape);
Values broadcast_to(Values x, const Shape& shape);
Shape common_shape(const Shape& a, const Shape& b);

template <class Function>
Values each(Values x, Function function) {
  for (Real& value : x.data) value = function(value);
  return x;
}

template <class Function>
Values each(Values a, const Values& b, Function function) {
  if (b.shape.empty()) return each(std::move(a), [&](Real value) { return function(value, b[0]); });
  if (a.shape != b.shape) {
    const Shape shape = common_shape(a.shape, b.shape);
    return each(broadcast_to(std::move(a), shape), broadcast_to(b, shape), function);
  }
  for (Index i = 0; i < a.size(); ++i) a[i] = function(a[i], b[i]);
  return a;
}

Values operator+(Values a, const Values& b);
Values operator-(Values a, const Values& b);
Values operator*(Values a, const Values& b);
Values operator/(Values a, const Values& b);
Values equal(Values a, const Values& b);
Values maximum(Values a, const Values& b);  ///< NaN wins.
Values where(const Values& condition, Values chosen, const Values& otherwise);
Values abs(Values x);
Values sqrt(Values x);
Values exp(Values x);
Values log(Values x);
Values square(Values x);
Values round_to(Type type, Values x);

/// `a symbol b` for one of `+ - * /`, correctly rounded to `float` or `double`.
Values rounded(Type arithmetic, Values a, char symbol, const Values& b);

/// The elements that reduce to one result, in row-major order.
using Block = std::span<const Real>;

/// Reductions keep their axes, with extent 1.
Values reduce(const Values& x, const Shape& axes, Real (*function)(Block));
Values sum(const Values& x, const Shape& axes);
Values mean(const Values& x, const Shape& axes);
Values max(const Values& x, const Shape& axes);  ///< NaN wins; -infinity over no elements.

/// Sums over the axes along which `shape` broadcasts against `x`.
Values sum_to(const Values& x, const Shape& shape);

/// `x - mean(x)`, accurate however large the mean is.
Values deviations(const Values& x, const Shape& axes);

}  // namespace lanewise_test
