#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

#include "support/verdict.hpp"

namespace lanewise_test {
namespace {

struct Table {
  std::set<std::string> columns;
  std::map<std::string, std::map<std::string, double>> rows;

  void print(const std::string& title) const {
    std::printf("\n%s\n\n| |", title.c_str());
    for (const std::string& column : columns) std::printf(" %s |", column.c_str());
    std::printf("\n|---|");
    for (std::size_t i = 0; i < columns.size(); ++i) std::printf("---|");
    for (const auto& [name, cells] : rows) {
      std::printf("\n| `%s` |", name.c_str());
      for (const std::string& column : columns) {
        cells.contains(column) ? std::printf(" %.2f |", cells.at(column)) : std::printf(" |");
      }
    }
    std::printf("\n");
  }
};

struct Report {
  std::map<std::string, Table> tables;

  ~Report() {
    for (const auto& [title, table] : tables) table.print(title);
  }
};

}  // namespace

void record_worst(std::string_view table, std::string_view row, std::string_view column, double value) {
  static const bool is_wanted = std::getenv("LANEWISE_TEST_REPORT") != nullptr;
  if (!is_wanted) return;
  static Report report;
  Table& found = report.tables[std::string(table)];
  found.columns.emplace(column);
  double& worst = found.rows[std::string(row)][std::string(column)];
  worst = std::max(worst, value);
}

}  // namespace lanewise_test
