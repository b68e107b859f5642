// Inputs on which other libraries' embeddings go wrong, in every element type and layout.

#include <catch2/catch_test_macros.hpp>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

TEST_CASE("an index out of range is refused with nothing written") {
  for (const Index index : {Index{-1}, Index{10}, (Index{1} << 32) + 1}) {
    const auto check = [&](Call& call) {
      if (static_cast<Real>(index) > format(call.kernel.types.index).highest) return;
      const Index place = index < 0 && call.kernel.operation->name == "embedding_grad_sorted" ? 0 : 4999;
      call["indices"].slice(0, place, place + 1).fill(static_cast<Real>(index));
      if (call.kernel.operation->name != "embedding") call.set("x", 1);
      CHECK(is_refused(call, std::to_string(index)));
    };
    for_each_call({"embedding", "embedding_grad", "embedding_grad_sorted", "index_fill"},
                  {.shape = {5000, 32}}, check, dense_layouts);
  }
}

TEST_CASE("embedding_grad_sorted refuses unsorted indices and positions out of range") {
  Call call(kernel_of("embedding_grad_sorted"), {.shape = {3, 4}});
  CHECK(is_refused(call.set("x", 1).set("indices", list({1, 2, 1})), "embedding_grad_sorted"));
  CHECK(is_refused(call.set("indices", 1).set("positions", list({0, 1, 3})), "embedding_grad_sorted"));
  CHECK(is_refused(call.set("positions", list({0, 1, -1})), "embedding_grad_sorted"));
}

TEST_CASE("embedding_grad_sparse refuses outputs without room for the distinct rows") {
  Call call(kernel_of("embedding_grad_sparse"), {.shape = {3, 4}});
  call.set("indices", list({7, 1, 4}));
  for (const std::string_view output : {"rows", "sums"}) call[output] = call[output].slice(0, 0, 2);
  CHECK(is_refused(call, "embedding_grad_sparse"));
}

TEST_CASE("no index fits a table without rows, even clipped or wrapped") {
  for (const BadIndex mode : {BadIndex::error, BadIndex::clip, BadIndex::wrap}) {
    for_each_call(
        {"embedding", "embedding_grad", "index_fill"}, {.shape = {3, 4}, .table_rows = 0, .bad_index = mode},
        [](Call& call) { CHECK(is_refused(call, call.kernel.operation->name)); }, dense_layouts);
  }
}

TEST_CASE("the gradient of a frequent token is summed in wide arithmetic") {
  for_each_call({"embedding_grad", "embedding_grad_sorted"}, {.shape = {8192, 5}}, [](Call& call) {
    call.set("indices", 3).set("x", 1).run();
    CHECK(holds(call["table"], broadcast_to(equal(count_up({10, 1}), 3) * 8192, {10, 5})));
  });
}

TEST_CASE("the gradient of a frequent token does not drift") {
  for_each_call(
      {"embedding_grad", "embedding_grad_sorted", "embedding_grad_sparse"}, {.shape = {100000, 2}},
      [](Call& call) { CHECK(runs_accurately(call.set("indices", 3).set("x", 0.1))); }, dense_layouts);
}

}  // namespace
}  // namespace lanewise_test
