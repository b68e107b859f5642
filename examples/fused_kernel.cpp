// A kernel that the library does not have, in a few lines, beside the same steps taken one by one.

#include <lanewise/lanewise.hpp>

#include <cstdint>
#include <cstdio>

#include "common.hpp"

namespace {

using Input = lw::View<const float>;
using Output = lw::View<std::int8_t>;

constexpr float scale = 1.0f / 32;
constexpr int zero_point = -100;

// A function of your own is a generic lambda, which is given SIMD batches.
constexpr auto hard_swish = [](auto v) { return v * lw::clamp(v / 6 + 0.5f, 0, 1); };

/// Adds a skip connection and a time embedding for each sample and channel, normalizes, activates, and rounds
/// to 8 bits. It is vectorized and threaded, takes any strides, and makes no temporary tensor.
void fused(Input x, Input skip, Input time, Output y) {
  lw::group_norm(x + skip + lw::per_channel(time, x), 1, 0,
                 lw::through(hard_swish, lw::quantize(y, scale, zero_point)), {.groups = 32});
}

void step_by_step(Input x, Input skip, Input time, Output y, lw::View<float> temporary) {
  lw::copy(x + skip, temporary);
  temporary += lw::per_channel(time, x);
  lw::group_norm(temporary, 1, 0, temporary, {.groups = 32});
  lw::copy(lw::map(hard_swish, temporary), temporary);
  lw::copy(temporary, lw::quantize(y, scale, zero_point));
}

}  // namespace

int main() {
  const auto x = noise({4, 320, 64, 64}), skip = noise(x.shape()), time = noise({4, 320});
  lw::Tensor<std::int8_t> y(x.shape()), expected(x.shape());
  lw::Tensor<float> temporary(x.shape());

  std::printf("add, add per channel, group_norm, hard swish and quantize, on 4x320x64x64\n");
  std::printf("  in one call:   %7.0f us\n", microseconds([&] { fused(x, skip, time, y); }));
  std::printf("  in five calls: %7.0f us\n",
              microseconds([&] { step_by_step(x, skip, time, expected, temporary); }));

  // The sums may round differently, which can move a value that lies on a boundary by one step.
  const auto difference = static_cast<int>(lw::max(lw::abs(y - expected)));
  std::printf("  largest difference: %d steps of int8\n", difference);
  return difference <= 1 ? 0 : 1;
}
