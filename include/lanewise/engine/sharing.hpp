#pragma once

// How the items of a traversal are shared among threads. None of this can change a result.

#include <lanewise/engine/executor.hpp>
#include <lanewise/engine/scratch.hpp>

#include <new>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The elements that make another thread worth waking.
inline constexpr Index thread_grain = 16384;

/// Whether whole items keep all threads busy. If not, they are better taken in turn, each by all threads.
inline bool goes_round(Index items, int workers) { return items >= 4 * workers || items % workers == 0; }

/// Into how many pieces a thread's share of `elements` is cut. One that fits the cache of a core stays whole,
/// so that the next call finds it there.
inline Index pieces_per_worker(Index elements, int workers) {
  const Index pieces = elements / (workers * 4 * thread_grain);
  return pieces < 4 ? 1 : lesser(pieces, 8);
}

/// Like `parallel_for`, for items that hold so many `elements` in all, but each thread's range comes in
/// pieces. A thread that has finished its own takes those that others have not begun, since cores differ in
/// speed.
LANEWISE_NOINLINE inline void share_out(const Executor& executor, Index count, int workers, Index elements,
                                        FunctionRef<void(Index begin, Index end)> body) {
  const Index pieces = workers > 1 ? lesser(pieces_per_worker(elements, workers), count / workers) : 1;
  if (pieces <= 1) return parallel_for(executor, count, workers, body);

  // Each thread runs its first piece itself, so its scratch memory is ready after one call.
  struct alignas(64) Progress {
    std::atomic<Index> begun{1};
  };
  const Scratch<Progress> memory(workers);
  for (int i = 0; i < workers; ++i) new (&memory[i]) Progress;
  parallel_for(executor, workers, workers, [=, progress = memory.data()](Index first, Index last) {
    const auto run = [&](Index owner, Index turn) {
      const Index piece = owner * pieces + turn;
      body(part_begin(count, workers * pieces, piece), part_begin(count, workers * pieces, piece + 1));
    };
    for (Index own = first; own < last; ++own) run(own, 0);
    for (Index i = 0; i < workers; ++i) {
      const Index owner = (first + i) % workers;
      for (Index turn; (turn = progress[owner].begun.fetch_add(1, std::memory_order_relaxed)) < pieces;)
        run(owner, turn);
    }
  });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
