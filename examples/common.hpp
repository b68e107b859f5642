#pragma once

// What the examples share: random data and a stopwatch.

#include <lanewise/core/tensor.hpp>

#include <algorithm>
#include <chrono>
#include <random>

inline std::mt19937 generator(1);

/// Normally distributed values, the same in every run.
inline lw::Tensor<float> noise(const lw::Dims& shape, float mean = 0, float deviation = 1) {
  lw::Tensor<float> result(shape);
  std::normal_distribution<float> normal(mean, deviation);
  std::generate_n(result.data(), result.size(), [&] { return normal(generator); });
  return result;
}

/// The fastest of the calls that fit in a fifth of a second.
inline double microseconds(const auto& call) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(200);
  auto best = Clock::duration::max();
  for (auto start = Clock::now(); start < deadline; start = Clock::now()) {
    call();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(best).count();
}
