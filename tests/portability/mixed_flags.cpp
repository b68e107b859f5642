// Compiled twice at -O0, where no function is inlined away: for SSE2, and with WIDE for AVX-512. In either
// link order, the SSE2 half must not end up calling a function from the other half.
#include <cstring>

#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

bool wide_half();

namespace {

// Not std::abs: that is an inline function of this file's own, and would be shared between the halves too.
bool is_near(double a, double b) { return a - b < 1e-6 && b - a < 1e-6; }

bool kernels_work() {
  lw::Tensor<float> x({2, 4, 50000}, 1);
  x(1, 3, 7) = 3;
  lw::Tensor<lw::float16> y(x.shape());
  lw::group_norm(x * 2, 1, 0, y, {.groups = 2});
  const bool normalized = lw::argmax(y) == 350007 && static_cast<float>(y(0, 0, 0)) == 0;

  const auto square = x.slice(2, 0, 4).select(0, 0);
  lw::softmax(square.transpose(0, 1), square);
  const bool overlapped = is_near(square(1, 2), 0.25);

  const bool summed = is_near(lw::logsumexp(lw::cast<double>(square)), 3.0225887);
  lw::copy(lw::gelu(lw::log(lw::exp(square))) + lw::tanh(square) + lw::erf(square), square);
  const bool mapped = is_near(square(0, 0), 0.1496766 + 0.2449187 + 0.2763264);

  lw::Tensor<int> keys({5000}), positions({5000});
  for (int i = 0; i < 5000; ++i) keys(i) = 4999 - (positions(i) = i);
  lw::sort_by_key(keys, positions);
  const bool sorted = keys(1) == 1 && positions(1) == 4998;

  try {
    lw::group_norm(x * 2, 1, 0, y, {.groups = 2, .eps = -0.5});
  } catch (const lw::Error& error) {
    return normalized && overlapped && summed && mapped && sorted && std::strstr(error.what(), "eps");
  }
  return false;
}

}  // namespace

#ifdef WIDE
bool wide_half() { return kernels_work(); }
#else
int main() { return kernels_work() ? 0 : 1; }
#endif
