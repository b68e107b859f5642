#pragma once

// What each operation takes and what it must give, as data. One harness then tests them all.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/content.hpp"

namespace lanewise_test {

class Call;

enum class Role {
  input,             ///< Has a part for each sample of a batch.
  parameter,         ///< An input that the samples share.
  output,            ///< Has a part for each sample of a batch.
  parameter_output,  ///< An output that the samples share.
  returned,          ///< The function's return value.
};

inline bool is_read_only(Role role) { return role == Role::input || role == Role::parameter; }

/// The description of one operand.
struct Slot {
  std::string_view name;
  Role role;
  Shape shape;
  Content content = Content::unwritten;
};

/// An output is right if it is the rounding of a number within `slack` of `value`. NaN and the infinities
/// must match, except that a slack of NaN admits NaN for an infinity. A finite value with a slack that is not
/// finite admits anything.
struct Expected {
  Values value;
  Values slack = 0;
};

struct Operation {
  std::string_view name;
  Problem (*pose)(Draw&);
  std::vector<Slot> (*slots)(const Problem&);
  /// One entry per output, in the order of the slots, from the operands as they are before the call.
  std::vector<Expected> (*reference)(const Call&);
};

using Operations = std::vector<Operation>;

Operations elementwise_operations();
Operations norm_operations();
Operations norm_backward_operations();
Operations softmax_operations();
Operations reduction_operations();
Operations embedding_operations();

const Operation& find_operation(std::string_view name);

/// The element types of one instantiation.
struct Types {
  Type input;
  Type parameter = input;
  Type output = input;
  Type index = Type::i64;
};

/// An operation of the library, compiled for some element types.
struct Kernel {
  const Operation* operation;
  Types types;
  void (*run)(const Call&);
};

using Kernels = std::vector<Kernel>;

/// Hands a file's kernels to the tests under promises/, which thereby compile none of their own.
struct Registration {
  Registration(std::initializer_list<Kernels> lists);
};

/// The names of the operations that have registered kernels.
std::vector<std::string> registered_operations();

/// Never empty.
Kernels kernels_of(std::string_view operation);

/// The first kernel that reads `input`.
Kernel kernel_of(std::string_view operation, Type input = Type::f32);

}  // namespace lanewise_test
