#pragma once

#include <lanewise/engine/executor_type.hpp>
#include <lanewise/simd/move.hpp>

#include <atomic>
#include <cfenv>
#include <exception>

#if LANEWISE_OPENMP
#include <omp.h>
#if __has_include(<pthread.h>) && !defined(_WIN32)
#include <pthread.h>
#define LANEWISE_CAN_FORK 1
#endif
#endif

namespace lanewise::inline LANEWISE_ISA::detail {

template <class Signature>
class FunctionRef;

/// A reference to a callable, which must outlive it.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Function>
    requires(!std::is_same_v<std::remove_cvref_t<Function>, FunctionRef>)
  LANEWISE_INLINE FunctionRef(Function&& function)
      : object_(const_cast<void*>(static_cast<const void*>(&function))),
        call_(&call<std::remove_reference_t<Function>>) {}

  LANEWISE_INLINE Result operator()(Arguments... arguments) const {
    return call_(object_, static_cast<Arguments&&>(arguments)...);
  }

 private:
  template <class Function>
  static Result call(void* object, Arguments... arguments) {
    return (*static_cast<Function*>(object))(static_cast<Arguments&&>(arguments)...);
  }

  void* object_;
  Result (*call_)(void*, Arguments...);
};

// GNU OpenMP waits for ever for the threads that a fork left behind, so a child process does without it. The
// handler is set at start-up because the host program may have started those threads itself.
inline constinit bool in_forked_child = false;
#ifdef LANEWISE_CAN_FORK
inline const int fork_handler = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
#endif

/// How many threads a call on `executor` can use from here: 1 inside another call's task, and for OpenMP also
/// where it would not nest.
inline int thread_count(const Executor& executor) {
  const Executor& resolved = ExecutorAccess::resolve(executor);
  const int threads = ExecutorAccess::threads(resolved);
  if (threads == 1 || ExecutorAccess::inside_task()) return 1;
  if (ExecutorAccess::has_host(resolved)) return threads;
#if LANEWISE_OPENMP
  if (in_forked_child || omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return threads != 0 ? threads : static_cast<int>(lesser(omp_get_max_threads(), Executor::max_threads));
#else
  return 1;
#endif
}

/// The calling thread's rounding direction and treatment of subnormals.
class FloatMode {
 public:
#ifdef FE_DFL_MODE  // Several times quicker than the whole environment, where the C library has it.
  FloatMode() { fegetmode(&mode_); }
  void apply() const { fesetmode(&mode_); }

 private:
  femode_t mode_;
#else
  FloatMode() { std::fegetenv(&mode_); }
  void apply() const { std::fesetenv(&mode_); }

 private:
  std::fenv_t mode_;
#endif
};

/// Makes work on other threads behave as if the thread that created this object had done it: it computes in
/// that thread's floating-point mode, and the first exception is carried back.
class Delegation {
 public:
  template <class Work>
  void run(const Work& work) noexcept {
    const FloatMode own_mode;
    const bool was_inside = ExecutorAccess::inside_task();
    ExecutorAccess::inside_task() = true;
    mode_.apply();
#if LANEWISE_EXCEPTIONS
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) exception_ = std::current_exception();
    }
#else
    work();
#endif
    own_mode.apply();
    ExecutorAccess::inside_task() = was_inside;
  }

  bool failed() const { return failed_.load(); }

  /// To be called once all work has ended.
  void rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  FloatMode mode_;
  std::atomic<bool> failed_{false};
  std::exception_ptr exception_;
};

/// Where part `part` begins when `count` items are cut into `parts` even ranges.
constexpr Index part_begin(Index count, Index parts, Index part) {
  return count / parts * part + lesser(part, count % parts);
}

/// One cache line, which is all that a worker must fetch from the caller to get going.
struct alignas(64) ParallelJob {
  FunctionRef<void(Index, Index)> body;
  Index count;
  Index parts;
  Delegation delegation;

  /// The plan lies just above a job on the caller's stack. Passing it between cores line by line, as it is
  /// needed, would take a microsecond or more each way.
  template <Intent Purpose>
  static void fetch_plan(const void* job) {
    for (std::intptr_t line = 1; line < 64; ++line)
      prefetch<Purpose>(reinterpret_cast<std::intptr_t>(job) + 64 * line);
  }

  static void run_part(void* self, Index part) {
    if (part > 0) fetch_plan<Intent::read>(self);
    auto& job = *static_cast<ParallelJob*>(self);
    job.delegation.run([&] {
      job.body(part_begin(job.count, job.parts, part), part_begin(job.count, job.parts, part + 1));
    });
  }
};

LANEWISE_NOINLINE inline void fork_and_join(const Executor& executor, Index count, int workers,
                                            FunctionRef<void(Index, Index)> body) {
  const int threads = thread_count(executor);
  if (threads == 1) return body(0, count);
  ParallelJob job{body, count, lesser(count, lesser(workers, threads)), {}};
  const Executor& resolved = ExecutorAccess::resolve(executor);
  if (ExecutorAccess::has_host(resolved)) {
    ExecutorAccess::run_on_host(resolved, job.parts, {&ParallelJob::run_part, &job});
  } else {
#if LANEWISE_OPENMP
    // The whole team starts even for fewer parts, as GNU OpenMP ends the threads that a team leaves out.
    // It may also turn out smaller than asked.
#pragma omp parallel num_threads(threads)
    for (Index part = omp_get_thread_num(); part < job.parts; part += omp_get_num_threads()) {
      ParallelJob::run_part(&job, part);
    }
#endif
  }
  ParallelJob::fetch_plan<Intent::write>(&job);
  job.delegation.rethrow();
}

/// Cuts `[0, count)` into at most `workers` even ranges, none empty, and calls `body(begin, end)` on each,
/// side by side. Range `i` goes to thread `i`, so a repeated call finds its data in the same core's cache.
inline void parallel_for(const Executor& executor, Index count, int workers,
                         FunctionRef<void(Index begin, Index end)> body) {
  if (workers > 1 && count > 1) {
    fork_and_join(executor, count, workers, body);
  } else if (count > 0) {
    body(0, count);
  }
}

/// How many threads are worth starting for `work`, if each should get `grain` of it or more.
inline int workers_for(const Executor& executor, Index work, Index grain) {
  return work < 2 * grain ? 1 : static_cast<int>(lesser(thread_count(executor), work / grain));
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
