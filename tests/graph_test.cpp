#include <lanewise/graph.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <atomic>
#include <latch>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/choices.hpp"
#include "engine/spawning_executor.hpp"

using lanewise_test::Choices;
using lanewise_test::positions_of;
using lanewise_test::spawning_executor;

TEST_CASE("a graph orders two tasks exactly if their memory conflicts") {
  Choices choices(1);
  std::vector<int> memory(2 * lanewise_test::scattered_reach);
  int* middle = memory.data() + lanewise_test::scattered_reach;
  for (int round = 0; round < 40; ++round) {
    constexpr std::size_t count = 40;
    std::vector<lw::View<int>> pool;
    for (int i = 0; i < 6; ++i) pool.push_back(lanewise_test::scattered_view(middle, choices));
    for (int i = 0; i < 6; ++i)
      pool.push_back(lw::view(middle + choices.between(-60, 40), {choices.between(1, 60)}));
    const auto any = [&] { return pool[static_cast<std::size_t>(choices.below(12))]; };

    lw::detail::Hazards hazards;
    std::vector<lw::View<int>> read, written;
    std::vector<std::uint64_t> expected(count), found;  // Sets of the tasks that come before.
    for (std::size_t task = 0; task < count; ++task) {
      read.push_back(any());
      written.push_back(choices.below(2) == 0 ? any() : lw::view(memory.data() + task, {1}));
      for (std::size_t earlier = 0; earlier < task; ++earlier) {
        using lanewise_test::share_a_byte;
        if (share_a_byte(read[task], written[earlier]) || share_a_byte(written[task], read[earlier]) ||
            share_a_byte(written[task], written[earlier])) {
          expected[task] |= expected[earlier] | std::uint64_t{1} << earlier;
        }
      }
      const std::vector<lw::detail::RegionUse> uses = {
          {{written[task].data(), sizeof(int), written[task].layout()}, true},
          {{read[task].data(), sizeof(int), read[task].layout()}, false}};
      hazards.add(uses, {});
      while (found.size() < hazards.predecessors().size()) {
        std::uint64_t before = 0;
        for (const std::size_t node : hazards.predecessors()[found.size()]) before |= found[node];
        found.push_back(before);
      }
      REQUIRE(found.back() == expected[task]);
      found.back() |= std::uint64_t{1} << task;
    }
  }
}

TEST_CASE("a graph gives the results of its tasks in order, on every executor and every run") {
  const auto results = [](const lw::Executor* on) {
    lw::Tensor<unsigned> memory({8, 8}, 1);
    lw::Graph graph;
    for (int run = 0; run < (on != nullptr ? 1 : 2); ++run) {
      Choices choices(2);
      const auto part = [&] {
        const lw::Index axis = choices.below(20);
        return axis == 0 ? memory.view() : memory.select(axis % 8 == 0 ? 1 : 0, choices.below(8));
      };
      for (unsigned i = 0; i < 300; ++i) {
        const auto mix = [i](lw::View<const unsigned> from, lw::View<unsigned> to) {
          unsigned hash = i;
          for (const lw::Dims& at : positions_of(from.shape())) hash = hash * 31 + from(at);
          for (const lw::Dims& at : positions_of(to.shape())) to(at) = to(at) * 7 + hash;
        };
        const auto from = part(), to = part();
        on != nullptr ? void(graph.add(mix, lw::reads(from), lw::writes(to))) : mix(from, to);
      }
    }
    for (int run = 0; run < 2 && on != nullptr; ++run) graph.run({.on = *on});
    return std::vector<unsigned>(memory.data(), memory.data() + memory.size());
  };
  for (const lw::Executor& on : {lw::serial, lw::threads(3), spawning_executor(3)})
    CHECK(results(&on) == results(nullptr));
}

TEST_CASE("a graph runs independent tasks side by side, and gives a lone task all threads") {
  for (const lw::Executor& on : {lw::threads(2), spawning_executor(2)}) {
    if (lw::detail::thread_count(on) < 2) continue;
    lw::Tensor<float> x({4, 2});
    std::latch both(2);
    int beside[2] = {}, alone = 0;
    lw::Graph graph;
    for (const int column : {0, 1}) {
      const auto meet = [&, column] {
        beside[column] = lw::detail::thread_count({});
        both.arrive_and_wait();
      };
      graph.add(meet, lw::writes(x.select(1, column)));
    }
    graph.add([&](auto) { alone = lw::detail::thread_count({}); }, lw::reads(x));
    graph.run({.on = on});
    CHECK(beside[0] == 1);
    CHECK(beside[1] == 1);
    CHECK(alone == 2);
  }
}

TEST_CASE("a task's exception reaches the caller of run, and what depends on it does not start") {
  for (const lw::Executor& on : {lw::serial, lw::threads(2), spawning_executor(2)}) {
    lw::Tensor<int> x({1}), y({1}), unrelated({1});
    lw::Graph graph;
    graph.add(
        [runs = std::make_unique<int>(0)](auto out) {
          if (++*runs == 1) throw std::runtime_error("first run");
          out(0) = 5;
        },
        lw::writes(x));
    graph.add([](auto in, auto out) { out(0) = in(0) + 1; }, lw::reads(x), lw::writes(y));
    graph.add([](auto) {}, lw::writes(unrelated));
    CHECK_THROWS_WITH(graph.run({.on = on}), "first run");
    CHECK(y(0) == 0);
    graph.run({.on = on});
    CHECK(y(0) == 6);
  }
}

TEST_CASE("after orders tasks that share no memory, and clear drops them") {
  std::vector<int> order;
  lw::Graph graph;
  lw::TaskHandle last = graph.add([] {});
  for (const int i : {0, 1, 2}) last = graph.add([&order, i] { order.push_back(i); }, lw::after(last));
  CHECK(graph.size() == 4);
  graph.run({.on = lw::threads(2)});
  graph.clear();
  graph.run();
  CHECK(order == std::vector{0, 1, 2});
  CHECK(graph.empty());
  CHECK_THROWS_WITH(graph.add([] {}, lw::after(last)), "Graph::add: a handle names no task of this graph");
  graph.add([&] { graph.clear(); });
  CHECK_THROWS_WITH(graph.run(), "Graph::clear: the graph is running");
}

TEST_CASE("the edges of a graph grow with its tasks, not with their square") {
  constexpr lw::Index rows = 2000;
  lw::Tensor<float> x({rows, 4});
  lw::detail::Hazards hazards;
  for (const auto& [whole, writes] :
       {std::pair{false, true}, {true, false}, {false, true}, {true, true}, {false, false}}) {
    for (lw::Index i = 0; i < rows; ++i) {
      const auto part = whole ? x.view() : x.select(0, i);
      const lw::detail::RegionUse use{{part.data(), sizeof(float), part.layout()}, writes};
      hazards.add({use}, {});
    }
  }
  std::size_t edges = 0;
  for (const auto& list : hazards.predecessors()) edges += list.size();
  CHECK(edges < 3 * 5 * rows);
}
