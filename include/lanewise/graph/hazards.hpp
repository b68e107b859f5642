#pragma once

// Derives the order of a graph's tasks from the memory that they read and write.

#include <lanewise/engine/overlap.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Nodes are numbered as they are added, so each comes after all that it waits for.
using NodeId = std::size_t;
using NodeList = std::vector<NodeId>;

/// The elements of a view, without their type.
struct Region {
  const void* data;
  Index element_size;
  Layout layout;

  Footprint footprint() const { return {data, element_size, &layout.shape, &layout.strides}; }
};

struct RegionUse {
  Region region;
  bool writes;
};

/// Remembers, for each distinct region, the nodes that a later use of it or of its neighbours must wait for.
///
/// Three things keep this near linear. Regions are indexed by address; a list of nodes that many will wait
/// for is replaced by one node that joins them; and a region is forgotten once a write has covered it.
class Hazards {
 public:
  /// Adds a node that waits for the nodes in `earlier` and for all conflicting uses, after any joins it
  /// needs.
  void add(std::vector<RegionUse> uses, NodeList earlier) {
    std::erase_if(uses, [](const RegionUse& use) { return use.region.layout.shape.product() == 0; });
    for (const RegionUse& use : uses) {
      if (use.writes) {
        for (const Entry entry : overlapping(use.region)) {
          append(earlier, entry->second.writer);
          append(earlier, joined(entry->second.readers));
        }
      } else {
        append(earlier, joined(state_of(use.region).writes));
      }
    }
    const NodeId node = add_node(std::move(earlier));
    for (const RegionUse& use : uses) {
      use.writes ? record_write(use.region, node) : state_of(use.region).readers.push_back(node);
    }
  }

  /// By node, the nodes that it waits for.
  const std::vector<NodeList>& predecessors() const { return predecessors_; }

 private:
  struct State {
    Region region;
    NodeList writer = {};   // The last to write exactly this region, if any.
    NodeList readers = {};  // Of exactly this region, since then.
    NodeList writes = {};   // To any part of it.
  };

  using ByAddress = std::multimap<std::uintptr_t, State>;
  using Entry = ByAddress::iterator;

  static void append(NodeList& to, const NodeList& from) { to.insert(to.end(), from.begin(), from.end()); }

  NodeId add_node(NodeList earlier) {
    std::sort(earlier.begin(), earlier.end());
    earlier.erase(std::unique(earlier.begin(), earlier.end()), earlier.end());
    predecessors_.push_back(std::move(earlier));
    return predecessors_.size() - 1;
  }

  const NodeList& joined(NodeList& nodes) {
    if (nodes.size() > 1) nodes = {add_node(nodes)};
    return nodes;
  }

  /// The power of two that a range's length stays below.
  static std::uintptr_t length_bound(AddressRange range) {
    return std::bit_ceil(range.end - range.begin + 1);
  }

  std::vector<Entry> overlapping(const Region& region) {
    const AddressRange range = address_range(region.footprint());
    std::vector<Entry> found;
    for (auto& [bound, states] : by_length_) {
      Entry entry = states.lower_bound(range.begin - std::min(bound, range.begin));
      for (; entry != states.end() && entry->first < range.end; ++entry) {
        if (overlap(region.footprint(), entry->second.region.footprint())) found.push_back(entry);
      }
    }
    return found;
  }

  State& state_of(const Region& region) {
    const AddressRange range = address_range(region.footprint());
    ByAddress& states = by_length_[length_bound(range)];
    for (auto [entry, end] = states.equal_range(range.begin); entry != end; ++entry) {
      if (same_elements(region.footprint(), entry->second.region.footprint())) return entry->second;
    }
    State state{region};
    for (const Entry entry : overlapping(region)) append(state.writes, entry->second.writer);
    return states.emplace(range.begin, std::move(state))->second;
  }

  void record_write(const Region& region, NodeId node) {
    const AddressRange range = address_range(region.footprint());
    const auto bytes = static_cast<std::uintptr_t>(region.layout.shape.product() * region.element_size);
    const bool is_dense = bytes == range.end - range.begin && !overlaps_itself(region.footprint());
    State& own = state_of(region);
    for (const Entry entry : overlapping(region)) {
      const AddressRange other = address_range(entry->second.region.footprint());
      if (&entry->second != &own && is_dense && range.begin <= other.begin && other.end <= range.end) {
        by_length_[length_bound(other)].erase(entry);
      } else {
        entry->second.writes.push_back(node);
      }
    }
    own.writer = own.writes = {node};
    own.readers.clear();
  }

  std::map<std::uintptr_t, ByAddress> by_length_;
  std::vector<NodeList> predecessors_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
