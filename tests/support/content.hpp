#pragma once

#include <string>

#include "support/problem.hpp"
#include "support/values.hpp"

namespace lanewise_test {

/// What an operand holds, which decides the values that are drawn for it.
enum class Content {
  data,      ///< Anything: offsets, any magnitude, outliers, constants, infinities and NaN.
  logits,    ///< Data, often partly masked.
  factors,   ///< Data, often close to 1 in magnitude so that long products stay in range.
  mean,      ///< Finite data.
  variance,  ///< Finite data that is not negative.
  gain,
  bias,
  gradient,
  probabilities,
  log_probabilities,
  mask,
  labels,
  indices,
  sorted_indices,
  positions,
  unwritten,  ///< An output whose old values must not matter.
};

/// The value that `content` has unless a test sets another: 1 for what multiplies, else 0.
Real neutral_value(Content content);

struct Sample {
  Values values;
  std::string description = {};
};

/// Random values. Unless `hard`, data is bell-shaped around a modest offset.
Sample draw_content(Random& random, Content content, Type type, const Shape& shape, const Problem& problem,
                    bool hard);

}  // namespace lanewise_test
