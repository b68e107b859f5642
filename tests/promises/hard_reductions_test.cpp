// Inputs on which other libraries' sums and extrema go wrong, in every element type and layout.

#include <array>
#include <catch2/catch_test_macros.hpp>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

/// Puts `pattern` at the start of both rows of zeros, `gap` elements apart.
Call& spread(Call& call, const std::vector<Real>& pattern, Index gap) {
  call["x"].slice(1, 0, gap * std::ssize(pattern), gap).assign(list(pattern));
  return call;
}

TEST_CASE("sums are compensated across lanes, tiles and chunks, and an infinity stays one") {
  for (const Index gap : {1, 16, 64, 1001, 20000}) {
    const auto check = [&](Call& call) {
      if (!format(call.kernel.types.input).is_float()) return;
      const Real divisor = call.kernel.operation->name == "mean" ? 4 * static_cast<Real>(gap) : 1;
      CHECK(holds(spread(call, {1, infinity, 1, 0}, gap).run()["out"], infinity));
      if (call.kernel.types.input == Type::f16) return;
      CHECK(holds(spread(call, {1, 1e30, 1, -1e30}, gap).run()["out"], 2 / divisor, 1e-7L / divisor));
    };
    for_each_call({"sum", "mean", "dot"}, {.shape = {2, 4 * gap}}, check, dense_layouts);
  }
}

TEST_CASE("a 16-bit mean is summed in wide arithmetic") {
  for_each_call({"mean"}, {.shape = {2, 70000}},
                [](Call& call) { CHECK(holds(call.set("x", 2).run()["out"], 2)); });
}

TEST_CASE("sums along a long outer axis keep counting past 2^24") {
  Call call(kernel_of("sum"), {.shape = {1 << 25, 2}, .axes = {0}});
  call["x"].fill(1);
  CHECK(holds(call.run()["out"], 33554432));
  call.kernel = kernel_of("mean");
  CHECK(holds(call.run()["out"], 1));
}

TEST_CASE("a NaN wins in any lane") {
  for (Index length = 1; length <= 70; ++length) {
    const auto check = [&](Call& call) {
      if (!format(call.kernel.types.input).is_float()) return;
      // Row p has its NaN at place p.
      const Values places = count_up({length});
      call.set("x", where(equal(places, count_up({length, 1})), not_a_number, places)).run();
      CHECK(holds(call["out"], call.kernel.operation->name.starts_with("arg") ? places : not_a_number));
    };
    for_each_call({"min", "max", "argmin", "argmax"}, {.shape = {length, length}}, check, dense_layouts);
  }
}

TEST_CASE("ties go to the lowest index, across threads too") {
  const auto check = [](Call& call) {
    const Real best = call.kernel.operation->name == "argmax" ? 1 : -1;
    CHECK(holds(call.run()["out"], 0));
    call["x"].slice(0, 900000, 900001).fill(best);
    CHECK(holds(call.run()["out"], 900000));
    call["x"].slice(0, 5, 6).fill(best);
    CHECK(holds(call.run()["out"], 5));
  };
  for_each_call({"argmax", "argmin"}, {.shape = {1 << 20}}, check,
                std::array{Layout::row_major, Layout::reversed});
}

TEST_CASE("the extremum of infinities is one of them") {
  for_each_call({"min", "max", "argmin", "argmax"}, {.shape = {3, 37}}, [](Call& call) {
    if (!format(call.kernel.types.input).is_float()) return;
    for (const Real value : {infinity, -infinity}) CHECK(runs_accurately(call.set("x", value)));
  });
}

TEST_CASE("a product may leave the range on its way") {
  for_each_call({"prod"}, {.shape = {2, 256}}, [](Call& call) {
    call["x"].slice(1, 0, 128).fill(0x1p100L);
    call["x"].slice(1, 128, 256).fill(0x1p-100L);
    CHECK(holds(call.run()["out"], 1));
  });
}

TEST_CASE("products side by side are each scaled as much as they need") {
  for_each_call({"prod"}, {.shape = {3, 256}, .axes = {1}}, [](Call& call) {
    // A row stays in range, leaves it only where chains merge, or leaves it within a chain.
    Values x = count_up({3, 256});
    const Real factors[] = {1, 0x1p10L, 0x1p60L};
    for (Index i = 0; i < x.size(); ++i) x[i] = i % 2 == 0 ? factors[i / 256] : 1 / factors[i / 256];
    for (const Index first : {0, 256, 512}) x[first] *= 3;
    call["x"].assign(x);
    CHECK(holds(call.run()["out"], 3));
  });
}

TEST_CASE("reductions without an identity refuse no elements") {
  for_each_call({"mean", "argmin", "argmax"}, {.shape = {3, 0}},
                [](Call& call) { CHECK(is_refused(call, call.kernel.operation->name)); });
}

}  // namespace
}  // namespace lanewise_test
