// Each traversal, conversion and family of operations once, for builds that cannot afford the whole suite:
// other compilers and instruction sets, emulators and sanitizers. It needs only the code in support/.

#include <catch2/catch_test_macros.hpp>

#include "ops/copy_bindings.hpp"
#include "ops/embedding_bindings.hpp"
#include "ops/norm_bindings.hpp"
#include "ops/reduction_bindings.hpp"
#include "ops/softmax_bindings.hpp"
#include "support/functions.hpp"
#include "support/halves.hpp"

namespace lanewise_test {
namespace {

using lw::bfloat16, lw::float16;

/// One shape for each traversal: long rows, short rows, columns, narrow columns, and groups of channels.
const Problem traversals[] = {
    {.shape = {2, 2501}},
    {.shape = {37, 3}, .groups = 3},
    {.shape = {21, 10}, .groups = 2},
    {.shape = {70, 37}, .axes = {0}},
    {.shape = {301, 3}, .axes = {0}},
    {.shape = {2, 12, 7, 7}, .axes = {1}, .groups = 4},
};

/// Runs each kernel through each traversal in each layout, then on a few random cases of hard data.
void check(const Kernels& kernels) {
  Random random = seeded("smoke");
  for (const Kernel& kernel : kernels) {
    for (const Problem& problem : traversals) {
      for (const Layout layout :
           {Layout::row_major, Layout::channels_last, Layout::column_major, Layout::stepped}) {
        Call call(kernel, problem, layout);
        INFO(to_string(call));
        CHECK(runs_accurately(call.randomize(random)));
      }
    }
  }
  CHECK(holds_for(kernels, Size::small, 40, accuracy));
}

TEST_CASE("smoke: norms") {
  check(compile<Float>(bindings::group_norm));
  check(compile<Double>(bindings::layer_norm));
  check(compile<Brain>(bindings::residual_rms_norm));
}

TEST_CASE("smoke: backward passes of norms") {
  check(compile<Float>(bindings::group_norm_backward));
  check(compile<Mixed>(bindings::layer_norm_backward));
}

TEST_CASE("smoke: softmax") {
  check(compile<Float>(bindings::masked_softmax));
  check(compile<Double>(bindings::cross_entropy));
}

TEST_CASE("smoke: reductions") {
  check(compile<Float, With<std::int32_t, std::int32_t, Index>>(bindings::sum));
  check(compile<With<float, float, Index>>(bindings::argmax));
  check(compile<Half>(bindings::var));
  check(compile<Double>(bindings::nrm2));
}

TEST_CASE("smoke: embeddings") {
  check(compile<Mixed>(bindings::embedding));
  check(compile<Float>(bindings::embedding_grad));
}

TEST_CASE("smoke: quantization") {
  check(compile<Converting<float, std::int8_t>, Converting<float, std::int16_t>>(bindings::quantize));
  check(compile<Converting<std::uint8_t, float>>(bindings::dequantize));
}

TEST_CASE("smoke: one long block on threads") {
  Random random = seeded("threads");
  Call call(compile<Float>(bindings::group_norm).front(), {.shape = {1, 4, 33001}});
  Call serial = call.randomize(random).clone();
  serial.execution = {.threads = 1};
  CHECK(runs_accurately(call));
  CHECK(same_outputs(call, serial.run()));
}

template <class Narrow, class Wide>
void check_conversions() {
  const auto convert = [](const Kernels& kernels, const Array& x) {
    Call call(kernels.front(), {.shape = x.shape()});
    call["x"] = x;
    return runs_accurately(call);
  };
  CHECK(convert(compile<Converting<Narrow, Wide>>(bindings::copy), every_value(type_of<Narrow>())));
  CHECK(convert(compile<Converting<Wide, Narrow>>(bindings::copy),
                Array(type_of<Wide>(), ties(type_of<Narrow>(), type_of<Wide>(), 7))));
}

TEST_CASE("smoke: conversions") {
  check_conversions<float16, float>();
  check_conversions<float16, double>();
  check_conversions<bfloat16, float>();
  check_conversions<bfloat16, double>();
  check(compile<Converting<double, float>>(bindings::copy));
}

TEST_CASE("smoke: short lines gathered into rows of more batches than a tile has") {
  const Buffer<double> x({2, 100, 40}, 1), sums(Shape{2}, 0);
  lw::sum(x.in.slice(2, 0, 32, 2), sums.out, {.axes = {1, 2}});
  CHECK(holds(sums, 1600));
}

TEST_CASE("smoke: a transposing copy") {
  Call call(compile<Float>(bindings::copy).front(), {.shape = {70, 131}});
  call["x"] = Array(Type::f32, count_up({70, 131}), Layout::column_major);
  CHECK(runs_accurately(call));
}

template <class T>
void check_function(std::string_view name, const auto& function) {
  const Values x = function_arguments(type_of<T>(), 3000);
  const Buffer<T> input(x), output(x);
  lw::copy(function(input.in), output.out);
  CHECK(is_function_of(name, output, x));
}

TEST_CASE("smoke: functions") {
  check_function<float>("exp", lw::exp);
  check_function<double>("exp", lw::exp);
  check_function<float>("log", lw::log);
  check_function<float>("gelu", lw::gelu);
}

}  // namespace
}  // namespace lanewise_test
