#include <lanewise/core/tensor.hpp>
#include <lanewise/ops/cross_entropy.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <vector>

namespace lanewise_test {
namespace {

TEST_CASE("labels are counted and checked by several threads as by one") {
  constexpr lw::Index rows = 30000;
  const lw::Tensor<float> logits({rows, 2}, 0.0f);
  lw::Tensor<float> gradient({rows, 2});
  std::vector<int> labels(rows);
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = static_cast<int>(i % 3) - 1;
  const auto loss = [&] {
    return lw::cross_entropy(logits, lw::view(labels), gradient, {.ignore = -1, .on = lw::threads(3)});
  };
  CHECK(std::abs(loss() - std::log(2.0)) < 1e-6);
  CHECK(gradient(rows - 3, 1) == 0);
  CHECK(std::abs(gradient(rows - 1, 1) * 20000.0 + 0.5) < 1e-6);

  labels[29000] = -2, labels[15000] = 2;
  CHECK_THROWS_WITH(loss(), "cross_entropy: label 2 at position 15000 is out of range for 2 classes");
}

}  // namespace
}  // namespace lanewise_test
