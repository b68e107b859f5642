// expect: lanewise: .*bool
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

void call(lw::View<const float> x, lw::View<const bool> mask, lw::View<float> y) {
#ifdef MISUSE
  lw::copy(x * mask, y);
#else
  lw::copy(lw::where(mask, x, 0), y);
#endif
}
