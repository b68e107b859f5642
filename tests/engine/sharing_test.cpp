#include <lanewise/engine/sharing.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <vector>

#include "engine/spawning_executor.hpp"

using lw::Index;
using lw::detail::Share;
using lw::detail::share_out;

TEST_CASE("share_out gives each item to one thread, once") {
  for (const lw::Executor& on : {lw::serial, lw::threads(3), lanewise_test::spawning_executor(4)}) {
    for (const Index count : {0, 1, 7, 8, 11, 1001}) {
      for (const Index elements : {Index{1000}, Index{1} << 30}) {
        std::vector<int> visits(static_cast<std::size_t>(count));
        share_out(on, count, 4, elements, [&](const Share& share) {
          share.for_each([&](Index begin, Index end) {
            for (Index i = begin; i < end; ++i) ++visits[static_cast<std::size_t>(i)];
          });
        });
        CHECK(std::ranges::count(visits, 1) == count);
      }
    }
  }
}

TEST_CASE("a thread that starts late is left with only the front of its range") {
  constexpr Index count = 1600;
  std::size_t running = 0;
  std::vector<Index> taken[2];
  const lw::Executor in_turn(2, [&](Index parts, auto part) {
    for (Index i = 0; i < parts; ++i) {
      running = static_cast<std::size_t>(i);
      part(i);
    }
  });
  share_out(in_turn, count, 2, Index{1} << 30, [&](const Share& share) {
    share.for_each(
        [&](Index begin, Index end) { taken[running].insert(taken[running].end(), {begin, end}); });
  });
  CHECK(taken[1] == std::vector<Index>{800, 1200});
}
