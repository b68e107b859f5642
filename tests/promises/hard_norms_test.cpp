// Inputs on which other libraries' norms go wrong, for every norm, element type and layout.

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

constexpr Layout both_layouts[] = {Layout::row_major, Layout::channels_last};
const std::initializer_list<std::string_view> centred = {"layer_norm", "group_norm", "instance_norm",
                                                         "batch_norm_train"};

/// A problem in which every norm's blocks are the rows.
Problem rows(Index count, Index length) { return {.shape = {1, count, length}, .groups = count}; }

TEST_CASE("norms of data with a large mean") {
  const Values right = list({-1.341635, -0.447212, 0.447212, 1.341635});
  for (const Index length : {4, 68, 10000}) {
    for_each_call(centred, rows(3, length), [&](Call& call) {
      const Real offset = call.can_hold(1e15L + 1) ? 1e15L : call.can_hold(65537) ? 65536 : 128;
      CHECK(runs_accurately(call.set("x", repeat({0, 1, 2, 3}, call.problem.shape) + offset)));
      CHECK(holds(call["y"], repeat(right.data, call.problem.shape), 2e-6L));
    });
  }
}

TEST_CASE("batch_norm subtracts a large mean before it scales") {
  for_each_call({"batch_norm"}, rows(3, 68), [&](Call& call) {
    const Real offset = call.can_hold(65537) ? 65536 : 128;
    call.set("x", repeat({0, 1, 2, 3}, call.problem.shape) + offset)
        .set("mean", offset + 1.5)
        .set("var", 1.25);
    CHECK(runs_accurately(call));
  });
}

TEST_CASE("norms of a constant block give exactly beta") {
  for (const Index length : {1, 2, 257, 5000}) {
    for_each_call(centred, rows(3, length), [&](Call& call) {
      if (length == 1 && call.kernel.operation->name == "batch_norm_train") return;
      for (const Real constant : {777777.0L, 0.1L, format(call.kernel.types.input).highest}) {
        CAPTURE(constant);
        call.set("x", std::min(constant, format(call.kernel.types.input).highest)).set("beta", 2).run();
        CHECK(holds(call["y"], 2));
      }
    });
  }
}

TEST_CASE("gamma over the deviation may be out of range where the result is not") {
  for (const auto& [spread, gamma] :
       {std::pair{1e-11L, 1e30L}, {1e11L, 1e-30L}, {1e-44L, 1e33L}, {1e37L, 1e37L}}) {
    Problem problem = rows(3, 68);
    problem.eps = 0;
    const auto check = [&](Call& call) {
      if (format(call.kernel.types.input).highest < 1e38L || format(call.kernel.types.output).highest < 1e38L)
        return;
      CAPTURE(spread, gamma);
      call.set("x", repeat({0, spread, 2 * spread, 5 * spread}, problem.shape)).set("gamma", gamma);
      CHECK(runs_accurately(call));
    };
    for_each_call(centred, problem, check, both_layouts);
  }
}

TEST_CASE("gamma brings a subnormal xhat back with all its digits") {
  const Problem problem = rows(3, 69);
  const auto check = [&](Call& call) {
    if (format(call.kernel.types.input).highest < 1e38L || format(call.kernel.types.output).highest < 1e38L)
      return;
    const Real least = format(call.kernel.types.input).smallest();
    call.set("x", repeat({1000 * least, 1001 * least, 1006 * least}, problem.shape)).set("gamma", 1e25L);
    CHECK(runs_accurately(call));
    CHECK(runs_accurately(call.set("x", repeat({0, least, 6 * least}, problem.shape))));
  };
  for_each_call(centred, problem, check, both_layouts);
  for_each_call({"rms_norm"}, problem, check, both_layouts);
}

TEST_CASE("norms survive an outlier in any place") {
  Random random = seeded("outlier");
  for (const Index place : {0, 1, 2047, 2048, 4999}) {
    const auto check = [&](Call& call) {
      CAPTURE(place);
      call.randomize(random)["x"].slice(2, place, place + 1).fill(30000);
      CHECK(runs_accurately(call));
    };
    for_each_call(centred, rows(2, 5000), check, both_layouts);
  }
}

