#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/array.hpp"
#include "support/operation.hpp"

namespace lanewise_test {

struct Operand {
  std::string_view name;
  Role role;
  Content content;
  Array array;
  std::string description = {};
};

struct Execution {
  Index threads = 2;
  bool on_host_pool = false;
};

/// Stands for a host program's pool: runs the tasks on three threads, the last task first.
void host_parallel_for(Index count, const std::function<void(Index)>& task);

/// One call of a kernel with all that it needs. Copies share the operands' memory.
class Call {
 public:
  /// Every operand in `layout` and at its neutral value: gamma 1, beta 0, dy 1, outputs 9.
  Call(const Kernel& kernel, const Problem& problem, Layout layout = Layout::row_major);

  /// A random problem, with random strides, alignment and hard data.
  Call(const Kernel& kernel, Draw& draw);

  Kernel kernel;
  Problem problem;
  Execution execution;
  std::vector<Operand> operands;

  const Array& operator[](std::string_view name) const;
  Array& operator[](std::string_view name);
  Values values(std::string_view name) const { return (*this)[name].values(); }

  /// Whether the main input's type holds `value` exactly.
  bool can_hold(Real value) const { return round_to(kernel.types.input, value) == value; }

  Call& set(std::string_view name, const Values& values);

  /// Replaces every operand's values with ordinary random ones.
  Call& randomize(Random& random);

  const Call& run() const;

  /// The same call, with each operand in new memory of its own.
  Call clone(Index misalignment = 0) const;

  /// `double` if a tensor of the call is, else `float`.
  Type arithmetic() const;

  /// The slack `8 u S` of the accuracy promise. Subnormal numbers have no relative accuracy, so `S` counts as
  /// at least the smallest normal number.
  Values slack(Values scale) const;

  /// Infinity, which admits any result, where a step of the definition overflows the arithmetic type; else 0.
  Values unless_overflowing(Values step) const;

 private:
  void draw_values(Operand& operand, Random& random, bool hard) const;
};

std::string to_string(const Call& call);

}  // namespace lanewise_test
