#pragma once

// Sinks mirror expressions: a call binds one, and a kernel asks it for a writer, which takes a place
// and a batch.

#include <lanewise/expr/apply.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// The base of every sink that is not a plain view.
struct SinkBase {};

/// What an operation writes: a view, a tensor, or one of the sinks below.
template <class T>
concept Sink = Viewable<T> || std::is_base_of_v<SinkBase, std::remove_cvref_t<T>>;

namespace detail {

/// Computes what to store, and stores it. A kernel may do the first for several places before the second.
template <class Convert, class Put>
struct Writer {
  Convert convert;
  Put put;

  LANEWISE_INLINE void operator()(const auto& at, const auto& x) const { put(at, convert(at, x)); }
};

template <class Convert, class Put>
LANEWISE_INLINE Writer<Convert, Put> converting(Convert convert, Put put) {
  return {convert, put};
}

template <class Put>
LANEWISE_INLINE auto putting(Put put) {
  return converting([](const auto&, const auto& x) LANEWISE_LAMBDA { return x; }, put);
}

/// A bound view that is overwritten. A bound sink's `Value` is the type it takes without rounding.
template <class T>
struct Store {
  using Value = T;
  static constexpr bool has_double = std::is_same_v<T, double>;

  int index;

  OperandSet operands() const { return OperandSet{1} << index; }

  template <class A>
  LANEWISE_INLINE auto writer(const Stream* streams) const {
    return putting(Put<A>{streams[index].address, streams[index].pitch, streams[index].streaming,
                          streams[index].to_next_input});
  }

  template <class A>
  struct Put {
    std::intptr_t address;
    Index pitch;
    bool streaming;
    Index to_next_input;
    bool large = streaming || to_next_input != 0;  // One test for both.

    LANEWISE_INLINE T* target(const auto& at) const {
      return reinterpret_cast<T*>(address + at.row * pitch) + at.column;
    }

    LANEWISE_INLINE void operator()(const auto& at, auto x) const {
      if constexpr (SameBits<A, T> && AnyBatch<decltype(x)>) {
        put_bits(target(at), x, at.count);
      } else {
        store(target(at), x, at.count);
      }
    }

    LANEWISE_INLINE void operator()(const Place<Whole>& at, std::same_as<Batch<float>> auto first,
                                    Batch<float> second) const
      requires Half<T>
    {
      put_bits(target(at), pack_halves<half_format<T>>(first, second), Whole{});
    }

    template <class Lane>
    LANEWISE_INLINE void put_bits(T* to, Batch<Lane> x, auto count) const {
      if (large) [[unlikely]] {
        if (to_next_input != 0) prefetch(reinterpret_cast<std::intptr_t>(to) + to_next_input);
        if (streaming && lane_count<Lane>(count) == lanes<Lane> && xsimd::is_aligned(to))
          return stream_bits(to, x);
      }
      store_bits(to, x, count);
    }
  };
};

struct Discard : SinkBase {
  using Value = float;
  static constexpr bool has_double = false;

  const Dims* shape() const { return nullptr; }
  Discard bind(auto) const { return *this; }
  OperandSet operands() const { return 0; }

  template <class A>
  LANEWISE_INLINE auto writer(const Stream*) const {
    return putting([](const auto&, const auto&) {});
  }
};

/// Passes `function(x, inputs)` on to a bound sink.
template <class Function, class Inputs, class Next, class Taken = float>
struct Transformed {
  using Value = Taken;
  static constexpr bool has_double = Inputs::has_double || Next::has_double;

  Function function;
  Inputs inputs;
  Next next;

  OperandSet operands() const { return inputs.operands() | next.operands(); }

  template <class A>
  LANEWISE_INLINE auto writer(const Stream* streams) const {
    auto write = next.template writer<A>(streams);
    return converting([function = function, read = inputs.template reader<A>(streams),
                       convert = write.convert](const auto& at, auto x)
                          LANEWISE_LAMBDA { return convert(at, function(x, read(at), at.count)); },
                      write.put);
  }
};

template <class Taken = float, class Function, class Inputs, class Next>
Transformed<Function, Inputs, Next, Taken> transformed(Function function, Inputs inputs, Next next) {
  return {function, inputs, next};
}

/// Gives each batch of an array to its own bound sink.
template <class... Targets>
struct Unzip {
  using Value = float;
  static constexpr bool has_double = (Targets::has_double || ...);

