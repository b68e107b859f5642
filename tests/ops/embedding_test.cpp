#include <catch2/catch_test_macros.hpp>

#include "ops/embedding_bindings.hpp"

namespace lanewise_test {
namespace {

const Registration kernels{
    compile<Float, Double, Half, Mixed>(bindings::embedding),
    compile<Float, Double, Half, Brain>(bindings::embedding_grad),
    compile<Float, Double, Half>(bindings::embedding_grad_sorted),
    compile<Float, Double, Mixed>(bindings::embedding_grad_sparse),
    compile<Float, Double, Mixed>(bindings::index_fill),
};

TEST_CASE("the embedding family, with default options") {
  const Buffer<std::int64_t> indices(list({2, 0, 2})), rows({3}, -1);
  const Buffer<float> grad(count_up({3, 2})), table({3, 2}, 10), out({3, 2}, 9);

  lw::embedding_grad(indices.in, grad.in, table.out);
  CHECK(holds(table, list({12, 13, 10, 10, 14, 16})));
  lw::embedding(table.in, indices.in, out.out);
  CHECK(holds(out, list({14, 16, 12, 13, 14, 16})));
  lw::index_fill(indices.in, grad.in, table.out);
  CHECK(holds(table, list({2, 3, 10, 10, 4, 5})));
  REQUIRE(lw::embedding_grad_sparse(indices.in, grad.in, rows.out, out.out) == 2);
  CHECK(holds(rows.slice(0, 0, 2), list({0, 2})));
  CHECK(holds(out.slice(0, 0, 2), list({2, 3, 4, 6})));
}

TEST_CASE("unsigned indices beyond the signed range are not taken for negative ones") {
  const std::size_t indices[] = {1, std::numeric_limits<std::size_t>::max()};
  const Buffer<float> table(count_up({7, 1})), out({2, 1}, 9);
  CHECK_THROWS_AS(lw::embedding(table.in, lw::view(indices), out.out), lw::Error);
  lw::embedding(table.in, lw::view(indices), out.out, {.out_of_range = lw::OutOfRange::clip});
  CHECK(holds(out, list({1, 6})));
  lw::embedding(table.in, lw::view(indices), out.out, {.out_of_range = lw::OutOfRange::wrap});
  CHECK(holds(out, list({1, static_cast<Real>(indices[1] % 7)})));
}

TEST_CASE("embeddings read expressions and write sinks") {
  const Buffer<std::int64_t> indices(list({1, 1, 0}));
  const Buffer<float> grad(count_up({3, 2})), table({2, 2}, 0), out({3, 2}, 100);

  lw::embedding_grad(indices.in, grad.in * -0.5f, table.out, {.padding_index = 0});
  CHECK(holds(table, list({0, 0, -1, -2})));
  lw::embedding(table.in, indices.in, lw::add_to(out.out));
  CHECK(holds(out, list({99, 98, 99, 98, 100, 100})));
}

}  // namespace
}  // namespace lanewise_test
