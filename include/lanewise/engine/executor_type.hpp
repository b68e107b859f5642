#pragma once

#include <lanewise/core/error.hpp>

#include <atomic>
#include <cstddef>
#include <new>

namespace lanewise::inline LANEWISE_ISA::detail {

struct ExecutorAccess;

template <class ParallelFor>
struct HostAdapter;

}  // namespace lanewise::inline LANEWISE_ISA::detail

namespace lanewise {

/// Where an operation runs: `serial`, `threads(n)`, or the host program's own pool. The default value stands
/// for the calling thread's default, which is OpenMP unless an `ExecutorScope` says otherwise.
class Executor {
 public:
  /// What a host's `parallel_for` receives: a small, copyable function of one index that never throws.
  struct Task {
    void (*function)(void* context, Index index);
    void* context;

    LANEWISE_INLINE void operator()(Integer index) const noexcept { function(context, index); }
  };

  /// More threads than this are never used.
  static constexpr int max_threads = 1024;

  LANEWISE_INLINE constexpr Executor() = default;

  /// Up to `threads` OpenMP threads. An error if `threads` is not positive.
  LANEWISE_INLINE constexpr explicit Executor(Integer threads) {
    detail::require(threads >= 1, "Executor", "the thread count must be positive, not ", threads);
    state_.threads = static_cast<int>(detail::lesser(threads, max_threads));
  }

  /// The host's pool of `threads` threads. `parallel_for(count, task)` must call `task(i)` once for each
  /// `i` in `[0, count)`, in any order and on any threads, and return when all are done. The executor keeps
  /// a copy of `parallel_for`, or a reference if that is a named object which cannot be copied.
  template <std::invocable<Index, Task> ParallelFor>
  LANEWISE_INLINE Executor(Integer threads, ParallelFor&& parallel_for) : Executor(threads) {
    using Stored = std::decay_t<ParallelFor>;
    if constexpr (std::is_constructible_v<Stored, ParallelFor>) {
      detail::HostAdapter<Stored>::store(state_, static_cast<ParallelFor&&>(parallel_for));
    } else {
      static_assert(std::is_lvalue_reference_v<ParallelFor>, "a temporary parallel_for must be movable");
      detail::HostAdapter<ParallelFor>::store(state_, parallel_for);
    }
  }

  LANEWISE_INLINE constexpr Executor(const Executor& other) noexcept : state_(other.state_) { retain(); }

  LANEWISE_INLINE constexpr Executor& operator=(const Executor& other) noexcept {
    if (this == &other) return *this;
    other.retain();
    release();
    state_ = other.state_;
    return *this;
  }

  LANEWISE_INLINE constexpr ~Executor() { release(); }

 private:
  friend detail::ExecutorAccess;
  template <class ParallelFor>
  friend struct detail::HostAdapter;

  struct State {
    int threads;                                         // 0 for the calling thread's default.
    void (*host)(const State&, Index count, Task task);  // Null for OpenMP.
    void (*share)(const State&, int change) noexcept;    // Counts owners of a callable on the heap.
    alignas(void*) std::byte storage[2 * sizeof(void*)];
  };

  LANEWISE_INLINE constexpr void retain() const {
    if (state_.share != nullptr) state_.share(state_, +1);
  }
  LANEWISE_INLINE constexpr void release() const {
    if (state_.share != nullptr) state_.share(state_, -1);
  }

  // Here rather than beside their users, so that files built with different flags see the same ones.
  static inline constinit thread_local const Executor* thread_default_ = nullptr;
  static inline constinit thread_local bool inside_task_ = false;

  State state_ = {};
};

}  // namespace lanewise

namespace lanewise::inline LANEWISE_ISA {

/// Runs on the calling thread alone.
inline constexpr Executor serial{1};

/// Runs on up to `count` OpenMP threads. An error if `count` is not positive.
constexpr Executor threads(Integer count) { return Executor(count); }

namespace detail {

/// Keeps a host's callable inside an `Executor` if it is small and plain, else on the heap, shared by copies.
template <class ParallelFor>
struct HostAdapter {
  using State = Executor::State;

  struct Inline {
    ParallelFor parallel_for;
  };
  struct Shared {
    ParallelFor parallel_for;
    std::atomic<int> owners{1};
  };

  static constexpr bool fits = sizeof(Inline) <= sizeof(State::storage) &&
                               alignof(Inline) <= alignof(void*) && std::is_trivially_copyable_v<Inline> &&
                               std::is_invocable_v<const ParallelFor&, Index, Executor::Task>;

  template <class T>
  static const T& stored(const State& state) {
    return *std::launder(reinterpret_cast<const T*>(state.storage));
  }

  template <class Source>
  static void store(State& state, Source&& source) {
    if constexpr (fits) {
      ::new (state.storage) Inline{static_cast<Source&&>(source)};
      state.host = [](const State& self, Index count, Executor::Task task) {
        stored<Inline>(self).parallel_for(count, task);
      };
    } else {
      ::new (state.storage) Shared*(new Shared{static_cast<Source&&>(source)});
      state.host = [](const State& self, Index count, Executor::Task task) {
        stored<Shared*>(self)->parallel_for(count, task);
      };
      state.share = [](const State& self, int change) noexcept {
        Shared* shared = stored<Shared*>(self);
        if (shared->owners.fetch_add(change) + change == 0) delete shared;
      };
    }
  }
};

struct ExecutorAccess {
  static const Executor*& thread_default() { return Executor::thread_default_; }
  static bool& inside_task() { return Executor::inside_task_; }

  /// The executor that `executor` stands for on this thread. Its `threads` is 0 for OpenMP's own choice.
  static const Executor& resolve(const Executor& executor) {
    return threads(executor) == 0 && thread_default() != nullptr ? *thread_default() : executor;
  }
  static int threads(const Executor& executor) { return executor.state_.threads; }
  static bool has_host(const Executor& executor) { return executor.state_.host != nullptr; }
  static void run_on_host(const Executor& executor, Index count, Executor::Task task) {
    executor.state_.host(executor.state_, count, task);
  }
};

}  // namespace detail

/// Makes `executor` the default of the calling thread for as long as this object lives.
class [[nodiscard]] ExecutorScope {
 public:
  explicit ExecutorScope(const Executor& executor)
      : executor_(detail::ExecutorAccess::resolve(executor)),
        previous_(detail::ExecutorAccess::thread_default()) {
    detail::ExecutorAccess::thread_default() = &executor_;
  }
  ExecutorScope(const ExecutorScope&) = delete;
  ExecutorScope& operator=(const ExecutorScope&) = delete;
  ~ExecutorScope() { detail::ExecutorAccess::thread_default() = previous_; }

 private:
  Executor executor_;
  const Executor* previous_;
};

}  // namespace lanewise::inline LANEWISE_ISA
