// Calls the best copy of a kernel that this CPU can run, beside the same kernel built with this file's flags.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "kernels.hpp"

namespace lw = lanewise;

namespace {

/// The fastest of the calls that fit in half a second.
double best_microseconds(const auto& call) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(500);
  auto best = Clock::duration::max();
  for (auto start = Clock::now(); start < deadline; start = Clock::now()) {
    call();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(best).count();
}

}  // namespace

int main() {
  lw::Tensor<float> x({2, 320, 32, 32});
  for (lw::Index i = 0; i < x.size(); ++i) x.data()[i] = std::sin(static_cast<float>(i));
  lw::Tensor<float> dispatched(x.shape());
  lw::Tensor<float> direct(x.shape());

  const double dispatched_time =
      best_microseconds([&] { lw::dispatch([&](auto set) { norm_and_activate<set>(x, dispatched); }); });
  const double direct_time =
      best_microseconds([&] { lw::group_norm(x, 1, 0, lw::through(lw::silu, direct), {.groups = 32}); });
  const float difference = lw::max(lw::abs(dispatched - direct));

  constexpr std::array names{"baseline", "SSE4.2", "AVX2", "AVX-512"};
  std::printf("dispatched to %s: %.1f us\n", names[static_cast<std::size_t>(lw::best_instruction_set())],
              dispatched_time);
  std::printf("called directly: %.1f us\nlargest difference: %.1e\n", direct_time, difference);
  return difference < 1e-5f ? 0 : 1;
}
