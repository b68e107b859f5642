#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration softmax(
    Library::lanewise,
    {
        offer<bfloat16>("softmax", [](auto& o) { lw::softmax(o.in[0], o.out[0], {.axis = o.axes[0]}); }),
        offer("log_softmax", [](auto& o) { lw::log_softmax(o.in[0], o.out[0], {.axis = o.axes[0]}); }),
        offer("cross_entropy",
              [](auto& o) {
                store(lw::cross_entropy(o.in[0], as<Index>(o.in[1]), o.out[0]), as<double>(o.out[1]));
              }),
        offer<double>("logsumexp", BENCH_REDUCTION(lw::logsumexp, o.out[0])),
    });

}  // namespace
}  // namespace bench::kernels
