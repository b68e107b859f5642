#pragma once

// Class labels as operands of a call.

#include <lanewise/expr/sources.hpp>
#include <lanewise/ops/indices.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A node of integers that yields their bits in the lanes of a real type, so that a kernel can hold them
/// beside its statistics.
template <class A, class Node>
struct AsBits : Lazy {
  using Value = A;
  static constexpr bool has_double = std::is_same_v<A, double>;

  Node node;

  OperandSet operands() const { return node.operands(); }

  template <std::same_as<A>>
  LANEWISE_INLINE auto reader(const Stream* streams) const {
    return [read = node.template reader<BitsOf<A>>(streams)](const auto& at)
               LANEWISE_LAMBDA { return xsimd::bitwise_cast<A>(read(at)); };
  }
};

/// Masks from what the nodes of `Labels` yield: an element is at its row's label; the row is not ignored.
template <class A>
LANEWISE_INLINE Mask<A> is_at(Batch<A> label, Batch<A> position) {
  return xsimd::batch_bool_cast<A>(xsimd::bitwise_cast<BitsOf<A>>(label) ==
                                   xsimd::bitwise_cast<BitsOf<A>>(position));
}

template <class A>
LANEWISE_INLINE Mask<A> is_counted(Batch<A> label) {
  return xsimd::batch_bool_cast<A>(xsimd::bitwise_cast<BitsOf<A>>(label) > BitsOf<A>{-1});
}

/// Checked labels, bound to a call that computes in `A` and whose classes are on one axis.
template <class A>
class Labels {
  using Class = BitsOf<A>;

 public:
  template <Expression Given>
  Labels(Call& call, const Given& labels, Index class_axis, OptionalInteger ignore)
      : axis(normalize_axis(call.operation, class_axis, call.rank)),
        classes(call.shape[axis]),
        shape(checked_shape(call, shape_of(call.operation, labels), axis)),
        classes_of_rows_(shape.product()),
        dense_(classes_of_rows_.data(), shape),
        all_classes_(Dims{classes}) {
    with_indices(call.operation, labels, call.on, [&](const auto* values, Index count) {
      std::atomic<Index> ignored{0};
      const Index stop = first_stop(call.on, count, [&](Index begin, Index end) {
        return resolve(values, begin, end, ignore, ignored);
      });
      if (stop < count)
        fail(call.operation, "label ", widen_index(values[stop]), " at position ", stop,
             " is out of range for ", classes, " classes");
      counted = count - ignored.load(std::memory_order_relaxed);
    });
    label.node = bind_input(Binder{call, call.all_axes() & ~(1u << axis)}, dense_);
    position.node = all_classes_.bind(Binder{call, 1u << axis});
  }

  const int axis;
  const Index classes;
  const Dims shape;
  Index counted = 0;
  AsBits<A, Slot<Class, true>> label{};       // Of each row, or -1 if that is ignored.
  AsBits<A, BoundOffsets<Class>> position{};  // Of each element among the classes.

 private:
  static Dims checked_shape(const Call& call, const Dims& given, int class_axis) {
    Dims expected = call.shape;
    expected.erase(class_axis);
    require(given == expected, call.operation, "labels has shape ", given, ", not ", expected);
    require(call.shape[class_axis] <= highest<std::int32_t> - max_lanes, call.operation,
            call.shape[class_axis], " classes are too many");
    return given;
  }

  /// Stops at a label that names no class, and returns its position or `end`.
  template <Integral T>
  Index resolve(const T* labels, Index begin, Index end, OptionalInteger ignore,
                std::atomic<Index>& all_ignored) const {
    const auto limit = static_cast<std::uint64_t>(classes);
    const bool ignores = ignore.has_value();
    const Index unwanted = ignores ? *ignore : 0;
    Class* const resolved = classes_of_rows_.data();
    Index ignored = 0;
    for (Index i = begin; i < end; ++i) {
      const auto given = widen_index(labels[i]);
      const bool is_ignored = ignores & std::cmp_equal(given, unwanted);
      if (static_cast<std::uint64_t>(given) >= limit && !is_ignored) [[unlikely]]
        return i;
      resolved[i] = is_ignored ? -1 : static_cast<Class>(given);
      ignored += is_ignored;
    }
    all_ignored.fetch_add(ignored, std::memory_order_relaxed);
    return end;
  }

  Scratch<Class> classes_of_rows_;
  View<Class> dense_;
  Offsets<Class> all_classes_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
