#include "support/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <stdexcept>

namespace lanewise_test {
namespace {

bool admits(Type type, Real actual, Real value, Real slack) {
  if (std::isnan(value)) return std::isnan(actual);
  if (std::isinf(value)) return actual == value || (std::isnan(slack) && std::isnan(actual));
  if (!std::isfinite(slack) || std::abs(actual - value) <= slack) return true;
  return round_to(type, value - slack) <= actual && actual <= round_to(type, value + slack);
}

double share_of_slack(Type type, Real actual, Real value, Real slack) {
  const Real excess = std::abs(actual - value) - spacing(type, actual) / 2;
  return excess > 0 ? static_cast<double>(excess / slack) : 0;
}

std::string coordinates(const Shape& shape, Index flat) {
  Shape at(shape.size());
  for (std::size_t i = shape.size(); i-- > 0; flat /= shape[i]) at[i] = flat % shape[i];
  return to_string(at);
}

std::ostringstream mismatch(const Array& array, Index flat, Real actual, Real expected) {
  std::ostringstream text;
  text << std::setprecision(array.type() == Type::f64 || array.type() == Type::i64 ? 19 : 10) << "at "
       << coordinates(array.shape(), flat) << " is " << actual << ", expected " << expected;
  return text;
}

Verdict about(const Operand& operand, const Verdict& verdict) {
  return {std::string(operand.name) + " " + verdict.fault};
}

std::vector<std::byte> protected_bytes(const Operand& operand) {
  return is_read_only(operand.role) ? operand.array.bytes() : operand.array.gaps();
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Verdict& verdict) {
  return stream << (verdict ? "right" : verdict.fault);
}

Verdict matches(const Array& array, const Expected& expected, double* worst_share) {
  const Values actual = array.values();
  const bool is_uniform = expected.value.shape.empty();
  if (!is_uniform && expected.value.size() != actual.size()) {
    return {"has shape " + to_string(actual.shape) + ", expected " + to_string(expected.value.shape)};
  }
  const Values slacks = broadcast_to(expected.slack, expected.value.shape);
  for (Index i = 0; i < actual.size(); ++i) {
    const Real value = expected.value[is_uniform ? 0 : i], slack = slacks[is_uniform ? 0 : i];
    if (!admits(array.type(), actual[i], value, slack)) {
      std::ostringstream text = mismatch(array, i, actual[i], value);
      text << std::setprecision(3) << " +- " << slack << ": "
           << share_of_slack(array.type(), actual[i], value, slack) << " times the bound";
      return {text.str()};
    }
    if (worst_share && slack > 0 && std::isfinite(actual[i]) &&
        std::abs(actual[i] - value) > *worst_share * slack) {
      *worst_share = std::max(*worst_share, share_of_slack(array.type(), actual[i], value, slack));
    }
  }
  return {};
}

Verdict same_bits(const Array& actual, const Array& expected) {
  if (actual.strides() == expected.strides() &&
      std::ranges::equal(actual.footprint(), expected.footprint())) {
    return {};
  }
  const Values a = actual.values(), b = expected.values();
  for (Index i = 0; i < a.size(); ++i) {
    const bool same =
        std::isnan(a[i]) ? std::isnan(b[i]) : a[i] == b[i] && std::signbit(a[i]) == std::signbit(b[i]);
    if (!same) return {mismatch(actual, i, a[i], b[i]).str()};
  }
  return {};
}

Verdict same_outputs(const Call& actual, const Call& expected) {
  for (const Operand& operand : actual.operands) {
    if (is_read_only(operand.role)) continue;
    const Verdict verdict = same_bits(operand.array, expected[operand.name]);
    if (!verdict) return about(operand, verdict);
  }
  return {};
}

Verdict runs_accurately(const Call& call) {
  const std::vector<Expected> expected = call.kernel.operation->reference(call);
  std::vector<std::vector<std::byte>> before;
  for (const Operand& operand : call.operands) before.push_back(protected_bytes(operand));
  call.run();

  auto next_expected = expected.begin();
  auto next_before = before.begin();
  for (const Operand& operand : call.operands) {
    if (protected_bytes(operand) != *next_before++)
      return about(operand, {"was written where it must not be"});
    if (is_read_only(operand.role)) continue;
    double share = 0;
    const Verdict verdict = matches(operand.array, *next_expected++, &share);
    if (!verdict) return about(operand, verdict);
    record_worst("Worst error beyond the final rounding, as a share of the bound",
                 std::string(call.kernel.operation->name) + ": " + std::string(operand.name),
                 format(call.arithmetic()).name, share);
  }
  return {};
}

Verdict is_refused(const Call& call, std::string_view words) {
  std::vector<std::vector<std::byte>> before;
  for (const Operand& operand : call.operands) before.push_back(operand.array.bytes());
  try {
    call.run();
    return {"the call was accepted"};
  } catch (const std::invalid_argument& error) {
    const std::string message = error.what();
    if (message.find(words) == std::string::npos)
      return {"'" + message + "' lacks '" + std::string(words) + "'"};
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (call.operands[i].array.bytes() != before[i])
      return about(call.operands[i], {"was written before the error"});
  }
  return {};
}

}  // namespace lanewise_test
