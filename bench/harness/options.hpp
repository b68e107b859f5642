#pragma once

#include <string>
#include <vector>

#include "harness/result.hpp"

namespace bench {

/// What the command line asks for. `usage` explains each part.
struct Options {
  std::vector<Case> cases;
  std::vector<Library> entered{libraries.begin(), libraries.end()};
  std::map<std::string, Figures> earlier_times;
  std::string tsv_path;
  Effort effort{21, 0.015};
  bool accuracy = false;
  bool list = false;
  bool help = false;
};

extern const char* const usage;

/// Throws `std::invalid_argument` for a command line that makes no sense.
Options parse_options(const std::vector<std::string>& arguments);

}  // namespace bench
