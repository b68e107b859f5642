#pragma once

#include <string>
#include <vector>

#include "harness/case.hpp"

namespace bench {

// The constants that every library is given.
inline constexpr double norm_eps = 1e-5;
inline constexpr double rms_eps = 1e-6;
inline constexpr double momentum = 0.1;
inline constexpr float attention_scale = 0.125F;
inline constexpr float quantum = 0.0625F;
inline constexpr int zero_point = 128;

/// Memory that an operation cannot avoid moving.
struct Traffic {
  void* start;
  Index bytes;
};

/// A case with its data. All libraries read the same inputs and write the same outputs, whose order
/// operations.cpp gives. Outputs are dense, and zero before a call whose result is checked.
struct Problem {
  Case spec;
  std::vector<Array> in = {};
  std::vector<Array> out = {};
  Shape axes = {};   ///< The axes reduced, ascending.
  Index number = 0;  ///< The groups, table rows, key range, segments, k or n.
  std::vector<Traffic> reads = {};
  std::vector<Traffic> writes = {};

  bool reduces(std::size_t axis) const;
  bool reduces_all() const { return axes.size() == spec.shape.size(); }
};

/// What the shape and the parameters of an operation's case mean.
enum class Form {
  groups,     ///< (N, C, ...) and the number of groups.
  channels,   ///< (N, C, ...).
  last_axis,  ///< (rows, columns).
  one_axis,   ///< Any shape and an axis.
  any_axes,   ///< Any shape and axes; without any, all of them.
  all_axes,   ///< Any shape.
  spatial,    ///< (N, H, W, C).
  table,      ///< (indices, width) and the table's rows.
  keys,       ///< (length) and the range of the integer keys.
  top,        ///< (rows, columns) and k.
  matrices,   ///< (batch, m, k) and n.
};

class Operands;

struct Operation {
  std::string name;
  Form form;
  void (*declare)(Operands&);
};

const std::vector<Operation>& operations();

/// Allocates and fills the operands, with `offset` added to the data. Throws `std::invalid_argument` if
/// the case does not fit its operation.
Problem make_problem(const Case& spec, double offset = 0);

}  // namespace bench
