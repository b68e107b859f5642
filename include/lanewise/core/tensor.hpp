#pragma once

#include <lanewise/core/memory.hpp>
#include <lanewise/core/view.hpp>

#include <cstring>

namespace lanewise::inline LANEWISE_ISA {

/// Asks for a `Tensor` whose every row (last axis) starts on a 64-byte boundary.
inline constexpr struct PaddedRows {
  explicit PaddedRows() = default;
} padded_rows{};

/// Asks for a `Tensor` whose elements are not set.
inline constexpr struct Uninitialized {
  explicit Uninitialized() = default;
} uninitialized{};

namespace detail {

/// What `{}` converts to ahead of any class, so that `Tensor<float>({})` is not ambiguous.
enum class NoAxes {};

/// The number of elements that a tensor's buffer holds, with padding.
inline Index buffer_size(const Layout& layout) {
  if (layout.shape.size() < 2 || layout.shape.product() == 0) return layout.shape.product();
  return layout.shape[0] * layout.strides[0];
}

template <class T>
View<T> allocate_tensor(const Dims& shape, bool pad_rows) {
  constexpr Index element_size = sizeof(T);
  checked_size("Tensor", shape, element_size);
  Dims padded = shape;
  if (pad_rows && shape.size() > 1) {
    constexpr Index line = memory_alignment / element_size;
    padded.back() += lesser((line - shape.back() % line) % line, INT64_MAX - shape.back());
  }
  const Index bytes = checked_size("Tensor", padded, element_size) * element_size;
  require(bytes <= INT64_MAX - memory_alignment, "Tensor", "the size of shape ", shape, " overflows 64 bits");
  T* data = bytes > 0 ? static_cast<T*>(allocate_aligned(bytes)) : nullptr;
  return View<T>(Unchecked{}, data, shape, row_major_strides(padded));
}

template <class T>
void fill_buffer(const View<T>& tensor, T value) {
  T* data = tensor.data();
  for (Index i = 0, size = buffer_size(tensor.layout()); i < size; ++i) data[i] = value;
}

template <class T>
View<T> clone_buffer(const View<T>& tensor) {
  if (tensor.empty()) return tensor;
  const Index bytes = buffer_size(tensor.layout()) * Index{sizeof(T)};
  void* data = std::memcpy(allocate_aligned(bytes), tensor.data(), static_cast<std::size_t>(bytes));
  return View<T>(Unchecked{}, static_cast<T*>(data), tensor.shape(), tensor.strides());
}

}  // namespace detail
}  // namespace lanewise::inline LANEWISE_ISA

namespace lanewise {

/// A row-major array that owns its 64-byte aligned elements, usable wherever a view is. Copies are deep, and
/// a const tensor has const elements. It has the members of `View`, which describes them.
///
/// Errors: a negative extent, or a size that overflows 64 bits.
template <class T>
class Tensor {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "the elements of a Tensor must be trivially copyable and not const");

 public:
  using element_type = T;
  using value_type = T;

  /// A tensor of shape `(0)`, which is also what a move leaves behind.
  LANEWISE_INLINE Tensor() = default;

  /// Filled with `value`, or with zeros.
  LANEWISE_INLINE explicit Tensor(const Dims& shape, T value = T()) : Tensor(shape, uninitialized) {
    detail::fill_buffer(view_, value);
  }
  LANEWISE_INLINE Tensor(const Dims& shape, T value, PaddedRows)
      : view_(detail::allocate_tensor<T>(shape, true)) {
    detail::fill_buffer(view_, value);
  }
  LANEWISE_INLINE Tensor(const Dims& shape, PaddedRows) : Tensor(shape, T(), padded_rows) {}
  LANEWISE_INLINE Tensor(const Dims& shape, Uninitialized)
      : view_(detail::allocate_tensor<T>(shape, false)) {}
  LANEWISE_INLINE explicit Tensor(detail::NoAxes) : Tensor(Dims()) {}

