#include <lanewise/engine/executor.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cfenv>
#include <memory>
#include <vector>

#include "engine/spawning_executor.hpp"

using lanewise_test::spawning_executor;
using lw::Index;
using lw::detail::parallel_for;
using lw::detail::thread_count;

TEST_CASE("parallel_for covers its range once, in even parts") {
  for (const lw::Executor& on : {lw::Executor(), lw::serial, lw::threads(3), spawning_executor(4)}) {
    for (const Index count : {0, 1, 2, 101}) {
      for (const int workers : {0, 1, 3, 9}) {
        std::vector<Index> lengths(static_cast<std::size_t>(count));
        std::atomic<int> calls = 0;
        parallel_for(on, count, workers, [&](Index begin, Index end) {
          ++calls;
          for (Index i = begin; i < end; ++i) lengths[static_cast<std::size_t>(i)] += end - begin;
        });
        REQUIRE(calls == std::min<Index>(count, std::clamp(workers, 1, thread_count(on))));
        for (const Index length : lengths) REQUIRE((length == count / calls || length == count / calls + 1));
      }
    }
  }
}

TEST_CASE("workers act as the caller would") {
  for (const lw::Executor& on : {lw::threads(3), spawning_executor(3)}) {
    const auto throw_in_last = [](Index, Index end) {
      if (end == 3) throw std::runtime_error("last");
    };
    CHECK_THROWS_WITH(parallel_for(on, 3, 3, throw_in_last), "last");

    std::atomic<int> wrong = 0;
    for (const int mode : {FE_UPWARD, FE_TONEAREST}) {
      std::fesetround(mode);
      parallel_for(on, 3, 3,
                   [&](Index, Index) { wrong += std::fegetround() != mode || thread_count(on) != 1; });
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a scope changes the default executor of its thread alone") {
  const int usual = thread_count({});
  {
    const lw::ExecutorScope outer(spawning_executor(37));
    CHECK(thread_count({}) == 37);
    CHECK(thread_count(lw::serial) == 1);
    int elsewhere = 0;
    std::thread([&] { elsewhere = thread_count({}); }).join();
    CHECK(elsewhere != 37);
    const lw::ExecutorScope unchanged{lw::Executor()};
    CHECK(thread_count({}) == 37);
    const lw::ExecutorScope inner(lw::serial);
    CHECK(thread_count({}) == 1);
  }
  CHECK(thread_count({}) == usual);
  CHECK_THROWS_WITH(lw::threads(0), "Executor: the thread count must be positive, not 0");
}

TEST_CASE("an executor keeps a temporary parallel_for for as long as any copy lives") {
  const auto calls = std::make_shared<int>(0);
  lw::Executor copy;
  {
    const lw::Executor original(2, [calls](Index count, auto task) {
      ++*calls;
      while (count > 0) task(--count);
    });
    copy = original;
  }
  parallel_for(copy, 2, 2, [](Index, Index) {});
  CHECK(*calls == 1);
  copy = lw::serial;
  CHECK(calls.use_count() == 1);
}

TEST_CASE("an executor refers to a pool that cannot be copied") {
  struct Pool {
    std::atomic<Index> tasks = 0;
    void operator()(Index count, lw::Executor::Task task) {
      for (Index i = 0; i < count; ++i, ++tasks) task(i);
    }
  } pool;
  parallel_for(lw::Executor(4, pool), 100, 4, [](Index, Index) {});
  CHECK(pool.tasks == 4);
}
