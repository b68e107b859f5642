#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration embedding(
    Library::lanewise,
    {
        offer("embedding", [](auto& o) { lw::embedding(o.in[1], as<Index>(o.in[0]), o.out[0]); }),
        offer<bfloat16>("embedding_grad",
                        [](auto& o) { lw::embedding_grad(as<Index>(o.in[0]), o.in[1], o.out[0]); }),
        offer("embedding_grad_sorted",
              [](auto& o) {
                lw::embedding_grad_sorted(as<Index>(o.in[0]), as<Index>(o.in[2]), o.in[1], o.out[0]);
              }),
        offer("embedding_grad_sparse",
              [](auto& o) {
                lw::embedding_grad_sparse(as<Index>(o.in[0]), o.in[1], as<Index>(o.out[0]), o.out[1]);
              }),
        offer("index_fill", [](auto& o) { lw::index_fill(as<Index>(o.in[0]), o.in[1], o.out[0]); }),
    });

}  // namespace
}  // namespace bench::kernels
