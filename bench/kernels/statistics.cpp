#include <memory>
#include <span>

#include "kernels/offer.hpp"

namespace bench::kernels {
namespace {

const auto moments = []<class T>(const Operands<T>& o) {
  const auto states = std::make_shared<std::vector<lw::Moments>>(o.out[0].size());
  const auto run = [=] { lw::moments(o.in[0], std::span(*states), {.axes = o.axes}); };
  const auto finish = [=] {
    for (std::size_t i = 0; i < states->size(); ++i) {
      o.out[0].data()[i] = static_cast<T>((*states)[i].mean);
      o.out[1].data()[i] = static_cast<T>((*states)[i].variance(0));
    }
  };
  return Way{run, finish};
};

const Registration statistics(
    Library::lanewise,
    {
        offer("var", BENCH_REDUCTION(lw::var, o.out[0])),
        offer("stddev", BENCH_REDUCTION(lw::stddev, o.out[0])),
        offer("mean_var", [](auto& o) { lw::mean_var(o.in[0], o.out[0], o.out[1], {.axes = o.axes}); }),
        offer_way("moments", moments),
        offer("nrm2", BENCH_REDUCTION(lw::nrm2, o.out[0])),
    });

}  // namespace
}  // namespace bench::kernels
