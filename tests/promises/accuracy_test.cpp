// Accurate: every result is within its bound of a wide reference, and no other byte is written.

#include "promises/every_operation.hpp"

namespace lanewise_test {
namespace {

TEST_CASE("results are within their bounds for any shape, strides and data") {
  CHECK(holds_for(each_operation(), Size::small, 1000, accuracy));
}

TEST_CASE("results are within their bounds on threads and in chunks") {
  CHECK(holds_for(each_operation(), Size::large, regime_count + 2, accuracy));
}

TEST_CASE("the harness notices a wrong result, a stray write and a changed input") {
  const auto passes = [](void (*run)(const Call&)) {
    Call call({&find_operation("copy"), {Type::f32}, run}, {.shape = {2, 3}}, Layout::padded_rows);
    return static_cast<bool>(runs_accurately(call.set("x", 1)));
  };
  CHECK(passes([](const Call& call) { call["y"].fill(1); }));
  CHECK_FALSE(passes([](const Call& call) { call["y"].fill(1 + 0x1p-23L); }));
  CHECK_FALSE(passes([](const Call& call) { call["y"].fill(not_a_number); }));
  CHECK_FALSE(passes([](const Call& call) { call["y"].slice(1, 0, 4).fill(1); }));
  CHECK_FALSE(passes([](const Call& call) { call["y"].fill(1), call["x"].fill(2); }));
}

}  // namespace
}  // namespace lanewise_test
