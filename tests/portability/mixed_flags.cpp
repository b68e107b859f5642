// Compiled twice at -O0, where no function is inlined away: for SSE2, and with WIDE for AVX-512. In either
// link order, the SSE2 half must not end up calling a function from the other half.
#include <cmath>
#include <cstring>

#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

bool wide_half();

namespace {

bool kernels_work() {
  lw::Tensor<float> x({2, 4, 50000}, 1);
  x(1, 3, 7) = 3;
  lw::Tensor<lw::float16> y(x.shape());
  lw::group_norm(x * 2, 1, 0, y, {.groups = 2});
  const bool normalized = lw::argmax(y) == 350007 && static_cast<float>(y(0, 0, 0)) == 0;

  const auto square = x.slice(2, 0, 4).select(0, 0);
  lw::softmax(square.transpose(0, 1), square);
  const bool overlapped = std::abs(square(1, 2) - 0.25f) < 1e-6f;

  try {
    lw::group_norm(x * 2, 1, 0, y, {.groups = 2, .eps = -0.5});
  } catch (const lw::Error& error) {
    return normalized && overlapped && std::strstr(error.what(), "eps") != nullptr;
  }
  return false;
}

}  // namespace

#ifdef WIDE
bool wide_half() { return kernels_work(); }
#else
int main() { return kernels_work() ? 0 : 1; }
#endif
