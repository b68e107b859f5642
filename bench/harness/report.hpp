#pragma once

#include <string>
#include <vector>

#include "harness/result.hpp"

namespace bench {

/// The table on the terminal grows a row as each case ends.
void print_head();
void print_row(const Result& result);

/// The worst cases against the best peer and against the limit, then the geometric means.
void print_summary(const std::vector<Result>& results);

void write_tsv(const std::string& path, const std::vector<Result>& results);

/// The times in a file of `write_tsv`, by case.
std::map<std::string, Figures> read_times(const std::string& path);

}  // namespace bench
