// expect: lanewise: .*(writable|const)
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

#ifdef MISUSE
using Output = lw::View<const float>;
#else
using Output = lw::View<float>;
#endif

void call(lw::View<const float> x, Output y) { lw::softmax(x, y); }
