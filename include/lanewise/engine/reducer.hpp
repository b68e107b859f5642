#pragma once

#include <lanewise/engine/call.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Records for many slots: one array for each field, `pitch` bytes apart, with a batch to spare.
struct Records {
  Address address;
  Index pitch;

  Records operator+(Index bytes) const { return {address + bytes, pitch}; }
};

/// An accumulator and its source, with their types erased.
struct Reducer {
  using Kernel = void (*)(const void* source, const Tile& tile, Index offset, Records states);

  Pass reads;
  Kernel along;
  Kernel across;
  void (*clear)(Records states, Index count);
  void (*merge)(Records into, Records from, Index count);
  const void* finisher;
  void (*finish)(const void* finisher, Records states, Records statistics, Index count);
  PlaneCopy copy;
  Index lane_size;
  Index state_fields;
  int statistics;  // The operand that `finish` writes.
  bool in_order;
  int effort;  // The time that an element takes, in those of a sum.

  Index lane_total() const { return lane_size == 4 ? max_lanes : max_lanes / 2; }
};

/// What follows the reduction of a panel. A pass without a program is left out.
struct BlockPasses {
  const Pass& per_element;
  const Pass& per_block;
  const Pass& from_kept;  // Takes the place of `per_element` where a block is one tile.
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
