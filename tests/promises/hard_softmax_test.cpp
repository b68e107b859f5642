// Inputs on which other libraries' softmax and cross entropy go wrong, in every element type and layout.

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

TEST_CASE("a fully masked row gives zeros, and one NaN or infinity spoils only its row") {
  for (const Index length : {1, 3, 33, 5000}) {
    for_each_call({"softmax", "log_softmax"}, {.shape = {3, length}}, [&](Call& call) {
      const Real masked = call.kernel.operation->name == "softmax" ? 0 : -infinity;
      CHECK(holds(call.set("x", -infinity).run()["y"], masked));
      for (const Real special : {not_a_number, infinity}) {
        call["x"].slice(0, 1, 2).slice(1, length / 2, length / 2 + 1).fill(special);
        CHECK(holds(call.run()["y"],
                    broadcast_to(Values({3, 1}, {masked, not_a_number, masked}), {3, length})));
      }
    });
  }
}

TEST_CASE("a long masked prefix gives exact zeros") {
  for (const Real mask : {-infinity, -1e30L}) {
    for_each_call({"softmax", "log_softmax", "cross_entropy"}, {.shape = {2, 4098}}, [&](Call& call) {
      call["x"].slice(1, 0, 4096).fill(mask);
      if (call.kernel.operation->name == "cross_entropy") call.set("labels", 4097);
      CHECK(runs_accurately(call));
      if (call.kernel.operation->name != "softmax") return;
      CHECK(holds(call["y"].slice(1, 0, 4096), 0));
      CHECK(holds(call["y"].slice(1, 4096, 4098), 0.5));
    });
  }
}

TEST_CASE("the denominator of a 16-bit softmax is summed in wide arithmetic") {
  for_each_call({"softmax"}, {.shape = {2, 4096}},
                [](Call& call) { CHECK(holds(call.run()["y"], 0x1p-12L)); });
}

TEST_CASE("the denominator of a very long row does not drift") {
  Call call(kernel_of("softmax"), {.shape = {1 << 20}});
  CHECK(runs_accurately(call.set("x", repeat({0, -0.1, -0.7}, call.problem.shape))));
}

TEST_CASE("an ignored label adds nothing to the loss, the gradient or the count") {
  for (const Index ignore : {-100, 3, 4}) {
    for_each_call({"cross_entropy"}, {.shape = {2, 4}, .ignore = ignore}, [&](Call& call) {
      call.set("labels", list({1, static_cast<Real>(ignore)}))["x"].slice(0, 1, 2).fill(
          ignore < 0 ? 0 : not_a_number);
      CHECK(holds(call.run()["loss"], 1.386294, 1e-6L));
      CHECK(holds(call["dx"], list({0.25, -0.75, 0.25, 0.25, 0, 0, 0, 0})));
      CHECK(holds(call.set("labels", static_cast<Real>(ignore)).run()["loss"], 0));
      CHECK(holds(call["dx"], 0));
    });
  }
}

TEST_CASE("softmax into every second column leaves the others alone") {
  for (const Kernel& kernel : kernels_of("softmax")) {
    const Array buffer(kernel.types.output, broadcast_to(9, {3, 8}));
    Call call(kernel, {.shape = {3, 4}});
    call["y"] = buffer.slice(1, 0, 8, 2);
    call.run();
    CHECK(holds(buffer, repeat({0.25, 9}, {3, 8})));
  }
}

TEST_CASE("softmax_backward may write dx over either input") {
  for (const std::string_view input : {"y", "dy"}) {
    for_each_call({"softmax_backward"}, {.shape = {3, 2}}, [&](Call& call) {
      call.set("y", list({0.25, 0.75})).set("dy", list({1, 0}));
      call["dx"] = call[input];
      CHECK(holds(call.run()["dx"], repeat({0.1875, -0.1875}, {3, 2})));
    });
  }
}

TEST_CASE("a label out of range is refused with nothing written") {
  for (const Index label : {Index{-1}, Index{10}, (Index{1} << 32) + 1}) {
    const auto check = [&](Call& call) {
      if (static_cast<Real>(label) > format(call.kernel.types.index).highest) return;
      call["labels"].slice(0, 19999, 20000).fill(static_cast<Real>(label));
      CHECK(is_refused(call, std::to_string(label)));
    };
    for_each_call({"softmax_grad", "cross_entropy"}, {.shape = {20000, 10}, .ignore = -100}, check,
                  dense_layouts);
  }
}

TEST_CASE("label smoothing outside 0 to 1 is refused") {
  for (const double smoothing : {-0.1, 1.5, std::nan("")}) {
    CHECK(is_refused(Call(kernel_of("cross_entropy"), {.shape = {2, 4}, .smoothing = smoothing}),
                     "label_smoothing"));
  }
}

}  // namespace
}  // namespace lanewise_test
