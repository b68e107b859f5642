#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace bench {

using Index = std::int64_t;
using Shape = std::vector<Index>;

enum class Type { f32, f64, f16, bf16, i64, i32, i8, u8, mask };

/// How a logical shape lies in memory.
enum class Layout {
  rows,        ///< Row-major.
  nchw,        ///< Row-major too; the name for images.
  nhwc,        ///< Axis 1 is contiguous.
  sliced,      ///< Misaligned rows cut out of wider ones.
  stepped,     ///< Every second element of the last axis.
  transposed,  ///< The last two axes are swapped in memory.
};

Index element_bytes(Type type);
Index product(const Shape& shape);

/// A strided tensor that belongs to no library. Copies share their memory.
struct Array {
  Array(Type element, Shape extents, Layout layout = Layout::rows);

  Index size() const { return product(shape); }
  std::size_t rank() const { return shape.size(); }

  /// The number of elements from the first to the last, gaps included.
  Index span() const;

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }

  /// Element access by offset in memory.
  double get(Index offset) const;
  void set(Index offset, double value) const;

  /// Sets the element at every offset of the span to `value(offset)`.
  const Array& fill(const std::function<double(Index)>& value) const;

  /// Fills with near-normal noise. Large arrays repeat with a long, prime period.
  const Array& fill_noise(std::uint64_t seed, double mean, double deviation) const;

  void clear() const;

  /// A copy in memory of its own, with the same strides.
  Array converted(Type element) const;

  Type type;
  Shape shape;
  Shape strides;
  void* data = nullptr;

 private:
  void allocate(Index misalignment);

  std::shared_ptr<void> storage_;
};

/// The largest difference between two arrays of one type and layout, and the largest finite magnitude in
/// the first. A NaN on either side is an infinite difference.
struct Difference {
  double largest = 0;
  double scale = 0;
};
Difference difference(const Array& expected, const Array& actual);

}  // namespace bench
