// expect: (lanewise: |deleted)
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

void call(lw::View<float> x, lw::View<float> y) {
#ifdef MISUSE
  x.select(0, 1) = y;
#else
  lw::copy(y, x.select(0, 1));
#endif
}
