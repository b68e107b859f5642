// expect: lanewise: .*integer
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

#ifdef MISUSE
using Indices = lw::View<const float>;
#else
using Indices = lw::View<const int>;
#endif

void call(lw::View<const float> table, Indices indices, lw::View<float> out) {
  lw::embedding(table, indices, out);
}
