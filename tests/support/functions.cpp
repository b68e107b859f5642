#include "support/functions.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numbers>
#include <sstream>
#include <stdexcept>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

struct Function {
  std::string_view name;
  Real ulps;
  Real (*exact)(Real);
  /// Whether it is `x` times a gate. A gate that underflows has no relative accuracy to pass on.
  bool is_gated = false;
  /// For a function that is steep in its argument's rounding errors: what the bound is multiplied by.
  Real (*condition)(Real) = [](Real) { return 1.0L; };
};

Real sigmoid(Real x) { return 1 / (1 + std::exp(-x)); }

/// `x * gate`, with the limit 0 at -infinity.
Real gated(Real x, Real gate) { return gate == 0 ? 0 : x * gate; }

Real gelu_tanh_exponent(Real x) {
  return std::sqrt(8 / std::numbers::pi_v<Real>) * (x + 0.044715L * x * x * x);
}

constexpr Function functions[] = {
    {"abs", 0, [](Real x) { return std::abs(x); }},
    {"relu", 0, [](Real x) { return x < 0 ? 0 : x; }},
    {"square", 0.501L, [](Real x) { return x * x; }},
    {"sqrt", 0.501L, [](Real x) { return std::sqrt(x); }},
    {"rsqrt", 1.5L, [](Real x) { return 1 / std::sqrt(x); }},
    {"exp", 2, [](Real x) { return std::exp(x); }},
    {"log", 2, [](Real x) { return std::log(x); }},
    {"log1p", 2, [](Real x) { return std::log1p(x); }},
    {"erf", 4, [](Real x) { return std::erf(x); }},
    {"tanh", 4, [](Real x) { return std::tanh(x); }},
    {"sigmoid", 4, sigmoid},
    {"silu", 4, [](Real x) { return gated(x, sigmoid(x)); }, true},
    {"gelu", 8, [](Real x) { return gated(x, std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2); }, true,
     [](Real x) { return x < -1 ? x * x : 1; }},
    {"gelu_tanh", 8, [](Real x) { return gated(x, sigmoid(gelu_tanh_exponent(x))); }, true,
     [](Real x) { return std::max<Real>(-gelu_tanh_exponent(x), 1); }},
};

}  // namespace

Values function_arguments(Type type, Index count) {
  const Format& of = format(type);
  std::vector<Real> x;
  for (const Real special :
       {0.0L, 1.0L, of.smallest(), of.smallest_normal, of.highest, infinity, not_a_number,
        std::log(of.highest), std::log(of.smallest_normal), std::log(of.smallest())}) {
    for (const Real near : {1 - of.epsilon, 1.0L, 1 + of.epsilon})
      x.insert(x.end(), {special * near, -special * near});
  }
  Random random = seeded("arguments");
  for (Index i = 0; i < count; i += 6) {
    x.insert(x.end(), {random.uniform(-1, 1), random.uniform(-6, 6), random.uniform(-40, 40),
                       random.uniform(-1.2, 1.2) * std::log(of.highest),
                       random.sign() * (1 + random.sign() * random.magnitude(of.epsilon, 1)),
                       random.sign() * random.magnitude(of.smallest(), of.highest)});
  }
  return round_to(type, list(x));
}

Verdict is_function_of(std::string_view name, const Array& y, const Values& x) {
  const Function* function = std::ranges::find(functions, name, &Function::name);
  if (function == std::end(functions)) throw std::logic_error("no reference for " + std::string(name));
  const Format& of = format(y.type());
  const Values actual = y.values();
  Real worst = 0;
  Index worst_at = 0;
  for (Index i = 0; i < x.size(); ++i) {
    const Real exact = function->exact(x[i]), nearest = round_to(y.type(), exact);
    Real error = std::abs(actual[i] - exact) / spacing(y.type(), exact) / function->condition(x[i]);
    const Real underflow = function->is_gated && x[i] < -1 ? -x[i] * of.smallest_normal : 0;
    if (std::abs(exact) < underflow && std::abs(actual[i] - exact) < underflow) continue;
    if (!std::isfinite(nearest))
      error = (std::isnan(nearest) ? std::isnan(actual[i]) : actual[i] == nearest) ? 0 : infinity;
    if (std::isnan(error)) error = infinity;
    if (error > worst) worst = error, worst_at = i;
  }
  record_worst("Worst error in units in the last place", name, of.name, static_cast<double>(worst));
  if (worst <= function->ulps) return {};
  std::ostringstream text;
  text << std::setprecision(17) << of.name << " " << name << "(" << x[worst_at] << ") is " << actual[worst_at]
       << ", expected " << function->exact(x[worst_at]) << std::setprecision(3) << ": off by " << worst
       << " ulp";
  return {text.str()};
}

}  // namespace lanewise_test
