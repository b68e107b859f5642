#pragma once

#include <lanewise/core/half.hpp>
#include <lanewise/core/layout.hpp>

#include <cassert>
#include <iosfwd>
#include <span>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Selects the constructor of `View` that trusts its arguments.
struct Unchecked {};

}  // namespace lanewise::inline LANEWISE_ISA::detail

namespace lanewise {

/// A pointer with a shape and strides. It owns nothing, and like a pointer it can write its elements even
/// when it is const itself; `View<const T>` cannot. Strides count elements and may be zero or negative.
///
/// Errors: a negative extent, a size or offset that overflows 64 bits, a null pointer to some elements.
template <class T>
class View {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  /// A view of shape `(0)`.
  LANEWISE_INLINE View() {
    layout_.shape.push_back(0);
    layout_.strides.push_back(1);
  }

  /// Row-major.
  LANEWISE_INLINE View(T* data, const Dims& shape) : data_(data) {
    check_data(detail::set_row_major("view", layout_, shape, sizeof(T)));
  }

  LANEWISE_INLINE View(T* data, const Dims& shape, const Dims& strides) : data_(data) {
    check_data(detail::set_strided(layout_, shape, strides, sizeof(T)));
  }

  LANEWISE_INLINE View(detail::Unchecked, T* data, const Dims& shape, const Dims& strides) : data_(data) {
    layout_.shape = shape;
    layout_.strides = strides;
  }

  template <class U>
    requires std::is_const_v<T> && std::is_same_v<U, value_type>
  LANEWISE_INLINE View(const View<U>& other) : data_(other.data()), layout_(other.layout()) {}

  View(const View&) = default;

  /// Rebinds a named view. To write elements, use `copy(source, view)`.
  View& operator=(const View&) & = default;
  View& operator=(const View&) && = delete;  // Assignment only rebinds: use lanewise::copy(source, view).

  LANEWISE_INLINE T* data() const { return data_; }
  LANEWISE_INLINE const Layout& layout() const { return layout_; }
  LANEWISE_INLINE const Dims& shape() const { return layout_.shape; }
  LANEWISE_INLINE const Dims& strides() const { return layout_.strides; }
  LANEWISE_INLINE int rank() const { return shape().size(); }
  LANEWISE_INLINE Index size() const { return shape().product(); }
  LANEWISE_INLINE bool empty() const { return size() == 0; }

  /// The extent of one axis; a negative one counts from the end.
  LANEWISE_INLINE Index extent(Integer axis) const {
    return shape()[detail::normalize_axis("extent", axis, rank())];
  }

  /// Whether the elements are adjacent and in row-major order.
  LANEWISE_INLINE bool is_contiguous() const { return detail::is_row_major(shape(), strides()); }

  /// The element at one coordinate per axis, which are not checked.
  template <IntegerLike... Coordinates>
  LANEWISE_INLINE T& operator()(Coordinates... coordinates) const {
    assert(static_cast<int>(sizeof...(coordinates)) == rank());
    [[maybe_unused]] int axis = 0;
    Index offset = 0;
    ((offset += static_cast<Index>(coordinates) * strides()[axis++]), ...);
    return data_[offset];
  }

  LANEWISE_INLINE T& operator()(const Dims& position) const {
    assert(position.size() == rank());
    Index offset = 0;
    for (int axis = 0; axis < position.size(); ++axis) offset += position[axis] * strides()[axis];
    return data_[offset];
  }

  /// The element at `position`, or an error if there is none.
  LANEWISE_INLINE T& at(const Dims& position) const {
    return data_[detail::checked_offset(layout_, position)];
  }

  /// Every `step`-th index in `[begin, end)` of one axis. Needs `0 <= begin <= end <= extent`, `step >= 1`.
  LANEWISE_INLINE View slice(Integer axis, Integer begin, Integer end, Integer step = 1) const {
    View result = *this;
    result.data_ += detail::slice_layout(result.layout_, axis, begin, end, step);
    return result;
  }

  /// One index of an axis, with that axis dropped.
  LANEWISE_INLINE View select(Integer axis, Integer index) const {
    View result = *this;
    result.data_ += detail::select_layout(result.layout_, axis, index);
    return result;
  }

  /// One axis in reverse order.
  LANEWISE_INLINE View flip(Integer axis) const {
    View result = *this;
    result.data_ += detail::flip_layout(result.layout_, axis);
    return result;
  }

  /// Axis `i` of the result is axis `order[i]` of this view.
  LANEWISE_INLINE View permute(const Dims& order) const {
    View result = *this;
    detail::permute_layout(result.layout_, order);
    return result;
  }

  /// Two axes exchanged.
  LANEWISE_INLINE View transpose(Integer first, Integer second) const {
    View result = *this;
    detail::transpose_layout(result.layout_, first, second);
    return result;
  }

  /// The same elements in row-major order under another shape, of which one extent may be -1 for "the
  /// rest". An error if no strides can express that.
  LANEWISE_INLINE View reshape(const Dims& shape) const {
    View result = *this;
    detail::reshape_layout(result.layout_, shape, sizeof(T));
    return result;
  }

