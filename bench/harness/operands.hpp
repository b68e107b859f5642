#pragma once

#include "harness/problem.hpp"
#include "harness/random.hpp"

namespace bench {

/// Appends operands to a problem, and counts their bytes towards its memory limit.
class Operands {
 public:
  Operands(Problem& target, double offset) : problem(target), offset_(offset) {}

  const Shape& shape() const { return problem.spec.shape; }
  Type type() const { return problem.spec.type; }

  /// The case's shape with the reduced axes as 1, and the number of elements behind each result.
  Shape reduced_shape() const;
  Index block_size() const { return product(shape()) / product(reduced_shape()); }

  /// Inputs of the case's shape and layout.
  Array data() { return noise(0.25 + offset_, 1); }
  Array noise(double mean, double deviation) { return noise(type(), mean, deviation); }
  Array noise(Type element, double mean, double deviation);

  /// A vector as long as the case's `axis`, with values near 1.
  void parameter(std::size_t axis);

  /// A vector of integers, uniform in [0, range).
  Array integers(Index count, Index range);

  Array input(const Array& array);

  /// An output of the case's shape: channels-last if the inputs are, else row-major.
  void output() { output(type()); }
  void output(Type element);
  void output(Type element, const Shape& extents);

  Problem& problem;
  Random random{1};

 private:
  void output(const Array& array);

  double offset_;
};

}  // namespace bench
