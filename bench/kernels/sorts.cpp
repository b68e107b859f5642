#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

/// The sorts work in place, so each timed call first copies the unsorted data.
template <class T>
lw::View<T> refilled(lw::View<T> target, lw::View<const T> source) {
  lw::copy(source, target);
  return target;
}

const Registration sorts(
    Library::lanewise,
    {
        offer("sort_by_key",
              [](auto& o) {
                lw::sort_by_key(refilled(as<Index>(o.out[0]), as<Index>(o.in[0])),
                                refilled(o.out[1], o.in[1]));
              }),
        offer("segmented_sort",
              [](auto& o) {
                lw::segmented_sort(refilled(o.out[1], o.in[1]),
                                   refilled(as<Index>(o.out[0]), as<Index>(o.in[0])));
              }),
        offer("top_k", [](auto& o) { lw::top_k(o.in[0], o.out[0], as<Index>(o.out[1]), {.k = o.number}); }),
    });

}  // namespace
}  // namespace bench::kernels
