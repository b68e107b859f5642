#pragma once

#include <lanewise/engine/executor.hpp>

#include <thread>
#include <vector>

namespace lanewise_test {

/// A host's pool at its simplest: a new thread for each task.
inline lw::Executor spawning_executor(int threads) {
  return lw::Executor(threads, [](lw::Index count, auto task) {
    std::vector<std::thread> started;
    for (lw::Index i = 0; i < count; ++i) started.emplace_back(task, i);
    for (std::thread& thread : started) thread.join();
  });
}

}  // namespace lanewise_test