  std::tuple<Targets...> targets;

  OperandSet operands() const {
    return std::apply([](const auto&... target) { return (target.operands() | ...); }, targets);
  }

  template <class A>
  LANEWISE_INLINE auto writer(const Stream* streams) const {
    const auto combine = [&](const auto&... target) {
      return [... write = target.template writer<A>(streams)](const auto& at, const auto& batches)
                 LANEWISE_LAMBDA {
                   std::size_t i = 0;
                   (write(at, batches[i++]), ...);
                 };
    };
    return putting(std::apply(combine, targets));
  }
};

template <class... Targets>
Unzip<Targets...> unzip(const Targets&... targets) {
  return {{targets...}};
}

/// A function of its own, so that one mistake gives one message however often the view is bound.
template <class S>
constexpr void require_writable() {
  static_assert(WritableView<S>, "lanewise: an output must not be const");
}

/// A view as a sink that another can keep, as writable as it was.
template <Sink S>
auto to_sink(S&& sink) {
  if constexpr (Viewable<S>) {
    require_writable<S>();
    static_assert(std::is_lvalue_reference_v<S> || std::is_trivially_copyable_v<std::remove_cvref_t<S>>,
                  "lanewise: a sink would outlive this temporary Tensor; give it a name first");
    return View<ValueOf<S>>(Unchecked{}, const_cast<ValueOf<S>*>(sink.data()), sink.shape(), sink.strides());
  } else {
    return std::forward<S>(sink);
  }
}

/// Null for `discard`, which takes any shape.
template <Sink S>
LANEWISE_INLINE const Dims* sink_shape(const S& sink) {
  if constexpr (Viewable<S>) {
    return &sink.shape();
  } else {
    return sink.shape();
  }
}

template <Sink S>
LANEWISE_INLINE auto bind_output(auto binder, S& sink) {
  if constexpr (Viewable<S>) {
    require_writable<S>();
    return Store<ValueOf<S>>{binder.add(sink, Role::output)};
  } else {
    return sink.bind(binder);
  }
}

struct AddPresent {
  LANEWISE_INLINE auto operator()(auto x, auto present, auto) const { return present + opaque(x); }
};

template <class T>
struct AddTo : SinkBase {
  View<T> target;

  const Dims* shape() const { return &target.shape(); }
  auto bind(auto binder) const {
    const int index = binder.add(target, Role::update);
    // The sum of two 32-bit integers needs more.
    using Taken = std::conditional_t<HoldsAll<std::int64_t, T>, std::int64_t, T>;
    return transformed<Taken>(AddPresent{}, Slot<T>{{}, index}, Store<T>{index});
  }
};

template <class Function>
struct CallFunction {
  Function function;

  LANEWISE_INLINE auto operator()(auto x, auto, auto count) const {
    return function(fill_unused(opaque(x), count));
  }
};

template <class Function, class Next>
struct Through : SinkBase {
  Function function;
  Next next;

  const Dims* shape() const { return sink_shape(next); }
  auto bind(auto binder) const {
    return transformed(CallFunction<decltype(borrow_function(function))>{borrow_function(function)},
                       Constant<int>{}, bind_output(binder, next));
  }
};

}  // namespace detail

/// Takes a result that is not wanted.
inline constexpr detail::Discard discard{};

/// Adds the result to `target`, rounding once.
template <Viewable Target>
detail::AddTo<ValueOf<Target>> add_to(Target&& target) {
  return {{}, detail::to_sink(std::forward<Target>(target))};
}

/// Applies `function`, which takes and returns a batch, before the result is rounded into `sink`.
template <class Function, Sink Next>
auto through(Function function, Next&& sink) {
  auto next = detail::to_sink(std::forward<Next>(sink));
  return detail::Through<Function, decltype(next)>{{}, std::move(function), std::move(next)};
}

}  // namespace lanewise::inline LANEWISE_ISA
