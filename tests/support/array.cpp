#include "support/array.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lanewise_test {

template <class Visit>
void Array::for_each_address(Visit visit) const {
  const Index element = format(type_).bytes;
  for_each_offset(shape_, strides_, [&](Index offset) { visit(first_ + offset * element); });
}

Array::Array(Type type, Shape shape, Shape strides, Index misalignment, std::byte filler)
    : type_(type), shape_(std::move(shape)), strides_(std::move(strides)), filler_(filler) {
  constexpr Index margin = 128, alignment = 64;
  const auto [low, high] = reach();
  const Index shift = misalignment * format(type).bytes, size = high - low + 2 * margin;
  owner_ = std::make_shared<std::vector<std::byte>>(size + alignment + shift, filler);
  const auto to_boundary = -reinterpret_cast<std::uintptr_t>(owner_->data()) % alignment;
  memory_ = {owner_->data() + to_boundary + shift, static_cast<std::size_t>(size)};
  first_ = memory_.data() + margin - low;
}

Array::Array(Type type, const Values& values, Layout layout)
    : Array(type, values.shape, strides_of(values.shape, layout)) {
  assign(values);
}

Array::Array(Type type, Shape shape, Shape strides, std::byte* first)
    : type_(type), shape_(std::move(shape)), strides_(std::move(strides)), first_(first) {
  memory_ = footprint();
}

std::pair<Index, Index> Array::reach() const {
  if (size_of(shape_) == 0) return {0, 0};
  Index low = 0, high = 1;
  for (std::size_t i = 0; i < shape_.size(); ++i)
    (strides_[i] < 0 ? low : high) += (shape_[i] - 1) * strides_[i];
  return {low * format(type_).bytes, high * format(type_).bytes};
}

Values Array::values() const {
  std::vector<Real> data;
  data.reserve(static_cast<std::size_t>(size_of(shape_)));
  for_each_address([&](const std::byte* address) { data.push_back(load(type_, address)); });
  return {shape_, std::move(data)};
}

void Array::assign(const Values& values) const {
  if (values.shape != shape_) return assign(broadcast_to(values, shape_));
  Index i = 0;
  for_each_address([&](std::byte* address) { store(type_, address, values[i++]); });
}

void Array::fill(Real value) const {
  std::byte element[8];
  store(type_, element, value);
  const Index size = format(type_).bytes;
  for_each_address([&](std::byte* address) { std::copy_n(element, size, address); });
}

std::pair<Real, Real> Array::range() const {
  Real low = infinity, high = -infinity;
  for_each_address([&](const std::byte* address) {
    const Real value = load(type_, address);
    if (value < low || std::isnan(value)) low = value;
    if (value > high || std::isnan(value)) high = value;
  });
  return {low, high};
}

Array Array::slice(Index axis, Index begin, Index end, Index step) const {
  const std::size_t at = position(shape_, axis);
  Array part = *this;
  part.first_ += begin * strides_[at] * format(type_).bytes;
  part.shape_[at] = (end - begin + step - 1) / step;
  part.strides_[at] *= step;
  return part;
}

Array Array::clone(Index misalignment) const {
  const Array copy(type_, shape_, strides_, misalignment, filler_);
  std::ranges::copy(footprint(), copy.footprint().begin());
  return copy;
}

Array Array::placed_at(std::byte* address) const {
  std::ranges::copy(footprint(), address);
  return {type_, shape_, strides_, address - reach().first};
}

std::span<std::byte> Array::footprint() const {
  const auto [low, high] = reach();
  return {first_ + low, first_ + high};
}

std::vector<std::byte> Array::gaps() const {
  std::vector<std::byte> copy = bytes();
  const Index size = format(type_).bytes;
  for_each_address([&](const std::byte* address) {
    std::fill_n(copy.begin() + (address - memory_.data()), size, std::byte{0});
  });
  return copy;
}

}  // namespace lanewise_test
