// For ThreadSanitizer: several callers share inputs, and each call runs on std::thread workers.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <thread>
#include <vector>

#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

namespace {

std::atomic<int> parallel_calls = 0;

/// One thread per task, so that no two tasks are ordered by sharing a worker.
constexpr auto on_new_threads = [](lw::Index count, const auto& task) {
  ++parallel_calls;
  std::vector<std::jthread> workers;
  for (lw::Index i = 0; i < count; ++i) workers.emplace_back([&task, i] { task(i); });
};

/// The results of one call of each way to split work: by block, within a block, by column, by table row.
std::vector<float> run_kernels(lw::View<const float> x, lw::View<const int> indices, const lw::Executor& on) {
  std::vector<float> results;
  const auto keep = [&](const lw::Tensor<float>& result) {
    results.insert(results.end(), result.data(), result.data() + result.size());
  };
  const lw::Index rows = x.shape()[0], width = x.shape()[1];
  lw::Tensor<float> y(x.shape()), dgamma({width}), dbeta({width}), table({50, width}, 0);

  lw::softmax(x, y, {.on = on});
  keep(y);
  lw::group_norm(x.unsqueeze(0), 1, 0, y.unsqueeze(0), {.groups = 1, .on = on});
  keep(y);
  lw::layer_norm_backward(x, x, 1, y, dgamma, dbeta, {.on = on});
  keep(y);
  keep(dgamma);
  lw::sum(x, dbeta, {.axes = {0}, .on = on});
  keep(dbeta);
  lw::embedding_grad(indices, x, table, {.on = on});
  keep(table);

  std::vector<int> keys(static_cast<std::size_t>(rows * width));
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<int>(i * 7919 % 100003);
  lw::sort_by_key(lw::view(keys), y.reshape({rows * width}), {.on = on});
  keep(y);
  return results;
}

}  // namespace

int main() {
  lw::Tensor<float> x({2048, 256});
  for (lw::Index i = 0; i < x.size(); ++i) x.data()[i] = std::sin(static_cast<float>(i));
  lw::Tensor<int> indices({2048});
  for (int i = 0; i < indices.size(); ++i) indices(i) = i * i % 50;

  const std::vector<float> expected = run_kernels(x, indices, lw::serial);
  const lw::Executor pool(4, on_new_threads);
  std::vector<std::vector<float>> results(3);
  {
    std::vector<std::jthread> callers;
    for (auto& result : results) callers.emplace_back([&] { result = run_kernels(x, indices, pool); });
  }

  const auto matches = std::count(results.begin(), results.end(), expected);
  std::printf("%td of 3 callers match the serial bits, after %d parallel loops\n", matches,
              parallel_calls.load());
  return matches == 3 && parallel_calls >= 3 * 6 ? 0 : 1;
}
