// expect: lanewise: .*temporary Tensor
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

auto doubled([[maybe_unused]] const lw::Tensor<float>& x) {
#ifdef MISUSE
  return lw::Tensor<float>(x) * 2;
#else
  return x * 2;
#endif
}
