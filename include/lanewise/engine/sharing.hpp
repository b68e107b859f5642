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

/// The items that one thread gets. Cores differ in speed, so it works through its own range from the front,
/// and then helps its neighbours from the back of theirs. The boundaries thus move little from call to call,
/// and most items are found in the same core's cache.
class Share {
 public:
  struct alignas(8) Range {
    std::int32_t begin;
    std::int32_t end;
  };

  /// What nobody has begun of one thread's range.
  struct alignas(64) Left {
    std::atomic<Range> range;
  };

  static constexpr int neighbours = 3;  // Looking at each costs a fetch from another core.

  /// Calls `body(begin, end)` for runs of items.
  LANEWISE_NOINLINE void for_each(FunctionRef<void(Index begin, Index end)> body) const {
    body(begin, end);
    for (int i = 0; i < lesser(workers, 1 + neighbours); ++i) {
      std::atomic<Range>& range = left[(own + i) % workers].range;
      for (Range seen = range.load(std::memory_order_relaxed); seen.begin < seen.end;) {
        const std::int32_t size = seen.end - seen.begin;
        const auto wanted = static_cast<std::int32_t>(lesser(greater(size / 2, fewest), size));
        const std::int32_t cut = i == 0 ? seen.begin + wanted : seen.end - wanted;
        const Range front{seen.begin, cut}, back{cut, seen.end};
        const Range taken = i == 0 ? front : back, rest = i == 0 ? back : front;
        if (!range.compare_exchange_weak(seen, rest, std::memory_order_relaxed)) continue;
        body(taken.begin, taken.end);
        seen = rest;
      }
    }
  }

  Index begin;  // Of the items that no other thread takes. So its scratch memory is ready after one call.
  Index end;
  Left* left = nullptr;
  int workers = 0;
  Index own = 0;
  Index fewest = 1;  // Items that are worth taking.
};

/// Gives up to `workers` threads a share of `count` items, which hold so many `elements` in all.
LANEWISE_NOINLINE inline void share_out(const Executor& executor, Index count, int workers, Index elements,
                                        FunctionRef<void(const Share&)> body) {
  // Helping costs a few fetches from other cores, which small shares do not repay.
  if (workers == 1 || count < 2 * workers || count > INT32_MAX || elements < 8 * thread_grain * workers)
    return parallel_for(executor, count, workers, [=](Index begin, Index end) { body({begin, end}); });

  // The first half of a thread's range is its alone.
  const auto start = [=](Index own) { return static_cast<std::int32_t>(part_begin(count, workers, own)); };
  const auto half = static_cast<std::int32_t>(count / workers / 2);
  const Scratch<Share::Left> memory(workers);
  for (Index own = 0; own < workers; ++own)
    new (&memory[own]) Share::Left{Share::Range{start(own) + half, start(own + 1)}};
  const Index fewest = greater(count / (elements / (thread_grain / 2)), 1);
  parallel_for(executor, workers, workers, [=, left = memory.data()](Index first, Index last) {
    for (Index own = first; own < last; ++own)
      body({start(own), start(own) + half, left, workers, own, fewest});
  });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
