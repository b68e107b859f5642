#pragma once

#include <string>
#include <vector>

#include "harness/array.hpp"

namespace bench {

/// One line of a case list: `operation type layout shape [parameters]`.
struct Case {
  std::string operation;
  Type type = Type::f32;
  Layout layout = Layout::rows;
  Shape shape;
  Shape parameters;
};

/// Throws `std::invalid_argument` if the line is malformed.
Case parse_case(const std::string& line);

/// The cases of a file, in which `#` starts a comment line.
std::vector<Case> read_cases(const std::string& path);

/// The line that `parse_case` reads back.
std::string to_string(const Case& spec);

std::vector<std::string> split(const std::string& text, char separator);

}  // namespace bench
