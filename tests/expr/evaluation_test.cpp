// Every operation reads expressions and writes sinks. These are the kinds that notice how they are evaluated:
// `generate` a wrong coordinate, `tee` and `add_to` a second store.

#include <catch2/catch_test_macros.hpp>
#include <deque>

#include "ops/embedding_bindings.hpp"
#include "ops/norm_bindings.hpp"
#include "ops/reduction_bindings.hpp"
#include "ops/softmax_bindings.hpp"

namespace lanewise_test {
namespace {

/// One for each input of the running call: how often each element's `tee` has stored.
std::deque<Buffer<float>> store_counts;

struct Watched : Float {
  auto input(std::string_view name) const {
    const auto x = Float::input(name);
    const auto count = store_counts.emplace_back(call[name].shape(), 0).out;
    const auto by_coordinates = lw::generate(x.shape(), [x](const lw::Dims& at) { return x(at); });
    return by_coordinates * lw::tee(count + 1, count);
  }

  auto parameter(std::string_view name) const { return -(-Float::parameter(name)); }

  auto output(std::string_view name) const {
    call[name].fill(0);
    return lw::add_to(Float::output(name));
  }
};

Verdict accurate_and_stored_once(Call& call, Random&) {
  store_counts.clear();
  const Verdict verdict = runs_accurately(call);
  if (!verdict) return verdict;
  for (const Array& count : store_counts) {
    const Verdict once = holds(count, 1);
    if (!once) return {"the number of a tee's stores " + once.fault};
  }
  return {};
}

void check(const auto&... binding) {
  for (const Kernels& kernels : {compile<Watched>(binding)...}) {
    CHECK(holds_for(kernels, Size::small, 150, accurate_and_stored_once));
    CHECK(holds_for(kernels, Size::large, regime_count, accurate_and_stored_once));
  }
}

using namespace bindings;

TEST_CASE("norms read expressions and write sinks") {
  check(group_norm, batch_norm, batch_norm_train, layer_norm, l2_normalize);
}

TEST_CASE("backward passes of norms read expressions and write sinks") {
  check(group_norm_backward, layer_norm_backward);
}

TEST_CASE("the softmax family reads expressions and writes sinks") {
  check(softmax, log_softmax_backward, softmax_grad, cross_entropy);
}

TEST_CASE("reductions read expressions and write sinks") {
  check(bindings::mean, bindings::max, dot, prod, mean_var, logsumexp);
}

TEST_CASE("embedding gradients read expressions and write sinks") { check(embedding_grad, index_fill); }

}  // namespace
}  // namespace lanewise_test
