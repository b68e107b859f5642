#pragma once

// An expression is a tree whose leaves are views and scalars. A call binds it: each view joins the
// call's table of operands and leaves a `Slot` behind. A kernel then asks the bound tree for a reader,
// a closure that gives the batch at any place of a tile.

#include <lanewise/core/view.hpp>
#include <lanewise/simd/convert.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// The base of every lazy expression.
struct Lazy {};

/// A number or a `bool`.
template <class T>
concept Scalar = Element<std::remove_cvref_t<T>>;

/// A view, a tensor, or a lazy expression of them.
template <class T>
concept Expression = Viewable<T> || std::is_base_of_v<Lazy, std::remove_cvref_t<T>>;

/// What an operation reads: an expression, or a scalar that stands for one.
template <class T>
concept Input = Expression<T> || Scalar<T>;

namespace detail {

/// A set of a call's operands, one bit each.
using OperandSet = std::uint64_t;

enum class Role {
  input,
  repeating,  // An input that may repeat one value along a row without being copied in full.
  output,
  update,  // An output that is read first.
  tee,     // An output that the expression around it then reads.
  index,   // Has no memory: its elements are their own offsets.
  kept,    // Has no memory outside one tile: what a fold leaves there, the map that follows reads.
};

/// An operand within one tile, a matrix whose rows are contiguous.
struct Stream {
  std::intptr_t address;
  Index pitch;          // Bytes from row to row.
  Index column_step;    // 1, or 0 if the row repeats its first group. It takes the place of a branch.
  Index field_pitch;    // Bytes from one field of a record to the next.
  Index first_offset;   // What to add to the elements of an index operand,
  Index offset_step;    // and what more for each column before their group.
  bool streaming;       // The output is too large to be worth caching.
  Index to_next_input;  // If not 0, the bytes from an element of an output to one that is worth prefetching.

  Stream() = default;  // Unset, as tables of streams are large.
  LANEWISE_INLINE Stream(std::intptr_t start, Index row_pitch, Index step = 1, Index between_fields = 0)
      : address(start),
        pitch(row_pitch),
        column_step(step),
        field_pitch(between_fields),
        first_offset(0),
        offset_step(0),
        streaming(false),
        to_next_input(0) {}

  LANEWISE_INLINE Stream field(std::size_t i) const {
    return {address + static_cast<Index>(i) * field_pitch, pitch, column_step};
  }
};

/// Marks a place at which no operand repeats.
struct NoRepeats {};

/// How far beyond a place its operands are prefetched, if at all. Processors follow a stream neither into
/// the next page nor down a column.
struct Ahead {
  bool wanted = false;
  Index rows = 0;
  Index columns = 0;

  template <class T>
  LANEWISE_INLINE void fetch(const T* element, Index pitch) const {
    if (wanted)
      prefetch(reinterpret_cast<std::intptr_t>(element) + (rows * pitch + columns * Index{sizeof(T)}));
  }
};

template <class T>
inline constexpr T nothing = {};

/// Kernels take up to so many neighbouring batches, a group, in one step.
inline constexpr int group_size = 4;

/// The batch that starts at one row and column of a tile, and what the kernel holds in registers for it.
template <class Count, class Held = Whole>
struct Place {
  Index row;
  Index column;
  Count count;
  const Held& held = nothing<Held>;
  Ahead ahead = {};
  Index within = 0;  // The columns from the start of its group. Compilers fold this constant into addresses.

  template <class T>
  LANEWISE_INLINE T* locate(std::intptr_t address, Index pitch, Index column_step) const {
    return reinterpret_cast<T*>(address + row * pitch) + (column - within) * column_step + within;
  }

  /// Whether one prefetch for each cache line is this place's to make.
  template <class T>
  LANEWISE_INLINE bool starts_cache_line() const {
    return within * Index{sizeof(T)} % 64 == 0;
  }
};

/// Shapes combined by NumPy's rules.
inline Dims broadcast_shapes(const char* operation, const Dims& a, const Dims& b) {
  const bool a_is_longer = a.size() >= b.size();
  Dims result = a_is_longer ? a : b;
  const Dims& shorter = a_is_longer ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    Index& extent = result[axis + result.size() - shorter.size()];
    if (extent == 1) extent = shorter[axis];
    require(shorter[axis] == extent || shorter[axis] == 1, operation, "shapes ", a, " and ", b,
            " do not broadcast");
  }
  if (!shorter.empty()) checked_size(operation, result, 1);
  return result;
}

/// Every node has a `Value`: `bool`, an integer type, or the real type to compute it in.
template <class T>
using NaturalValue = std::conditional_t<Half<T>, float, T>;

/// A bound view. One that `Repeats` is cheap to broadcast along rows, for one more instruction in each
/// load.
template <class T, bool Repeats = false>
struct Slot : Lazy {
  using Value = NaturalValue<T>;
  static constexpr bool has_double = std::is_same_v<T, double>;

  int index;

  OperandSet operands() const { return OperandSet{1} << index; }

