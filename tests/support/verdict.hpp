#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "support/call.hpp"

namespace lanewise_test {

/// The outcome of a comparison. `CHECK(verdict)` prints what was wrong.
struct Verdict {
  std::string fault = {};

  explicit operator bool() const { return fault.empty(); }
};

std::ostream& operator<<(std::ostream& stream, const Verdict& verdict);

/// Compares in row-major order; a single expected value stands for all. `worst_share` receives the largest
/// error beyond the final rounding, as a share of the slack.
Verdict matches(const Array& actual, const Expected& expected, double* worst_share = nullptr);

/// Whether `actual` is `expected` rounded to its type, give or take `slack`.
inline Verdict holds(const Array& actual, const Values& expected, Real slack = 0) {
  return matches(actual, {expected, slack});
}

/// Bit for bit, but all NaNs are alike.
Verdict same_bits(const Array& actual, const Array& expected);
Verdict same_outputs(const Call& actual, const Call& expected);

/// Runs the call. Its outputs must meet the reference, and no other byte may change.
Verdict runs_accurately(const Call& call);

/// Runs the call. It must throw a `std::invalid_argument` whose message has `words`, and write nothing.
Verdict is_refused(const Call& call, std::string_view words);

/// Keeps the largest `value` seen for each row and column of a table. With LANEWISE_TEST_REPORT set, the
/// tables are printed in Markdown when the program ends.
void record_worst(std::string_view table, std::string_view row, std::string_view column, double value);

}  // namespace lanewise_test
