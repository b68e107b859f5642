// Inputs on which other libraries' backward passes go wrong.

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

TEST_CASE("a constant block adds nothing to dgamma") {
  for (const Index length : {1, 2, 257}) {
    const auto check = [&](Call& call) {
      if (length == 1 && call.kernel.operation->name == "batch_norm_train_backward") return;
      CHECK(runs_accurately(call.set("x", std::min(777777.0L, format(call.kernel.types.input).highest))));
      CHECK(holds(call["dgamma"], 0));
    };
    for_each_call({"layer_norm_backward", "group_norm_backward", "batch_norm_train_backward"},
                  {.shape = {1, 3, length}, .groups = 3}, check);
  }
}

TEST_CASE("backward passes of tiny and of huge data stay in range") {
  for (const auto& [spread, slope] :
       {std::pair{1e-11L, 1e25L}, {1e11L, 1e-20L}, {1e-30L, 1.0L}, {1e35L, 1e30L}}) {
    const Problem problem{.shape = {1, 3, 68}, .groups = 3, .eps = 0};
    const auto check = [&](Call& call) {
      if (format(call.kernel.types.input).highest < 1e38L || format(call.kernel.types.output).highest < 1e38L)
        return;
      CAPTURE(spread, slope);
      call.set("x", repeat({0, spread, 2 * spread, 5 * spread}, problem.shape));
      CHECK(runs_accurately(call.set("dy", repeat({slope, -slope, 3 * slope, 0}, problem.shape))));
    };
    for_each_call({"layer_norm_backward", "group_norm_backward", "batch_norm_train_backward"}, problem,
                  check);
  }
}

TEST_CASE("a flat block of huge values takes a huge gamma") {
  const Problem problem{.shape = {1, 3, 68}, .groups = 3};
  for_each_call({"layer_norm_backward", "group_norm_backward", "batch_norm_train_backward"}, problem,
                [&](Call& call) {
                  if (format(call.kernel.types.input).highest < 1e38L ||
                      format(call.kernel.types.output).highest < 1e38L)
                    return;
                  call.set("x", 2e38L)
                      .set("gamma", 1e38L)
                      .set("dy", repeat({1e-20L, -1e-20L, 3e-20L, 0}, problem.shape));
                  CHECK(runs_accurately(call));
                });
}

TEST_CASE("backward passes take x and dy in different layouts") {
  Random random = seeded("mixed layouts");
  const std::initializer_list<std::string_view> passes = {"group_norm_backward", "batch_norm_train_backward",
                                                          "layer_norm_backward", "rms_norm_backward",
                                                          "l2_normalize_backward"};
  for (const Shape& shape : {Shape{2, 6, 5, 7}, Shape{2, 6, 1, 1}}) {
    for_each_call(passes, {.shape = shape, .axes = {1, 2, 3}, .groups = 3}, [&](Call& call) {
      for (const Layout layout : {Layout::row_major, Layout::channels_last}) {
        Shape strides = strides_of(shape, layout);
        if (shape[2] == 1) strides[2] = 12345, strides[3] = -1;
        call["dy"] = Array(call.kernel.types.input, shape, strides);
        CHECK(runs_accurately(call.randomize(random)));
      }
    });
  }
}

TEST_CASE("the gradient of l2_normalize at a zero vector is finite") {
  for (const double eps : {1e-12, 0.0}) {
    const Call call(kernel_of("l2_normalize_backward"), {.shape = {3, 33}, .eps = eps});
    const auto [low, high] = call.run()["dx"].range();
    CHECK((std::isfinite(low) && std::isfinite(high)));
  }
}

TEST_CASE("rms_norm_backward may write dx over either input") {
  for (const std::string_view input : {"x", "dy"}) {
    for_each_call({"rms_norm_backward"}, {.shape = {3, 2}, .eps = 0}, [&](Call& call) {
      call.set("x", list({3, 4})).set("dy", list({1, 0}));
      call["dx"] = call[input];
      CHECK(holds(call.run()["dx"], repeat({0.181019, -0.135765}, {3, 2}), 1e-6L));
      CHECK(holds(call["dgamma"], list({9 / std::sqrt(12.5L), 0}), 1e-6L));
    });
  }
}

TEST_CASE("parameter gradients of a long batch do not drift") {
  const auto check = [](Call& call) {
    call.set("x", repeat({1, 2, 4, 8, 3}, call.problem.shape)).set("dy", 0.1);
    CHECK(runs_accurately(call));
  };
  for_each_call(
      {"layer_norm_backward", "rms_norm_backward", "group_norm_backward", "batch_norm_train_backward"},
      {.shape = {20000, 3}}, check, dense_layouts);
}

TEST_CASE("group_norm_backward refuses groups that do not divide the channels") {
  CHECK(is_refused(Call(kernel_of("group_norm_backward"), {.shape = {2, 30, 3}, .groups = 4}),
                   "group_norm_backward: 30 channels do not divide into 4 groups"));
}

}  // namespace
}  // namespace lanewise_test
