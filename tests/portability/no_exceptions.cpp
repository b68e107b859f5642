// Built with -fno-exceptions: a good call works, and a bad one prints its message and aborts.
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

int main(int argc, char**) {
  const lw::Tensor<float> x({8, 30, 64, 64}, 7);
  lw::Tensor<float> y(x.shape());
  const int groups = argc > 1 ? 4 : 5;
  lw::group_norm(x, 1, 2, y, {.groups = groups});
  return lw::min(y) == 2 && lw::max(y) == 2 ? 0 : 1;
}
