// A user's first program: runs a kernel, and checks that the package brought the flags it promises.
#include <cmath>
#include <cstdio>
#include <vector>

#include <lanewise/lanewise.hpp>
#ifdef WITH_EIGEN
#include <lanewise/interop/eigen.hpp>
#endif

#if defined(EXPECT_OPENMP) && EXPECT_OPENMP != defined(_OPENMP)
#error "OpenMP is not as the package was asked to set it"
#endif
#if defined(EXPECT_NATIVE) && defined(__x86_64__) && EXPECT_NATIVE != defined(__SSE4_2__)
#error "lanewise::native, and only it, should add the host's instruction set"
#endif

namespace lw = lanewise;

int main() {
#ifdef WITH_EIGEN
  Eigen::RowVector4f row(1, 2, 3, 4);
#else
  std::vector<float> row{1, 2, 3, 4};
#endif
  lw::softmax(lw::view(row), lw::view(row));

  const double total = std::exp(1.0) + std::exp(2.0) + std::exp(3.0) + std::exp(4.0);
  const bool right = std::abs(row[3] - std::exp(4.0) / total) < 1e-6;
  std::printf("lanewise %d.%d.%d: softmax ends in %f\n", LANEWISE_VERSION_MAJOR, LANEWISE_VERSION_MINOR,
              LANEWISE_VERSION_PATCH, row[3]);
  return right ? 0 : 1;
}
