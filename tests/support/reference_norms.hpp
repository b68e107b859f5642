#pragma once

// What the references of the norms and of their backward passes share.

#include "support/call.hpp"

namespace lanewise_test {

enum class Norm { group, instance, batch, layer, rms };

/// A view of a norm's operands in which each block spans whole axes.
struct Blocks {
  Shape shape;
  Shape axes;
  Shape parameter_shape;

  Blocks(Norm norm, const Problem& problem);

  Values data(const Call& call, std::string_view name) const { return reshape(call.values(name), shape); }
  Values parameter(const Call& call, std::string_view name) const {
    return reshape(call.values(name), parameter_shape);
  }
};

struct Standardized {
  Values xhat;
  Values rstd;
};

Standardized standardize(Norm norm, const Values& x, const Shape& axes, double eps);

Problem pose_norm(Norm norm, Draw& draw);
Problem pose_l2_normalize(Draw& draw);

template <Norm norm>
Problem pose(Draw& draw) {
  return pose_norm(norm, draw);
}

/// The shape in which gamma and beta are passed.
Shape gamma_shape(Norm norm, const Problem& problem);

/// A result with the slack for `scale`. With `eps` 0 a constant block is 0 / 0, about which nothing is
/// promised.
Expected norm_result(const Call& call, Values value, const Values& scale);

}  // namespace lanewise_test
