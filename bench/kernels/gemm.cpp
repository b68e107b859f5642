#include <lanewise/gemm.hpp>

#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration gemm(Library::lanewise,
                        {
                            offer("batch_gemm", [](auto& o) { lw::batch_gemm(o.in[0], o.in[1], o.out[0]); }),
                        });

}  // namespace
}  // namespace bench::kernels
