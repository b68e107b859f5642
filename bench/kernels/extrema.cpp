#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const Registration extrema(Library::lanewise,
                           {
                               offer("min", BENCH_REDUCTION(lw::min, o.out[0])),
                               offer("max", BENCH_REDUCTION(lw::max, o.out[0])),
                               offer("argmin", BENCH_REDUCTION(lw::argmin, as<Index>(o.out[0]))),
                               offer("argmax", BENCH_REDUCTION(lw::argmax, as<Index>(o.out[0]))),
                               offer("count_nonfinite",
                                     BENCH_REDUCTION(lw::count_nonfinite, as<Index>(o.out[0]))),
                           });

}  // namespace
}  // namespace bench::kernels
