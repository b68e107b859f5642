#include "support/values.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace lanewise_test {
namespace {

Shape padded_to_rank(Shape shape, std::size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Values gather(const Values& x, const Shape& shape, const Shape& strides) {
  std::vector<Real> data;
  data.reserve(static_cast<std::size_t>(size_of(shape)));
  for_each_offset(shape, strides, [&](Index offset) { data.push_back(x[offset]); });
  return {shape, std::move(data)};
}

Real larger(Real a, Real b) { return a > b || std::isnan(a) ? a : b; }

// `Real` has only 11 bits more than double, which a long plain sum would use up.
Real careful_sum(Block block) {
  Real total = 0, lost = 0;
  for (const Real value : block) {
    const Real next = total + value;
    lost += std::abs(total) > std::abs(value) ? (total - next) + value : (value - next) + total;
    total = next;
  }
  return std::isfinite(total) ? total + lost : total;
}

}  // namespace

Values::Values(Shape extents, std::vector<Real> elements)
    : shape(std::move(extents)), data(std::move(elements)) {
  if (size() != size_of(shape)) throw std::logic_error("the values do not fill " + to_string(shape));
}

Values list(std::vector<Real> elements) {
  const auto size = static_cast<Index>(elements.size());
  return {{size}, std::move(elements)};
}

Values repeat(const std::vector<Real>& pattern, const Shape& shape) {
  std::vector<Real> data(static_cast<std::size_t>(size_of(shape)));
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = pattern[i % pattern.size()];
  return {shape, std::move(data)};
}

Values count_up(const Shape& shape) {
  Values x = broadcast_to(0, shape);
  std::iota(x.data.begin(), x.data.end(), Real{0});
  return x;
}

Values reshape(Values x, Shape shape) { return {std::move(shape), std::move(x.data)}; }

Shape common_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return common_shape(b, a);
  Shape shape = padded_to_rank(b, a.size());
  for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = shape[i] == 1 ? a[i] : shape[i];
  return shape;
}

Values broadcast_to(Values x, const Shape& shape) {
  if (x.shape == shape) return x;
  const Shape own = padded_to_rank(x.shape, shape.size());
  Shape strides = strides_of(own);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] == shape[i]) continue;
    if (own[i] != 1) throw std::logic_error(to_string(own) + " does not broadcast to " + to_string(shape));
    strides[i] = 0;
  }
  return gather(x, shape, strides);
}

Values operator+(Values a, const Values& b) { return each(std::move(a), b, std::plus{}); }
Values operator-(Values a, const Values& b) { return each(std::move(a), b, std::minus{}); }
Values operator*(Values a, const Values& b) { return each(std::move(a), b, std::multiplies{}); }
Values operator/(Values a, const Values& b) { return each(std::move(a), b, std::divides{}); }
Values equal(Values a, const Values& b) { return each(std::move(a), b, std::equal_to{}); }
Values maximum(Values a, const Values& b) { return each(std::move(a), b, larger); }

Values where(const Values& condition, Values chosen, const Values& otherwise) {
  const Shape shape = common_shape(condition.shape, common_shape(chosen.shape, otherwise.shape));
  const Values mask = broadcast_to(condition, shape), other = broadcast_to(otherwise, shape);
  Values result = broadcast_to(std::move(chosen), shape);
  for (Index i = 0; i < result.size(); ++i) {
    if (mask[i] == 0) result[i] = other[i];
  }
  return result;
}

// clang-format off
Values abs(Values x) { return each(std::move(x), [](Real v) { return std::abs(v); }); }
Values sqrt(Values x) { return each(std::move(x), [](Real v) { return std::sqrt(v); }); }
Values exp(Values x) { return each(std::move(x), [](Real v) { return v < -11000 ? 0 : std::exp(v); }); }
Values log(Values x) { return each(std::move(x), [](Real v) { return std::log(v); }); }
Values square(Values x) { return each(std::move(x), [](Real v) { return v * v; }); }
Values round_to(Type type, Values x) { return each(std::move(x), [=](Real v) { return round_to(type, v); }); }
// clang-format on

Values rounded(Type arithmetic, Values a, char symbol, const Values& b) {
  // Rounding twice is harmless from double to float, but not from `Real` to double.
  return each(std::move(a), b, [=](Real left, Real right) {
    const auto l = static_cast<double>(left), r = static_cast<double>(right);
    return round_to(arithmetic, symbol == '+'   ? l + r
                                : symbol == '-' ? l - r
                                : symbol == '*' ? l * r
                                                : l / r);
  });
}

Values reduce(const Values& x, const Shape& axes, Real (*function)(Block)) {
  const Shape kept = other_axes(x.shape, axes), reduced = other_axes(x.shape, kept);
  const Shape strides = strides_of(x.shape);
  const Shape block_shape = extents_at(x.shape, reduced), block_strides = extents_at(strides, reduced);
  std::vector<Real> results, block;
  for_each_offset(extents_at(x.shape, kept), extents_at(strides, kept), [&](Index base) {
    block.clear();
    for_each_offset(block_shape, block_strides, [&](Index offset) { block.push_back(x[base + offset]); });
    results.push_back(function(block));
  });
  return {with_ones_at(x.shape, axes), std::move(results)};
}

Values sum(const Values& x, const Shape& axes) { return reduce(x, axes, careful_sum); }

Values mean(const Values& x, const Shape& axes) { return sum(x, axes) / size_of(extents_at(x.shape, axes)); }

Values max(const Values& x, const Shape& axes) {
  return reduce(x, axes,
                [](Block block) { return std::accumulate(block.begin(), block.end(), -infinity, larger); });
}

Values sum_to(const Values& x, const Shape& shape) {
  const Shape padded = padded_to_rank(shape, x.shape.size());
  Shape axes = all_axes(x.shape);
  std::erase_if(axes, [&](Index axis) { return padded[position(padded, axis)] != 1; });
  return reshape(sum(x, axes), shape);
}

Values deviations(const Values& x, const Shape& axes) {
  const Values first_guess = x - mean(x, axes);
  return first_guess - mean(first_guess, axes);
}

}  // namespace lanewise_test
