#pragma once

#include <lanewise/core/error.hpp>
#include <lanewise/core/integer.hpp>

#include <initializer_list>
#include <iosfwd>

namespace lanewise {

/// The most axes that a view can have.
inline constexpr int max_rank = 8;

/// A container, span or array of any integer type.
template <class R>
concept IntegerRange = requires(const R& range) {
  { *std::begin(range) } -> IntegerLike;
  std::end(range);
};

/// Up to `max_rank` integers held inline: a shape, strides or coordinates. More than that is an error.
class Dims {
 public:
  using value_type = Index;

  LANEWISE_INLINE constexpr Dims() = default;

  LANEWISE_INLINE constexpr Dims(std::initializer_list<Integer> values) {
    resize(static_cast<Index>(values.size()));
    for (int i = 0; i < size_; ++i) values_[i] = values.begin()[i];
  }

  template <IntegerRange R>
  LANEWISE_INLINE constexpr Dims(const R& range) {
    Index count = 0;
    for (const auto& value : range) {
      if (count < max_rank) values_[count] = Integer(value);
      ++count;
    }
    resize(count);
  }

  /// `rank` copies of `value`.
  LANEWISE_INLINE static constexpr Dims filled(Index rank, Index value) {
    Dims dims;
    dims.resize(rank);
    for (Index& entry : dims) entry = value;
    return dims;
  }

  LANEWISE_INLINE constexpr int size() const { return size_; }
  LANEWISE_INLINE constexpr bool empty() const { return size_ == 0; }

  template <IntegerLike I>
  LANEWISE_INLINE constexpr Index& operator[](I position) {
    return values_[position];
  }
  template <IntegerLike I>
  LANEWISE_INLINE constexpr const Index& operator[](I position) const {
    return values_[position];
  }
  LANEWISE_INLINE constexpr Index& back() { return values_[size_ - 1]; }
  LANEWISE_INLINE constexpr const Index& back() const { return values_[size_ - 1]; }

  LANEWISE_INLINE constexpr Index* data() { return values_; }
  LANEWISE_INLINE constexpr const Index* data() const { return values_; }
  LANEWISE_INLINE constexpr Index* begin() { return values_; }
  LANEWISE_INLINE constexpr const Index* begin() const { return values_; }
  LANEWISE_INLINE constexpr Index* end() { return values_ + size_; }
  LANEWISE_INLINE constexpr const Index* end() const { return values_ + size_; }

  LANEWISE_INLINE constexpr void push_back(Integer value) {
    resize(size_ + 1);
    back() = value;
  }

  /// Puts `value` before the entry at `position`.
  LANEWISE_INLINE constexpr void insert(int position, Integer value) {
    resize(size_ + 1);
    for (int i = size_ - 1; i > position; --i) values_[i] = values_[i - 1];
    values_[position] = value;
  }

  /// Removes the entry at `position`.
  LANEWISE_INLINE constexpr void erase(int position) {
    for (int i = position + 1; i < size_; ++i) values_[i - 1] = values_[i];
    --size_;
  }

  /// The number of elements in this shape. The shape of a view never overflows it; any other wraps.
  LANEWISE_INLINE constexpr Index product() const {
    std::uint64_t result = 1;
    for (int i = 0; i < size_; ++i) result *= static_cast<std::uint64_t>(values_[i]);
    return static_cast<Index>(result);
  }

  LANEWISE_INLINE friend constexpr bool operator==(const Dims& a, const Dims& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a.values_[i] != b.values_[i]) return false;
    }
    return true;
  }

 private:
  LANEWISE_INLINE constexpr void resize(Index rank) {
    detail::require(rank >= 0 && rank <= max_rank, "Dims", "rank ", rank, " is outside 0 to ", max_rank);
    size_ = static_cast<int>(rank);
  }

  Index values_[max_rank] = {};
  int size_ = 0;
};

}  // namespace lanewise

namespace lanewise::inline LANEWISE_ISA {

/// Prints as `(2, 3)`.
template <class Char, class Traits>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& stream, const Dims& dims) {
  stream << '(';
  for (int i = 0; i < dims.size(); ++i) stream << (i > 0 ? ", " : "") << dims[i];
  return stream << ')';
}

/// The axes that an operation works over. Left out, it means all of them; an empty range means none.
class Axes {
 public:
  constexpr Axes() = default;
  constexpr Axes(std::initializer_list<Integer> axes) : list_(axes), is_all_(false) {}

  template <IntegerLike T>
  constexpr Axes(T axis) : list_{axis}, is_all_(false) {}

  template <IntegerRange R>
  constexpr Axes(const R& axes) : list_(axes), is_all_(false) {}

  constexpr bool is_all() const { return is_all_; }
  constexpr const Dims& list() const { return list_; }

 private:
  Dims list_;
  bool is_all_ = true;
};

namespace detail {

/// The position of `axis` among `rank` axes, where a negative one counts from the end.
constexpr int normalize_axis(const char* operation, Index axis, Index rank) {
  require(axis >= -rank && axis < rank, operation, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// A mask with bit `i` set if axis `i` is among `axes`.
constexpr unsigned axis_mask(const char* operation, const Axes& axes, Index rank) {
  if (axes.is_all()) return (1u << rank) - 1;
  unsigned mask = 0;
  for (const Index axis : axes.list()) {
    const int position = normalize_axis(operation, axis, rank);
    require((mask >> position & 1) == 0, operation, "axis ", position, " is repeated in ", axes.list());
    mask |= 1u << position;
  }
  return mask;
}

/// Steps `position` to the next coordinates of `shape` in row-major order; false after the last.
constexpr bool advance_position(Dims& position, const Dims& shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

}  // namespace detail
}  // namespace lanewise::inline LANEWISE_ISA