TEST_CASE("group_norm of one huge group") {
  for (const Layout layout : both_layouts) {
    const Call call(kernel_of("group_norm"), {.shape = {1, 2, 4096, 4096}}, layout);
    const auto every_second = [&](std::string_view name, Index first) {
      return call[name].slice(3, first, 4096, 2);
    };
    every_second("x", 0).fill(100.25);
    every_second("x", 1).fill(99.75);
    call.run();
    for (const Index first : {0, 1}) {
      const Real right = (first == 0 ? 0.25L : -0.25L) / std::sqrt(0.0625L + 1e-5L);
      const auto [low, high] = every_second("y", first).range();
      CHECK(std::abs(low - right) < 1e-6L);
      CHECK(std::abs(high - right) < 1e-6L);
    }
  }
}

TEST_CASE("norms of data whose squares overflow") {
  for (const Index length : {2, 66, 5000}) {
    const auto check = [&](Call& call) {
      const Values signs = repeat({1, -1}, call.problem.shape);
      const Real unit =
          call.kernel.operation->name == "l2_normalize" ? 1 / std::sqrt(static_cast<Real>(length)) : 1;
      for (const Real size : {300.0L, 1e25L, 1e200L, format(call.kernel.types.input).highest}) {
        if (size > format(call.kernel.types.input).highest) continue;
        CAPTURE(size);
        CHECK(holds(call.set("x", signs * size).run()["y"], signs * unit, 1e-6L * unit));
      }
    };
    for_each_call(centred, rows(3, length), check);
    for_each_call({"rms_norm", "l2_normalize"}, rows(3, length), check);
  }
}

TEST_CASE("l2_normalize of a zero vector gives zeros") {
  for (const double eps : {1e-12, 0.0}) {
    for_each_call({"l2_normalize"}, {.shape = {3, 33}, .eps = eps},
                  [](Call& call) { CHECK(holds(call.run()["y"], 0)); });
  }
}

TEST_CASE("norms of no elements write nothing") {
  for (const Shape& shape : {Shape{0, 4, 3, 3}, Shape{1, 4, 0, 0}}) {
    const auto check = [](Call& call) { CHECK(runs_accurately(call)); };
    for_each_call(centred, {.shape = shape, .groups = 2}, check);
    for_each_call({"batch_norm", "rms_norm", "l2_normalize"}, {.shape = shape}, check);
  }
}

TEST_CASE("norms refuse bad options") {
  Call group(kernel_of("group_norm"), {.shape = {2, 30, 3}, .groups = 4});
  CHECK(is_refused(group, "group_norm: 30 channels do not divide into 4 groups"));
  for (const Index groups : {Index{0}, Index{-2}, Index{60}, (Index{1} << 32) + 2}) {
    group.problem.groups = groups;
    CHECK(is_refused(group, std::to_string(groups)));
  }

  const auto check_eps = [](Call& call) {
    for (const double eps : {-1.0, std::nan("")}) {
      call.problem.eps = eps;
      CHECK(is_refused(call, "eps"));
    }
  };
  for_each_call(centred, rows(2, 3), check_eps, dense_layouts);
  for_each_call({"batch_norm", "rms_norm", "l2_normalize"}, rows(2, 3), check_eps, dense_layouts);
}

TEST_CASE("channel norms refuse a bad channel axis and a rank below 2") {
  for_each_call(
      {"group_norm", "instance_norm", "batch_norm", "batch_norm_train"}, rows(3, 3),
      [](Call& call) {
        Call flat = call;
        flat["x"] = Array(call.kernel.types.input, list({1, 2, 3}));
        flat["y"] = Array(call.kernel.types.output, list({1, 2, 3}));
        CHECK(is_refused(flat, call.kernel.operation->name));
        call.problem.channel_axis = 3;
        CHECK(is_refused(call, call.kernel.operation->name));
      },
      dense_layouts);
}

TEST_CASE("batch_norm_train refuses one value per channel") {
  CHECK(is_refused(Call(kernel_of("batch_norm_train"), {.shape = {1, 4, 1}}), "batch_norm_train"));
}

}  // namespace
}  // namespace lanewise_test
