#include <catch2/catch_test_macros.hpp>

#include "ops/norm_bindings.hpp"

namespace lanewise_test {
namespace {

const Registration kernels{
    compile<Float, Double, Mixed>(bindings::group_norm_backward),
    compile<Float, Double, Brain>(bindings::batch_norm_train_backward),
    compile<Float, Double, Mixed>(bindings::layer_norm_backward),
    compile<Float, Double, Brain>(bindings::rms_norm_backward),
    compile<Float, Double, Half>(bindings::l2_normalize_backward),
};

TEST_CASE("parameter gradients may be accumulated or discarded") {
  // xhat is -1, 1 in both rows, so dgamma is the column sums of dy with the first negated.
  const Buffer<float> x(Values({2, 2}, {1, 3, 10, 20})), dy(Values({2, 2}, {1, 2, 3, 4})), gamma({2}, 1);
  const Buffer<float> dx({2, 2}, 9), total({2}, 100);
  SECTION("layer_norm_backward") {
    lw::layer_norm_backward(dy.in, x.in, gamma.in, dx.out, lw::add_to(total.out), lw::discard, {.eps = 0});
    CHECK(holds(total, list({96, 106}), 1e-5L));
  }
  SECTION("group_norm_backward") {
    lw::group_norm_backward(dy.in, x.in, 1, dx.out, lw::discard, lw::add_to(total.out),
                            {.groups = 1, .eps = 0});
    CHECK(holds(total, list({104, 106})));
  }
  CHECK(holds(dx, 0, 1e-6L));
}

}  // namespace
}  // namespace lanewise_test
