#include <catch2/catch_test_macros.hpp>

#include "ops/norm_bindings.hpp"
#include "ops/reduction_bindings.hpp"
#include "ops/softmax_bindings.hpp"

namespace lanewise_test {
namespace {

// The references of these run the steps one by one, so the promises show that fused equals unfused.
const Registration kernels{
    compile<Float, Mixed>(bindings::group_norm_silu), compile<Float, Brain>(bindings::residual_rms_norm),
    compile<Float, Double>(bindings::masked_softmax), compile<Float>(bindings::distance),
    compile<Float, Brain>(bindings::accumulated_sum),
};

/// Batch norm and ReLU6 on numbers with `bits` fraction bits, in place.
template <class Fixed>
void check_fixed_point_batch_norm(int bits) {
  const Real one = std::ldexp(1.0L, bits);
  const auto scale = static_cast<double>(1 / one);
  const Values x = repeat({-7, -1.5, 0, 0.25, 1, 3, 7.5}, {2, 3, 37});
  const Values mean({3, 1}, {-1, 0, 2}), variance({3, 1}, {0.25, 1, 4}), gamma({3, 1}, {7, -1, 0.5});
  const auto fixed = [&](const Values& values) { return Buffer<Fixed>(reshape(values, {3}) * one); };
  const auto real = [&](const Buffer<Fixed>& q) { return lw::dequantize(q.in, scale, 0); };

  // In the first channel, the steps in between go far beyond the range of the type.
  const Buffer<Fixed> q(x * one);
  lw::batch_norm(real(q), real(fixed(mean)), real(fixed(variance)), real(fixed(gamma)), 1,
                 lw::through([](auto v) { return lw::clamp(v, 0, 6); }, lw::quantize(q.out, scale, 0)),
                 {.eps = 0});
  const Values y = (x - mean) / sqrt(variance) * gamma + 1;
  CHECK(holds(q, each(y, [](Real v) { return std::clamp<Real>(v, 0, 6); }) * one));
}

TEST_CASE("batch_norm in fixed point") {
  check_fixed_point_batch_norm<std::int8_t>(4);
  check_fixed_point_batch_norm<std::int16_t>(12);
}

TEST_CASE("tee stores once, however often its operation reads") {
  // A long row is read in chunks and on threads, and these values take the path that redoes a block.
  for (const Shape& shape : {Shape{3, 5}, Shape{2, 70001}}) {
    const Buffer<float> residual(repeat({0x1p100L}, shape)), h(shape, 0x1p100L), gamma({shape[1]}, 1),
        y(shape, 9);
    lw::rms_norm(lw::tee(residual.out + h.in, residual.out), gamma.in, y.out);
    CHECK(holds(residual, 0x1p101L));
    CHECK(holds(y, 1, 1e-6L));
  }
}

TEST_CASE("a short last panel is not written in full") {
  // The panels take two axes that are no neighbours in the bias's order, but are in that of the output.
  constexpr Index size = Index{2} * 1001 * 3 * 4;
  const auto permuted = [](float* data) { return lw::view(data, {2, 1001, 3, 2, 2}).transpose(0, 1); };
  const float bias[] = {1, 1, 3, 3};
  std::vector<float> x(2 * size, 5), y(2 * size, 777);
  lw::layer_norm(lw::view(bias, {2, 2}) + permuted(x.data()), 1, 0, permuted(y.data()),
                 {.axes = {3, 4}, .eps = 0});
  Index wrong = 0;
  for (Index i = 0; i < 2 * size; ++i)
    wrong += y[static_cast<std::size_t>(i)] != (i >= size ? 777.0f : bias[i % 4] - 2);
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace lanewise_test
