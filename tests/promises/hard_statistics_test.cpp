// Inputs on which other libraries' variances and lengths go wrong, in every element type and layout.

#include <catch2/catch_test_macros.hpp>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

TEST_CASE("logsumexp at its limits") {
  for (const Index length : {2, 17, 5000}) {
    for_each_call({"logsumexp"}, {.shape = {4, length}}, [&](Call& call) {
      call.set("x", Values({4, 1}, {-infinity, 1, 1, -infinity}));
      call["x"].slice(1, length - 1, length).assign(Values({4, 1}, {-infinity, infinity, not_a_number, 3}));
      CHECK(holds(call.run()["out"], list({-infinity, infinity, not_a_number, 3}), 1e-6L));
    });
  }
}

TEST_CASE("nrm2 neither overflows nor underflows") {
  for (const Index length : {2, 70, 5000}) {
    for_each_call({"nrm2"}, {.shape = {2, length}}, [&](Call& call) {
      const Format& type = format(call.kernel.types.input);
      for (const Real scale : {1e30L, 1e-30L, 1e200L, 1e-200L, type.smallest(), type.highest / 8}) {
        if (scale > type.highest || scale < type.smallest()) continue;
        CAPTURE(scale);
        call["x"].slice(1, 0, length, length - 1).assign(list({3, 4}) * scale);
        CHECK(runs_accurately(call));
        CHECK(holds(call["out"], 5 * scale, 5 * scale * type.epsilon));
      }
    });
  }
}

TEST_CASE("nrm2 of 2^26 equal values") {
  const Call call(kernel_of("nrm2"), {.shape = {1 << 26}});
  call["x"].fill(0.1);
  CHECK(holds(call.run()["out"], 819.2L, 819.2L * 1e-6L));
}

TEST_CASE("the variance of a long constant column is zero") {
  const Call call(kernel_of("mean_var"), {.shape = {1 << 25, 2}, .axes = {0}});
  call["x"].fill(1);
  CHECK(holds(call.run()["mean"], 1));
  CHECK(holds(call["var"], 0));
}

TEST_CASE("variances survive a large mean and an outlier in front") {
  Random random = seeded("variance");
  for_each_call({"var", "stddev", "mean_var"}, {.shape = {3, 5000}}, [&](Call& call) {
    call.randomize(random).set("x", call.values("x") + 10000);
    CHECK(runs_accurately(call));
    call["x"].slice(1, 0, 1).fill(-50000);
    CHECK(runs_accurately(call));
  });
}

TEST_CASE("variances of data that differs only in its last bits, in blocks of many pieces") {
  Random random = seeded("last bits");
  const std::pair<Shape, Shape> views[] = {
      {{393, 3}, {2, 0}}, {{281, 5}, {3, -845}}, {{3, 2713}, {0, -2}}, {{40, 70}, {73, 1}}};
  for (const Kernel& kernel : kernels_of("var")) {
    for (const auto& [shape, strides] : views) {
      Call call(kernel, {.shape = shape, .axes = {0, 1}});
      call["x"] = Array(kernel.types.input, shape, strides);
      const Real offset = 30000, step = spacing(kernel.types.input, offset);
      call.set("x", each(count_up(shape), [&](Real) { return offset + step * random.bell(); }));
      INFO(to_string(call));
      CHECK(runs_accurately(call));
    }
  }
}

TEST_CASE("statistics refuse no elements") {
  for_each_call({"var", "stddev", "mean_var", "logsumexp"}, {.shape = {3, 0}},
                [](Call& call) { CHECK(is_refused(call, call.kernel.operation->name)); });
}

}  // namespace
}  // namespace lanewise_test
