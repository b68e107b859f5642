#pragma once

#include <lanewise/core/config.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// What an accumulator tells a bundle about a fold, which decides how the bundle goes through memory.
enum class Fold {
  first,  // Reads the tile from memory. The first time it runs, its parameters are the same for all blocks.
  prepared,        // Like `first`, but its last parameter is at first what the accumulator's `prepare` gave.
  prepared_again,  // Like `prepared`, where `prepare` has read the whole tile.
  again,           // Follows another, and finds the tile in cache.
  rare,            // Only unusual data need it, so its code is kept small. It may be one long chain.
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
