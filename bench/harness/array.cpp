#include "harness/array.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>
#include <numeric>

#include "harness/random.hpp"

namespace bench {
namespace {

/// A 16-bit float, converted by code that no library under test has a part in.
template <int FractionBits>
class Narrow {
 public:
  explicit Narrow(double value) {
    const auto wide = std::bit_cast<std::uint32_t>(static_cast<float>(value) / rebias);
    const auto rounded = ((wide & 0x7fffffff) + (1U << (dropped - 1))) >> dropped;
    bits_ = static_cast<std::uint16_t>((wide >> 16 & 0x8000) | std::min(rounded, infinity));
  }

  explicit operator double() const {
    const std::uint32_t magnitude = bits_ & 0x7fffU;
    const std::uint32_t special = magnitude >= infinity ? 0x7f800000U : 0U;
    return std::bit_cast<float>((bits_ & 0x8000U) << 16 | magnitude << dropped | special) * rebias;
  }

 private:
  static constexpr int dropped = 23 - FractionBits;
  static constexpr std::uint32_t infinity = 0x7fffU >> FractionBits << FractionBits;
  static constexpr float rebias = FractionBits == 10 ? 0x1p112F : 1.0F;

  std::uint16_t bits_;
};

/// Calls `visit` with a pointer to the array's real element type.
template <class Visit>
auto with_elements(Type type, void* data, Visit visit) {
  switch (type) {
    case Type::f32: return visit(static_cast<float*>(data));
    case Type::f64: return visit(static_cast<double*>(data));
    case Type::f16: return visit(static_cast<Narrow<10>*>(data));
    case Type::bf16: return visit(static_cast<Narrow<7>*>(data));
    case Type::i64: return visit(static_cast<std::int64_t*>(data));
    case Type::i32: return visit(static_cast<std::int32_t*>(data));
    case Type::i8: return visit(static_cast<std::int8_t*>(data));
    default: return visit(static_cast<std::uint8_t*>(data));
  }
}

Shape strides_of(const Shape& shape, Layout layout) {
  std::vector<std::size_t> inner_first(shape.size());
  std::iota(inner_first.rbegin(), inner_first.rend(), 0);
  if (layout == Layout::nhwc && shape.size() > 2)
    std::rotate(inner_first.begin(), inner_first.end() - 2, inner_first.end() - 1);
  if (layout == Layout::transposed && shape.size() > 1) std::swap(inner_first[0], inner_first[1]);

  Shape strides(shape.size());
  Index stride = layout == Layout::stepped ? 2 : 1;
  for (const std::size_t axis : inner_first) {
    strides[axis] = stride;
    stride *= shape[axis] + (layout == Layout::sliced && axis == inner_first[0] ? 3 : 0);
  }
  return strides;
}

std::size_t bytes_of(Type type, Index count) { return static_cast<std::size_t>(count * element_bytes(type)); }

}  // namespace

Index element_bytes(Type type) {
  return with_elements(type, nullptr, [](auto* element) { return Index{sizeof(*element)}; });
}

Index product(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
}

Array::Array(Type element, Shape extents, Layout layout)
    : type(element), shape(std::move(extents)), strides(strides_of(shape, layout)) {
  allocate(layout == Layout::sliced ? 1 : 0);
}

void Array::allocate(Index misalignment) {
  // Starting on a page keeps 4K aliasing between operands the same from run to run.
  const std::size_t bytes = bytes_of(type, span() + misalignment);
  const std::align_val_t alignment{bytes > 4096 ? 4096U : 64U};
  storage_ = {::operator new(bytes, alignment), [=](void* block) { ::operator delete(block, alignment); }};
  data = static_cast<std::byte*>(storage_.get()) + bytes_of(type, misalignment);
}

Index Array::span() const {
  Index last = 0;
  for (std::size_t axis = 0; axis < rank(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last + 1;
}

double Array::get(Index offset) const {
  return with_elements(type, data, [=](auto* elements) { return static_cast<double>(elements[offset]); });
}

void Array::set(Index offset, double value) const {
  with_elements(type, data, [=]<class T>(T* elements) { elements[offset] = static_cast<T>(value); });
}

const Array& Array::fill(const std::function<double(Index)>& value) const {
  for (Index offset = 0, count = span(); offset < count; ++offset) set(offset, value(offset));
  return *this;
}

const Array& Array::fill_noise(std::uint64_t seed, double mean, double deviation) const {
  constexpr Index period = 262139;
  const Index count = span();
  Random random(seed);
  with_elements(type, data, [&]<class T>(T* elements) {
    for (Index offset = 0; offset < std::min(count, period); ++offset)
      elements[offset] = static_cast<T>(mean + deviation * random.near_normal());
    for (Index offset = period; offset < count; offset += period)
      std::copy_n(elements, std::min(period, count - offset), elements + offset);
  });
  return *this;
}

void Array::clear() const { std::memset(data, 0, bytes_of(type, span())); }

Array Array::converted(Type element) const {
  Array copy = *this;
  copy.type = element;
  copy.allocate(0);
  if (element == type)
    std::memcpy(copy.data, data, bytes_of(type, span()));
  else
    copy.fill([&](Index offset) { return get(offset); });
  return copy;
}

Difference difference(const Array& expected, const Array& actual) {
  return with_elements(expected.type, expected.data, [&]<class T>(T* left) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const T* right = actual.as<T>();
    const Index count = expected.span();
    double largest = 0;
    double scale = 0;
#pragma omp parallel for reduction(max : largest, scale)
    for (Index offset = 0; offset < count; ++offset) {
      const auto a = static_cast<double>(left[offset]);
      const auto b = static_cast<double>(right[offset]);
      if (a != b) largest = std::isnan(a - b) ? infinity : std::max(largest, std::abs(a - b));
      if (std::abs(a) > scale && std::isfinite(a)) scale = std::abs(a);
    }
    return Difference{largest, scale};
  });
}

}  // namespace bench