  /// A new axis of extent 1, which is axis `axis` of the result.
  LANEWISE_INLINE View unsqueeze(Integer axis) const {
    View result = *this;
    detail::unsqueeze_layout(result.layout_, axis);
    return result;
  }

  /// Repeated to `shape` by NumPy's rules, with strides of 0.
  LANEWISE_INLINE View broadcast_to(const Dims& shape) const {
    View result = *this;
    detail::broadcast_layout("broadcast_to", result.layout_, shape, sizeof(T));
    return result;
  }

 private:
  LANEWISE_INLINE void check_data(Index count) const {
    detail::require(data_ != nullptr || count == 0, "view", "a null pointer cannot hold shape ", shape());
  }

  T* data_ = nullptr;
  Layout layout_;
};

template <class T>
class Tensor;

}  // namespace lanewise

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

template <class T>
LANEWISE_INLINE View<T> as_view(const View<T>& x) {
  return x;
}
template <class T>
LANEWISE_INLINE View<T> as_view(Tensor<T>& x) {
  return x.view();
}
template <class T>
LANEWISE_INLINE View<const T> as_view(const Tensor<T>& x) {
  return x.view();
}

template <class T>
inline constexpr bool is_viewable = false;
template <class T>
inline constexpr bool is_viewable<View<T>> = true;
template <class T>
inline constexpr bool is_viewable<Tensor<T>> = true;

}  // namespace detail

/// A `View` or a `Tensor`.
template <class T>
concept Viewable = detail::is_viewable<std::remove_cvref_t<T>>;

/// The type of the elements of a `View` or `Tensor`, without const.
template <Viewable T>
using ValueOf = typename std::remove_cvref_t<T>::value_type;

/// A `View` or `Tensor` whose elements can be written.
template <class T>
concept WritableView = Viewable<T> && requires(T& x) {
  { x.data() } -> std::same_as<ValueOf<T>*>;
};

/// A view, or a tensor that is not about to be destroyed.
template <class T>
concept LastingView = Viewable<T> && (std::is_lvalue_reference_v<T> || std::is_trivially_copyable_v<T>);

/// A vector, array or span that outlives the expression it appears in.
template <class R>
concept ContiguousRange = requires(R&& range) { std::span{static_cast<R&&>(range)}; };

/// A row-major view of the elements at `data`.
template <class Pointer>
  requires std::is_pointer_v<Pointer>
LANEWISE_INLINE auto view(const Pointer& data, const Dims& shape) {
  return View<std::remove_pointer_t<Pointer>>(data, shape);
}

/// A view whose element `(i, j, ...)` is `data[i * strides[0] + j * strides[1] + ...]`.
template <class T>
LANEWISE_INLINE View<T> view(T* data, const Dims& shape, const Dims& strides) {
  return View<T>(data, shape, strides);
}

/// A view of rank 1 of a whole range.
template <ContiguousRange R>
LANEWISE_INLINE auto view(R&& range) {
  return lanewise::view(std::data(range), {std::size(range)});
}

/// A row-major view of a range, which must have exactly the elements of `shape`. A built-in array may have
/// more, since it also stands for a pointer.
template <ContiguousRange R>
LANEWISE_INLINE auto view(R&& range, const Dims& shape) {
  const Index needed = detail::checked_size("view", shape, sizeof(*std::data(range)));
  const Index size = Integer(std::size(range));
  detail::require(std::is_array_v<std::remove_reference_t<R>> ? size >= needed : size == needed, "view",
                  "shape ", shape, " has ", needed, " elements, but the range has ", size);
  return lanewise::view(std::data(range), shape);
}

/// A view of a tensor, or a copy of a view, for generic code.
template <Viewable T>
LANEWISE_INLINE auto view(T& x) {
  return detail::as_view(x);
}

namespace detail {

template <class Stream, class T>
void print_elements(Stream& stream, const View<T>& x, int depth, bool abridged) {
  if (x.rank() == 0) {
    if constexpr (Half<T>) {
      stream << detail::convert<float>(x());
    } else {
      stream << +x();  // The plus prints 8-bit integers as numbers.
    }
    return;
  }
  constexpr Index edge = 3;
  const Index extent = x.shape()[0];
  stream << '[';
  for (Index i = 0; i < extent; ++i) {
    if (i > 0) stream << (x.rank() == 1 ? ", " : ",\n");
    for (int space = 0; i > 0 && x.rank() > 1 && space <= depth; ++space) stream << ' ';
    if (abridged && i == edge && extent > 2 * edge) {
      stream << "...";
      i = extent - edge - 1;
    } else {
      print_elements(stream, x.select(0, i), depth + 1, abridged);
    }
  }
  stream << ']';
}

}  // namespace detail

/// Prints nested lists, a row to a line. Beyond 1000 elements, only the ends of each axis are shown.
template <class Char, class Traits, Viewable T>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& stream, const T& x) {
  if (x.empty()) return stream << "[]";
  detail::print_elements(stream, detail::as_view(x), 0, x.size() > 1000);
  return stream;
}

}  // namespace lanewise::inline LANEWISE_ISA
