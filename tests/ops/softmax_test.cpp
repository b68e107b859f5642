#include <catch2/catch_test_macros.hpp>

#include "ops/softmax_bindings.hpp"

namespace lanewise_test {
namespace {

const Registration kernels{
    compile<Float, Double, Half, Brain>(bindings::softmax),
    compile<Float, Double, Mixed>(bindings::log_softmax),
    compile<Float, Double, Half>(bindings::softmax_backward),
    compile<Float, Double, Brain>(bindings::log_softmax_backward),
    compile<Float, Double, Half>(bindings::softmax_grad),
    compile<Float, Double, Mixed>(bindings::cross_entropy),
};

TEST_CASE("the softmax family defaults to the last axis, no smoothing and the mean loss") {
  const Values p({2, 2}, {0.25, 0.75, 0.5, 0.5}), one_hot({2, 2}, {0, 1, 1, 0});
  const Buffer<float> logits(log(p) + 3), y({2, 2}, 9), dx({2, 2}, 9);
  const Buffer<std::int64_t> labels(list({1, 0}));

  lw::log_softmax(logits.in, y.out);
  CHECK(holds(y, log(p), 1e-6L));
  lw::softmax(logits.in, y.out);
  CHECK(holds(y, p, 1e-6L));
  lw::softmax_grad(y.in, labels.in, dx.out);
  CHECK(holds(dx, p - one_hot, 1e-6L));
  const double loss = lw::cross_entropy(logits.in, labels.in, dx.out);
  CHECK(std::abs(loss + std::log(0.75 * 0.5) / 2) < 1e-6);
  CHECK(holds(dx, (p - one_hot) / 2, 1e-6L));
}

TEST_CASE("the two kinds of label smoothing") {
  const Buffer<float> uniform({1, 4}, 0.25), dx({1, 4}, 9);
  const Buffer<std::int64_t> label({1}, 2);

  lw::softmax_grad(uniform.in, label.in, dx.out, {.ignore = -1, .alpha = 0.375});
  CHECK(holds(dx, list({0.125, 0.125, -0.375, 0.125})));
  lw::cross_entropy(uniform.in, label.in, dx.out, {.ignore = -100, .label_smoothing = 0.5});
  CHECK(holds(dx, list({0.125, 0.125, -0.375, 0.125}), 1e-7L));
}

}  // namespace
}  // namespace lanewise_test
