#pragma once

#include <lanewise/graph/hazards.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The nodes whose longest chains of predecessors are equally long. They do not depend on each other.
struct Level {
  NodeList nodes;

  /// There is one node, and every other node of the graph comes either before or after it.
  bool stands_alone = false;
};

inline std::vector<Level> levels_of(const std::vector<NodeList>& predecessors) {
  constexpr std::size_t never = SIZE_MAX;
  std::vector<Level> levels;
  std::vector<std::size_t> level_of(predecessors.size(), 0);
  std::vector<std::size_t> needed_at(predecessors.size(), never);  // The lowest level of a successor.
  for (NodeId node = 0; node < predecessors.size(); ++node) {
    std::size_t& level = level_of[node];
    for (const NodeId earlier : predecessors[node]) level = std::max(level, level_of[earlier] + 1);
    for (const NodeId earlier : predecessors[node]) needed_at[earlier] = std::min(needed_at[earlier], level);
    if (level == levels.size()) levels.emplace_back();
    levels[level].nodes.push_back(node);
  }
  std::size_t all_needed_at = 0;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    levels[level].stands_alone = levels[level].nodes.size() == 1 && all_needed_at <= level;
    for (const NodeId node : levels[level].nodes) all_needed_at = std::max(all_needed_at, needed_at[node]);
  }
  return levels;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