  template <class A>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return [address = streams[index].address, pitch = streams[index].pitch,
            step = streams[index].column_step]<class Count, class Held>(const Place<Count, Held>& at)
               LANEWISE_LAMBDA {
                 constexpr bool repeats = Repeats && !std::is_same_v<Held, NoRepeats>;
                 const T* source = at.template locate<const T>(address, pitch, repeats ? step : 1);
                 if (at.template starts_cache_line<T>()) at.ahead.fetch(source, pitch);
                 return load<A>(source, at.count);
               };
  }
};

template <class T>
Slot<ValueOf<T>, true> bind_view(auto binder, const T& view) {
  return {{}, binder.add(view, Role::repeating)};
}

/// A scalar, bound or not. It never widens the arithmetic.
template <class T>
struct Constant : Lazy {
  using Value = std::conditional_t<Real<T>, float, T>;
  static constexpr bool has_double = false;

  T value;

  OperandSet operands() const { return 0; }

  template <class A>
  LANEWISE_INLINE auto reader(const Stream*) const {
    return [batch = splat<A>(value)](const auto&) LANEWISE_LAMBDA { return batch; };
  }
};

template <class T>
inline constexpr bool is_constant = false;
template <class T>
inline constexpr bool is_constant<Constant<T>> = true;

/// A view inside an expression.
template <class T>
struct Leaf : Lazy {
  using Value = NaturalValue<T>;
  static constexpr bool has_double = std::is_same_v<T, double>;

  View<const T> view;

  Dims shape(const char*) const { return view.shape(); }
  auto bind(auto binder) const { return bind_view(binder, view); }
};

/// An argument as a node that an expression can keep.
template <Input T>
auto to_node(T&& x) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (Scalar<T>) {
    return Constant<Plain>{{}, x};
  } else if constexpr (Viewable<T>) {
    static_assert(std::is_lvalue_reference_v<T> || std::is_trivially_copyable_v<Plain>,
                  "lanewise: an expression would outlive this temporary Tensor; give it a name first");
    return Leaf<ValueOf<T>>{{}, as_view(x)};
  } else {
    return Plain(std::forward<T>(x));
  }
}

template <class T>
using NodeOf = decltype(to_node(std::declval<T>()));

template <class T>
LANEWISE_INLINE decltype(auto) shape_of(const char* operation, const T& x) {
  if constexpr (Scalar<T> || is_constant<T>) {
    return Dims();
  } else if constexpr (Viewable<T>) {
    return x.shape();
  } else {
    return x.shape(operation);
  }
}

template <class T>
LANEWISE_INLINE auto bind_input(auto binder, const T& x) {
  if constexpr (Scalar<T> || is_constant<T>) {
    return to_node(x);
  } else if constexpr (Viewable<T>) {
    return bind_view(binder, x);
  } else {
    return x.bind(binder);
  }
}

template <class Node>
concept Boolean = std::is_same_v<typename Node::Value, bool>;

template <class Node>
concept IntegerValued = Integral<typename Node::Value>;

/// The real type that a call on these nodes and sinks computes in.
template <class... Nodes>
using RealType = std::conditional_t<(Nodes::has_double || ...), double, float>;

template <class... Values>
inline constexpr bool needs_unsigned = (!HoldsAll<std::int64_t, Values> || ...);

/// The arithmetic type that holds these integer types exactly.
template <class... Values>
using IntegerType =
    std::conditional_t<(HoldsAll<std::int32_t, Values> && ...), std::int32_t,
                       std::conditional_t<needs_unsigned<Values...>, std::uint64_t, std::int64_t>>;

/// The arithmetic type that loses nothing of a node.
template <class Node>
using OwnType = std::conditional_t<IntegerValued<Node>, IntegerType<typename Node::Value>, RealType<Node>>;

/// Reads with a reader of `C` as many elements as `at` covers in lanes of `A`, and converts them to `T`.
template <class T, class C, class A>
LANEWISE_INLINE std::array<T, max_lanes> read_elements(const auto& read, const auto& at) {
  std::array<T, max_lanes> elements{};
  const int count = lane_count<A>(at.count);
  for (int done = 0; done < lanes<A> && done < count; done += lanes<C>) {
    if constexpr (std::is_same_v<decltype(at.count), Repeated>) {
      store(elements.data() + done, read(at), Whole{});
    } else {
      store(elements.data() + done, read(Place<int>{at.row, at.column + done, lanes_for<C>(count - done)}),
            Whole{});
    }
  }
  return elements;
}

/// Turns a reader of `C` into one of `A`, by way of the element type `T`.
template <class A, class C, class T>
LANEWISE_INLINE auto convert_reader(const auto& read) {
  if constexpr (std::is_same_v<A, C> && std::is_same_v<T, C>) {
    return read;
  } else {
    return [read](const auto& at)
               LANEWISE_LAMBDA { return load<A>(read_elements<T, C, A>(read, at).data(), Whole{}); };
  }
}

}  // namespace detail
}  // namespace lanewise::inline LANEWISE_ISA
