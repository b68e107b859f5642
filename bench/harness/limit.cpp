// The memory limit: one pass that loads what an operation must read and stores what it must write.

#include <benchmark/benchmark.h>
#include <omp.h>
#include <xsimd/xsimd.hpp>

#include <algorithm>
#include <cstdint>

#include "harness/library.hpp"

namespace bench {
namespace {

using Word = std::uint32_t;
using Batch = xsimd::batch<Word>;

constexpr Index lanes = Batch::size;
constexpr Index step = 4 * lanes;
constexpr Index cache_line = 64;

/// Equally long runs of memory, walked side by side.
struct Streams {
  std::vector<Word*> reads = {};
  std::vector<Word*> writes = {};
  Index words = 0;
};

/// Cuts the traffic into streams, as long as the shortest operand. Operands far shorter than the longest,
/// such as parameters, are left out.
Streams cut(const Problem& problem, Index longest) {
  Index bytes = longest;
  for (const auto* side : {&problem.reads, &problem.writes})
    for (const Traffic& traffic : *side)
      if (traffic.bytes * 8 >= longest) bytes = std::min(bytes, traffic.bytes);

  const auto starts = [&](const std::vector<Traffic>& side) {
    std::vector<Word*> found;
    for (const Traffic& traffic : side)
      for (Index offset = 0; offset + bytes <= traffic.bytes; offset += bytes) {
        std::byte* const start = static_cast<std::byte*>(traffic.start) + offset;
        const auto to_next_line = -reinterpret_cast<std::uintptr_t>(start) % cache_line;
        found.push_back(reinterpret_cast<Word*>(start + to_next_line));
      }
    return found;
  };
  const Index usable = std::max<Index>(bytes - cache_line, 0) / Index{sizeof(Word)};
  return {starts(problem.reads), starts(problem.writes), usable / step * step};
}

template <class StoreMode>
void move(const Streams& streams) {
  Word* const* const reads = streams.reads.data();
  Word* const* const writes = streams.writes.data();
  const std::size_t read_count = streams.reads.size(), write_count = streams.writes.size();
  const Batch finite(0x3fff3fff);  // In every real type, which matters where an output is an input too.
  Batch a(0), b(0), c(0), d(0);
  for (Index at = 0, end = streams.words; at < end; at += step) {
    for (std::size_t i = 0; i < read_count; ++i) {
      const Word* const from = reads[i] + at;
      a |= Batch::load_aligned(from);
      b |= Batch::load_aligned(from + lanes);
      c |= Batch::load_aligned(from + 2 * lanes);
      d |= Batch::load_aligned(from + 3 * lanes);
    }
    for (std::size_t i = 0; i < write_count; ++i) {
      Word* const to = writes[i] + at;
      (a & finite).store(to, StoreMode());
      (b & finite).store(to + lanes, StoreMode());
      (c & finite).store(to + 2 * lanes, StoreMode());
      (d & finite).store(to + 3 * lanes, StoreMode());
    }
  }
  benchmark::DoNotOptimize(a |= b | c | d);
}

/// One thread's stretch of each stream, cut again into `parts` streams.
Streams share(const Streams& all, Index thread, Index threads, Index parts) {
  Streams own{.words = all.words / step / (threads * parts) * step};
  for (Index part = thread * parts; part < (thread + 1) * parts; ++part) {
    for (Word* const start : all.reads) own.reads.push_back(start + part * own.words);
    for (Word* const start : all.writes) own.writes.push_back(start + part * own.words);
  }
  return own;
}

template <class StoreMode>
Way on_all_threads(const Streams& streams, Index parts = 1) {
  const int threads = omp_get_max_threads();
  std::vector<Streams> shares;
  for (int thread = 0; thread < threads; ++thread) shares.push_back(share(streams, thread, threads, parts));
  return {[=] {
#pragma omp parallel for
    for (const Streams& own : shares) move<StoreMode>(own);
  }};
}

}  // namespace

Ways memory_limit(const Problem& problem) {
  if (problem.reads.empty()) return {};
  Index longest = 0;
  for (const auto* side : {&problem.reads, &problem.writes})
    for (const Traffic& traffic : *side) longest = std::max(longest, traffic.bytes);

  constexpr Index mebibyte = 1 << 20;
  const Streams streams = cut(problem, longest);
  Ways ways;
  if (longest > mebibyte / 64) ways.push_back(on_all_threads<xsimd::aligned_mode>(streams));
  if (longest < mebibyte / 2) ways.push_back({[=] { move<xsimd::aligned_mode>(streams); }});
  if (longest > mebibyte && !streams.writes.empty())
    ways.push_back(on_all_threads<xsimd::stream_mode>(streams));
  // From DRAM, a core has more loads in flight when it follows several distant streams.
  if (longest > 8 * mebibyte)
    ways.push_back(on_all_threads<xsimd::stream_mode>(streams, streams.writes.empty() ? 4 : 2));
  return ways;
}

}  // namespace bench
