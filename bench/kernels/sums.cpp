#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration sums(
    Library::lanewise,
    {
        offer<bfloat16>("sum", BENCH_REDUCTION(lw::sum, o.out[0])),
        offer("mean", BENCH_REDUCTION(lw::mean, o.out[0])),
        offer("mean_spatial", [](auto& o) { lw::mean_spatial(o.in[0], o.out[0].select(1, 0).select(1, 0)); }),
        offer("asum", BENCH_REDUCTION(lw::asum, o.out[0])),
        offer("dot", [](auto& o) { store(lw::dot(o.in[0], o.in[1]), o.out[0]); }),
        offer("prod", BENCH_REDUCTION(lw::prod, o.out[0])),
    });

}  // namespace
}  // namespace bench::kernels