  LANEWISE_INLINE Tensor(const Tensor& other) : view_(detail::clone_buffer(other.view_)) {}
  LANEWISE_INLINE Tensor(Tensor&& other) noexcept : view_(other.release()) {}
  LANEWISE_INLINE Tensor& operator=(const Tensor& other) & {
    adopt(detail::clone_buffer(other.view_));
    return *this;
  }
  LANEWISE_INLINE Tensor& operator=(Tensor&& other) & noexcept {
    adopt(other.release());
    return *this;
  }
  LANEWISE_INLINE ~Tensor() { detail::free_aligned(view_.data()); }

  LANEWISE_INLINE View<T> view() { return view_; }
  LANEWISE_INLINE View<const T> view() const { return view_; }
  LANEWISE_INLINE operator View<T>() & { return view_; }
  LANEWISE_INLINE operator View<const T>() const& { return view_; }

  LANEWISE_INLINE T* data() { return view_.data(); }
  LANEWISE_INLINE const T* data() const { return view_.data(); }
  LANEWISE_INLINE const Layout& layout() const { return view_.layout(); }
  LANEWISE_INLINE const Dims& shape() const { return view_.shape(); }
  LANEWISE_INLINE const Dims& strides() const { return view_.strides(); }
  LANEWISE_INLINE int rank() const { return view_.rank(); }
  LANEWISE_INLINE Index size() const { return view_.size(); }
  LANEWISE_INLINE bool empty() const { return view_.empty(); }
  LANEWISE_INLINE Index extent(Integer axis) const { return view_.extent(axis); }
  LANEWISE_INLINE bool is_contiguous() const { return view_.is_contiguous(); }

  LANEWISE_INLINE T& operator()(IntegerLike auto... coordinates) { return view_(coordinates...); }
  LANEWISE_INLINE const T& operator()(IntegerLike auto... coordinates) const { return view_(coordinates...); }
  LANEWISE_INLINE T& operator()(const Dims& position) { return view_(position); }
  LANEWISE_INLINE const T& operator()(const Dims& position) const { return view_(position); }
  LANEWISE_INLINE T& at(const Dims& position) { return view_.at(position); }
  LANEWISE_INLINE const T& at(const Dims& position) const { return view_.at(position); }

  LANEWISE_INLINE View<T> slice(Integer axis, Integer begin, Integer end, Integer step = 1) {
    return view_.slice(axis, begin, end, step);
  }
  LANEWISE_INLINE View<T> select(Integer axis, Integer index) { return view_.select(axis, index); }
  LANEWISE_INLINE View<T> flip(Integer axis) { return view_.flip(axis); }
  LANEWISE_INLINE View<T> permute(const Dims& order) { return view_.permute(order); }
  LANEWISE_INLINE View<T> transpose(Integer first, Integer second) { return view_.transpose(first, second); }
  LANEWISE_INLINE View<T> reshape(const Dims& shape) { return view_.reshape(shape); }
  LANEWISE_INLINE View<T> unsqueeze(Integer axis) { return view_.unsqueeze(axis); }
  LANEWISE_INLINE View<T> broadcast_to(const Dims& shape) { return view_.broadcast_to(shape); }

  LANEWISE_INLINE View<const T> slice(Integer axis, Integer begin, Integer end, Integer step = 1) const {
    return view_.slice(axis, begin, end, step);
  }
  LANEWISE_INLINE View<const T> select(Integer axis, Integer index) const {
    return view_.select(axis, index);
  }
  LANEWISE_INLINE View<const T> flip(Integer axis) const { return view_.flip(axis); }
  LANEWISE_INLINE View<const T> permute(const Dims& order) const { return view_.permute(order); }
  LANEWISE_INLINE View<const T> transpose(Integer first, Integer second) const {
    return view_.transpose(first, second);
  }
  LANEWISE_INLINE View<const T> reshape(const Dims& shape) const { return view_.reshape(shape); }
  LANEWISE_INLINE View<const T> unsqueeze(Integer axis) const { return view_.unsqueeze(axis); }
  LANEWISE_INLINE View<const T> broadcast_to(const Dims& shape) const { return view_.broadcast_to(shape); }

 private:
  LANEWISE_INLINE View<T> release() {
    const View<T> released = view_;
    view_ = View<T>();
    return released;
  }

  LANEWISE_INLINE void adopt(const View<T>& buffer) {
    detail::free_aligned(view_.data());
    view_ = buffer;
  }

  View<T> view_;
};

}  // namespace lanewise
