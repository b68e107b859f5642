#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "support/binding.hpp"
#include "support/functions.hpp"

namespace lanewise_test {
namespace {

/// Checks a function on whole tensors, and on single values.
template <class T>
void check_function(std::string_view name, const auto& function) {
  static const Values x = function_arguments(type_of<T>(), scaled_rounds(120000));
  const Buffer<T> input(x), output(x);
  lw::copy(function(input.in), output.out);
  CHECK(is_function_of(name, output, x));

  const Values few = input.slice(0, 0, 2000).values();
  for (Index i = 0; i < few.size(); ++i) output.out(i) = function(input.in(i));
  CHECK(is_function_of(name, output.slice(0, 0, few.size()), few));
}

TEMPLATE_TEST_CASE("element-wise functions are within their ulp bounds", "", float, double) {
  check_function<TestType>("abs", lw::abs);
  check_function<TestType>("relu", lw::relu);
  check_function<TestType>("square", lw::square);
  check_function<TestType>("sqrt", lw::sqrt);
  check_function<TestType>("rsqrt", lw::rsqrt);
  check_function<TestType>("exp", lw::exp);
  check_function<TestType>("log", lw::log);
  check_function<TestType>("log1p", lw::log1p);
  check_function<TestType>("erf", lw::erf);
  check_function<TestType>("tanh", lw::tanh);
  check_function<TestType>("sigmoid", lw::sigmoid);
  check_function<TestType>("silu", lw::silu);
  check_function<TestType>("gelu", lw::gelu);
  check_function<TestType>("gelu_tanh", lw::gelu_tanh);
}

TEMPLATE_TEST_CASE("gated functions reach their limits exactly", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  const auto check_limits = [](const auto& function) {
    for (const TestType far : {TestType{2000}, TestType{1e30f}, Limits::max(), Limits::infinity()}) {
      CHECK(function(-far) == 0);
      CHECK(function(far) == far);
    }
    CHECK(std::signbit(function(TestType{-0.0})));
    CHECK(!std::signbit(function(TestType{0})));
  };
  check_limits(lw::silu);
  check_limits(lw::gelu);
  check_limits(lw::gelu_tanh);
  CHECK(lw::sigmoid(TestType{0}) == TestType{0.5});
}

TEST_CASE("functions take scalars and xsimd batches") {
  using Batch = xsimd::batch<float>;
  CHECK(lw::clamp(7.5f, 0, 6) == 6);
  CHECK(lw::maximum(1.0, 2.0) == 2);
  CHECK(lw::where(false, 1.0f, 2.0f) == 2);
  CHECK(xsimd::all(lw::clamp(Batch(7.5f), 0, 6) == Batch(6)));
  CHECK(xsimd::all(lw::where(Batch(1) < Batch(2), lw::exp(Batch(0)), 5) == Batch(1)));
}

}  // namespace
}  // namespace lanewise_test
