// Built with -ffast-math -fno-finite-math-only, which lets the compiler simplify compensation terms away.
#include <cmath>
#include <cstdio>
#include <vector>

#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

namespace {

int failures = 0;

void expect(const char* what, double result, double expected, double tolerance = 0) {
  if (std::abs(result - expected) <= tolerance) return;
  std::printf("%s: %.9g, expected %.9g\n", what, result, expected);
  ++failures;
}

/// Sums {1, 1e30, 1, -1e30}, spread out so that the terms meet in one lane, or in a merge of lanes or tiles.
template <class T>
void check_cancellation(lw::Index spacing) {
  lw::Tensor<T> x({4, spacing}, 0);
  x(0, 0) = x(2, 0) = 1;
  x(1, 0) = static_cast<T>(1e30);
  x(3, 0) = -x(1, 0);
  expect("sum", lw::sum(x), 2);

  lw::Tensor<T> columns({spacing});
  lw::sum(x, columns, {.axes = {0}});
  expect("sum over axis 0", columns(0), 2);
}

}  // namespace

int main() {
  for (const lw::Index spacing : {1, 3, 64, 5000}) {
    check_cancellation<float>(spacing);
    check_cancellation<double>(spacing);
  }

  std::vector<float> x{65536, 65537, 65538, 65539};
  std::vector<float> y(x.size());
  lw::layer_norm(lw::view(x), 1, 0, lw::view(y));
  expect("layer_norm with a large mean", y[0], -1.341635, 2e-6);

  x = {-INFINITY, 0, 10, 20};
  lw::softmax(lw::view(x), lw::view(y));
  expect("masked softmax", y[0], 0);
  expect("softmax", y[2], 4.53978686e-5, 1e-9);

  x = {1e-10f, 1e-7f, 1e-3f, 1};
  lw::copy(lw::log1p(lw::view(x)), lw::view(y));
  expect("log1p", y[0], 1e-10, 1e-16);
  expect("log1p", y[2], 9.9950038e-4, 1e-9);
  return failures;
}
