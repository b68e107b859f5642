#include <lanewise/engine/overlap.hpp>

#include <catch2/catch_test_macros.hpp>

#include "core/choices.hpp"

using namespace lanewise_test;
using lw::detail::footprint;

TEST_CASE("overlap analysis agrees with brute force on any strides and element sizes") {
  Choices choices(1);
  std::vector<std::int64_t> memory(2 * scattered_reach);
  std::int64_t* middle = memory.data() + scattered_reach;
  int shared = 0, repeated = 0;
  for (int round = 0; round < 20000; ++round) {
    const auto a = scattered_view(middle, choices), b = scattered_view(middle, choices);
    const auto narrow = scattered_view(reinterpret_cast<std::int16_t*>(middle), choices);
    CAPTURE(round);
    REQUIRE(overlap(footprint(a), footprint(b)) == share_a_byte(a, b));
    REQUIRE(overlap(footprint(narrow), footprint(b)) == share_a_byte(narrow, b));
    REQUIRE(overlaps_itself(footprint(a)) == repeats_an_element(a));
    shared += share_a_byte(a, b);
    repeated += repeats_an_element(a);
  }
  CHECK(shared > 1000);
  CHECK(repeated > 1000);
}

TEST_CASE("overlap analysis is exact on interleaved slices of a huge array") {
  // The address is never followed.
  const auto x = lw::view(reinterpret_cast<float*>(std::uintptr_t{4096}), {30'000'001, 1'000'003, 7});
  const auto meet = [](const auto& a, const auto& b) { return overlap(footprint(a), footprint(b)); };
  const auto every = [](const auto& v, int axis, int from, int step) {
    return v.slice(axis, from, v.extent(axis), step);
  };
  CHECK_FALSE(meet(every(every(x, 0, 0, 2), 1, 0, 2), every(every(x, 0, 1, 3), 1, 1, 4)));
  CHECK(meet(every(every(x, 0, 0, 2), 1, 0, 2), every(every(x, 0, 1, 3), 1, 1, 5)));
  CHECK_FALSE(meet(every(x, 0, 0, 5).slice(2, 0, 3), every(x, 0, 2, 7).slice(2, 3, 7).flip(1)));
  CHECK_FALSE(meet(every(x, 0, 0, 999'983), every(x, 0, 1, 1'000'003)));
  CHECK_FALSE(overlaps_itself(footprint(lw::view(x.data(), {1'000'003, 999'983}, {999'983, 1'000'003}))));
  CHECK(overlaps_itself(footprint(lw::view(x.data(), {1'000'004, 999'984}, {999'983, 1'000'003}))));
}

TEST_CASE("views are the same elements whatever their axes of extent 1") {
  float data[9] = {};
  const auto x = lw::view(data, {3, 3});
  CHECK(same_elements(footprint(x), footprint(lw::view(data, {1, 3, 1, 3}, {99, 3, -5, 1}))));
  CHECK_FALSE(same_elements(footprint(x), footprint(x.transpose(0, 1))));
  CHECK_FALSE(same_elements(footprint(x), footprint(x.slice(0, 0, 2))));
  CHECK_FALSE(
      same_elements(footprint(x), footprint(lw::view(reinterpret_cast<std::int16_t*>(data), {3, 3}))));
}
