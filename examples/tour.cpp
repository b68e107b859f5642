// The main kernels at the shapes of real models, timed beside a plain copy and checked against plain loops.

#include <lanewise/lanewise.hpp>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

#include "common.hpp"

#ifdef _OPENMP
#include <omp.h>
const int thread_count = omp_get_max_threads();
#else
const int thread_count = 1;
#endif

namespace {

using lw::Index;
using Tensor = lw::Tensor<float>;
using Wide = long double;

/// The time that `memcpy`, on all threads, takes to read and write this many bytes in all.
double copy_microseconds(std::size_t bytes) {
  const std::size_t share = bytes / 2 / static_cast<std::size_t>(thread_count);
  std::vector<char> source(bytes / 2, 1), target(bytes / 2);
  return microseconds([&] {
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (int thread = 0; thread < thread_count; ++thread) {
      const std::size_t start = share * static_cast<std::size_t>(thread);
      std::memcpy(&target[start], &source[start], share);
    }
  });
}

/// Times `call`, which reads `x` and writes `y`, and compares each `y[i]` with `expected(i)`.
void report(const char* name, const Tensor& x, const Tensor& y, const auto& call, const auto& expected) {
  const std::size_t bytes = static_cast<std::size_t>(x.size() + y.size()) * sizeof(float);
  const double time = microseconds(call);
  Wide error = 0, largest = 0;
  for (Index i = 0; i < y.size(); ++i) {
    const Wide exact = expected(i), difference = std::abs(y.data()[i] - exact);
    if (difference > error || std::isnan(difference)) error = difference;
    largest = std::max(largest, std::abs(exact));
  }
  std::printf("%-52s %8.1f us %7.1f %7.0f%% %9.1Le\n", name, time, static_cast<double>(bytes) / time / 1000,
              100 * copy_microseconds(bytes) / time, error / largest);
  std::fflush(stdout);
}

/// The reference's sums of `term(x[i], row)` over consecutive rows of `length` elements.
class RowSums {
 public:
  RowSums(const Tensor& x, Index length, const auto& term) : sums_({x.size() / length}) {
    for (Index i = 0; i < x.size(); ++i) sums_(i / length) += term(Wide{x.data()[i]}, i / length);
  }
  Wide operator()(Index row) const { return sums_(row); }

 private:
  lw::Tensor<Wide> sums_;
};

void stable_diffusion() {
  constexpr Index channels = 320, groups = 32, plane = 64 * 64, block = channels / groups * plane;
  const Tensor x = noise({2, channels, 64, 64}, 3), gamma = noise({channels}), beta = noise({channels});
  Tensor y(x.shape());
  const RowSums mean(x, block, [](Wide v, Index) { return v / block; });
  const RowSums var(x, block, [&](Wide v, Index row) { return (v - mean(row)) * (v - mean(row)) / block; });
  report(
      "group_norm + silu, Stable Diffusion, 2x320x64x64", x, y,
      [&] { lw::group_norm(x, gamma, beta, lw::through(lw::silu, y), {.groups = groups}); },
      [&](Index i) {
        const Index c = i / plane % channels;
        const Wide z =
            (x.data()[i] - mean(i / block)) / std::sqrt(var(i / block) + 1e-5L) * gamma(c) + beta(c);
        return z / (1 + std::exp(-z));
      });
}

void resnet() {
  constexpr Index channels = 64, plane = 56 * 56;
  const Tensor x = noise({8, channels, 56, 56}), gamma = noise({channels}), beta = noise({channels});
  const Tensor mean = noise({channels}), var = noise({channels}, 1, 0.1f);
  Tensor y(x.shape());
  report(
      "batch_norm + relu, ResNet-50, 8x64x56x56", x, y,
      [&] { lw::batch_norm(x, mean, var, gamma, beta, lw::through(lw::relu, y)); },
      [&](Index i) {
        const Index c = i / plane % channels;
        return std::max((Wide{x.data()[i]} - mean(c)) / std::sqrt(var(c) + 1e-5L) * gamma(c) + beta(c), 0.0L);
      });
}

void attention() {
  constexpr Index tokens = 512;
  const Tensor scores = noise({12, tokens, tokens}, 0, 2);
  Tensor y(scores.shape());
  const RowSums total(scores, tokens, [](Wide v, Index) { return std::exp(v); });
  report(
      "softmax, BERT attention, 12x512x512", scores, y, [&] { lw::softmax(scores, y); },
      [&](Index i) { return std::exp(Wide{scores.data()[i]}) / total(i / tokens); });
}

void embeddings() {
  constexpr Index rows = 4096, width = 768;
  const Tensor x = noise({rows, width}, 1);
  Tensor y(x.shape()), per_row({rows}), per_column({width});
  const RowSums squares(x, width, [](Wide v, Index) { return v * v; });
  report(
      "l2_normalize, sentence embeddings, 4096x768", x, y, [&] { lw::l2_normalize(x, y); },
      [&](Index i) { return x.data()[i] / std::sqrt(squares(i / width)); });

  const RowSums sums(x, width, [](Wide v, Index) { return v; });
  report("sum of each row (compensated)", x, per_row, [&] { lw::sum(x, per_row, {.axes = {1}}); }, sums);
  report(
      "var of each row", x, per_row, [&] { lw::var(x, per_row, {.axes = {1}}); },
      [&](Index row) { return (squares(row) - sums(row) * sums(row) / width) / width; });
  report(
      "nrm2 of each row", x, per_row, [&] { lw::nrm2(x, per_row, {.axes = {1}}); },
      [&](Index row) { return std::sqrt(squares(row)); });
  report(
      "max of each column", x, per_column, [&] { lw::max(x, per_column, {.axes = {0}}); },
      [&](Index column) {
        float largest = x(0, column);
        for (Index row = 1; row < rows; ++row) largest = std::max(largest, x(row, column));
        return largest;
      });
}

}  // namespace

int main() {
  std::printf("instruction set: %s, threads: %d\n\n", xsimd::default_arch::name(), thread_count);
  std::printf("%-52s %11s %7s %8s %9s\n", "float32", "time", "GB/s", "of copy", "error");
  stable_diffusion();
  resnet();
  attention();
  embeddings();
  std::printf(
      "\nof copy: the speed as a share of memcpy's, which reads and writes as many bytes in all.\n"
      "error: the largest against long double, over the largest result. Rounding alone gives up to 6e-08.\n");
}
