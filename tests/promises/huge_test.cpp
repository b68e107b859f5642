// Outputs beyond the caches, and offsets and counts that do not fit 32 bits.

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/mapping.hpp"
#include "support/property.hpp"

namespace lanewise_test {
namespace {

constexpr Index past_2_31 = (Index{1} << 31) + 77;

TEST_CASE("offsets past 2^31") {
  constexpr Index row_stride = (Index{1} << 30) + 8;
  const Shape shape = {3, 16};
  const Mapping input(3 * row_stride * sizeof(float)), output(3 * row_stride * sizeof(float));
  Random random = seeded("offsets");
  for (const char* name :
       {"max", "sum", "argmax", "var", "softmax", "layer_norm", "group_norm", "copy", "embedding_grad"}) {
    for (const Index axis : {0, 1}) {
      Call near(kernel_of(name), {.shape = shape, .axes = {axis}, .groups = 2});
      Call far = near.randomize(random).clone();
      const std::vector<Expected> expected = near.kernel.operation->reference(near);
      far["x"] = Array(Type::f32, shape, {row_stride, 1}, input.begin());
      far.set("x", near.values("x"));
      Array& result = far.operands.back().array;
      if (result.shape() == shape) result = Array(Type::f32, shape, {row_stride, 1}, output.begin());
      far.run();
      CAPTURE(name, axis);
      CHECK(matches(result, expected.front()));
    }
  }

  Call call(kernel_of("max"), {.shape = shape});
  call["x"] = Array(Type::f32, shape, {row_stride, 1}, input.begin());
  CHECK(holds(call.set("x", count_up({3, 1}) + 1).run()["out"], list({1, 2, 3})));
}

TEST_CASE("a batch that outgrows the caches gives the bits of its samples") {
  // Odd extents and a misaligned start, where streaming stores would need alignment.
  constexpr Index samples = 3001;
  Random random = seeded("caches");
  const Kernel kernels[] = {kernel_of("copy"),
                            kernel_of("softmax"),
                            kernel_of("layer_norm"),
                            kernel_of("group_norm"),
                            kernel_of("batch_norm"),
                            kernel_of("copy", Type::f16),
                            kernel_of("layer_norm", Type::bf16),
                            kernel_of("group_norm", Type::f16)};
  for (const Kernel& kernel : kernels) {
    Call one(kernel, {.shape = {1, 7, 1001}});
    Call all = one.randomize(random).run();
    all.problem.shape[0] = samples;
    const Shape& shape = all.problem.shape;
    all["x"] = Array(kernel.types.input, shape, {0, 1001, 1}, static_cast<std::byte*>(one["x"].data()));
    all["y"] = Array(kernel.types.output, shape, strides_of(shape), 3, std::byte{0});
    all.run();
    Index wrong = 0;
    for (Index i = 0; i < samples; ++i) wrong += !same_bits(all["y"].slice(0, i, i + 1), one["y"]);
    CAPTURE(kernel.operation->name, format(kernel.types.input).name);
    CHECK(wrong == 0);
  }
}

TEST_CASE("reductions of more than 2^31 elements", "[large]") {
  const Mapping zeros(past_2_31 * sizeof(float));
  const Array x(Type::f32, {past_2_31}, {1}, zeros.begin());
  x.slice(0, 5, 6).fill(1);
  x.slice(0, past_2_31 - 3, past_2_31 - 2).fill(2);
  const auto reduced = [&](std::string_view name) {
    Call call(kernel_of(name), {.shape = {1}});
    call["x"] = x;
    return call.run()["out"];
  };
  CHECK(holds(reduced("sum"), 3));
  CHECK(holds(reduced("argmax"), past_2_31 - 3));
  CHECK(holds(reduced("var"), (5 - 9.0L / past_2_31) / past_2_31, 5e-6L / past_2_31));
}

TEST_CASE("maps of more than 2^31 elements", "[large]") {
  constexpr Index length = 1024, rows = past_2_31 / length + 2;
  const Mapping memory(rows * length * 2);
  const Array x(Type::f16, {rows, length}, {length, 1}, memory.begin());
  const Array ends = x.slice(0, 0, rows, rows - 1);

  Call call(kernel_of("softmax", Type::f16), {.shape = {1, length}});
  call["x"] = call["y"] = x;
  call.run();
  CHECK(holds(ends, 1.0L / length));

  // One block of all the elements, with a single one that differs.
  call = Call(kernel_of("l2_normalize", Type::f16), {.shape = {1, 1}, .axes = {0, 1}});
  call["x"] = call["y"] = x;
  const Array last = x.slice(0, rows - 1, rows).slice(1, length - 1, length);
  last.fill(32);
  call.run();
  CHECK(holds(last, 32 / std::sqrt(static_cast<Real>(rows) / length + 32 * 32), 1e-6L));
}

}  // namespace
}  // namespace lanewise_test
