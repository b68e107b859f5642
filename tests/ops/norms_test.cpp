#include <catch2/catch_test_macros.hpp>

#include "ops/norm_bindings.hpp"

namespace lanewise_test {
namespace {

const Registration kernels{
    compile<Float, Double, Half, Brain, With<float, double>>(bindings::group_norm),
    compile<Float, Double, Half>(bindings::instance_norm),
    compile<Float, Double, Mixed>(bindings::batch_norm),
    compile<Float, Double, Mixed>(bindings::batch_norm_train),
    compile<Float, Double, Half, Brain>(bindings::layer_norm),
    compile<Float, Double, Mixed>(bindings::rms_norm),
    compile<Float, Double, Half>(bindings::l2_normalize),
};

TEST_CASE("norms default to the documented eps and axes") {
  // So small that eps decides the result.
  const Values signs = repeat({1, -1}, {2, 2, 2});
  const Real size = 0x1p-10L, variance = size * size;
  const Buffer<float> x(signs * size), tiny(signs * variance), y(signs), ones({2}, 1), zeros({2}, 0);
  const auto is_scaled_by = [&](Real factor) { return holds(y, signs * factor, 1e-6L * factor); };

  lw::layer_norm(x.in, ones.in, zeros.in, y.out);
  CHECK(is_scaled_by(size / std::sqrt(variance + 1e-5L)));
  lw::rms_norm(x.in, ones.in, y.out);
  CHECK(is_scaled_by(size / std::sqrt(variance + 1e-6L)));
  lw::group_norm(x.in, ones.in, zeros.in, y.out, {.groups = std::size_t{2}});
  CHECK(is_scaled_by(size / std::sqrt(variance + 1e-5L)));
  lw::batch_norm(x.in, zeros.in, zeros.in, ones.in, zeros.in, y.out);
  CHECK(is_scaled_by(size / std::sqrt(1e-5L)));
  lw::instance_norm(x.in, ones.in, zeros.in, y.out);
  CHECK(is_scaled_by(size / std::sqrt(variance + 1e-5L)));
  lw::l2_normalize(tiny.in, y.out);
  CHECK(is_scaled_by(variance / std::sqrt(2 * variance * variance)));
  tiny.assign(signs * 0x1p-30L);
  lw::l2_normalize(tiny.in, y.out);
  CHECK(is_scaled_by(0x1p-30L / 1e-6L));
}

TEST_CASE("batch_norm_train moves the running statistics a tenth of the way, with the unbiased variance") {
  const Buffer<float> x(Values({4, 1}, {1, 2, 3, 6})), y({4, 1}, 0), one({1}, 1), zero({1}, 0);
  const Buffer<float> mean({1}, 10), variance({1}, 1);
  lw::batch_norm_train(x.in, one.in, zero.in, y.out, mean.out, variance.out);
  CHECK(holds(y, list({-2, -1, 0, 3}) / std::sqrt(3.5L + 1e-5L), 1e-6L));
  CHECK(holds(mean, 9.3L, 1e-6L));
  CHECK(holds(variance, 0.9L + 0.1L * 14 / 3, 1e-6L));
}

TEST_CASE("a scalar stands for a parameter tensor") {
  const Buffer<float> x(repeat({1, 3}, {2, 4, 2})), y({2, 4, 2}, 0);
  lw::group_norm(x.in, 1, 0, y.out, {.groups = 2, .eps = 0});
  CHECK(holds(y, repeat({-1, 1}, y.shape()), 1e-6L));
  lw::layer_norm(x.in, 2.0, 0.5f, y.out, {.eps = 0});
  CHECK(holds(y, repeat({-1.5, 2.5}, y.shape()), 1e-6L));
}

TEST_CASE("batch_norm_train refuses running statistics that overlap, also for an empty batch") {
  const Buffer<float> x({0, 2}, 0), y({0, 2}, 0), one({2}, 1), running({2}, 5);
  CHECK_THROWS_AS(lw::batch_norm_train(x.in, one.in, one.in, y.out, running.out, running.out), lw::Error);
  CHECK(holds(running, 5.0L, 0.0L));
}

}  // namespace
}  // namespace lanewise_test
