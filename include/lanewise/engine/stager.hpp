#pragma once

// Kernels see every operand as a matrix with contiguous rows. The stager points them at the data itself
// where it has that form, and at a buffer where it has not.

#include <lanewise/engine/call.hpp>
#include <lanewise/engine/scratch.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A tile has one axis of rows, then up to three that are flattened into its columns.
inline constexpr int tile_rank = 4;

using TileCounts = Table<Index, tile_rank>;

struct TileShape {
  Table<int, tile_rank> axes = {no_axis, no_axis, no_axis, no_axis};
  TileCounts most = {1, 1, 1, 1};
  Index row_step = 1;         // Positions from row to row, if the columns take some of the same axis.
  int ragged_axis = no_axis;  // An inner axis of the columns that some tiles do not cover as far as `most`.
  bool blocks_are_columns = false;
  bool keeps = false;  // What is written to a kept operand will be read.
};

class Stager {
 public:
  Stager(const Call& call, const Pass& pass, const TileShape& shape, bool streaming = false)
      : call_(call), pass_(pass), buffers_(choose_modes(shape, streaming)) {}

  /// Points consecutive operands at arrays that are `pitch` bytes apart.
  void relocate(OperandSet operands, Address address, Index pitch) {
    for (const int index : Members{operands & pass_.operands}) {
      entries_[index].address = address + (index - lowest_bit(operands)) * pitch;
      entries_[index].buffered_counts = {};
    }
  }

  /// Makes the inputs of the tile at `position` ready.
  Tile open(const PerAxis& position, const TileCounts& counts) {
    for (const int index : Members{pass_.operands}) {
      const Operand& operand = call_.operands[index];
      Entry& entry = entries_[index];
      Address address = entry.address;
      for (int axis = 0; axis < call_.rank; ++axis) address += position[axis] * operand.strides[axis];
      if (entry.mode == Mode::direct) {
        streams_[index].address = address;
      } else if (entry.mode == Mode::kept) {
        streams_[index].address = reinterpret_cast<Address>(buffers_.data() + entry.offset);
      } else {
        stage(index, address, counts);
      }
    }
    return {streams_.entries, counts[0], counts[1] * counts[2] * counts[3], &streams_[lead_], lead_shift_};
  }

  void run(const PerAxis& position, const TileCounts& counts) { run(open(position, counts), counts); }

  /// Runs the pass on the open tile.
  void run(const Tile& tile, const TileCounts& counts) {
    if (held_by_row_ || rows_share_held_) {
      (held_by_row_ ? pass_.by_rows : pass_.by_columns)(pass_.program, tile);
    } else {
      run_row_by_row(tile);
    }
    for (const int index : Members{pass_.written & staged_}) {
      const Operand& operand = call_.operands[index];
      const Entry& entry = entries_[index];
      const TileCounts dense = dense_strides(counts, operand.element_size);
      copy_strided(operand.copy, operand.element_size, {entry.buffered, entry.strides.entries},
                   {streams_[index].address, dense.entries}, counts.entries, tile_rank);
    }
  }

 private:
  enum class Mode { direct, splat, gather, kept };

  struct Entry {
    Address address;
    TileCounts strides;
    Mode mode;
    Index offset;      // Of its buffer.
    Address buffered;  // The part that the buffer holds, which parameters keep from tile to tile.
    TileCounts buffered_counts;
  };

  static TileCounts dense_strides(const TileCounts& counts, Index element_size) {
    TileCounts strides;
    strides[3] = element_size;
    for (int i = 2; i >= 0; --i) strides[i] = strides[i + 1] * counts[i + 1];
    return strides;
  }

  /// What the buffer holds of a tile: one row if all are alike, one batch of a row that repeats a value.
  static TileCounts buffer_counts(const Entry& entry, TileCounts counts) {
    if (entry.mode == Mode::splat) counts = {counts[0], 1, 1, max_lanes};
    if (entry.strides[0] == 0) counts[0] = 1;
    return counts;
  }

  /// Returns the bytes that the buffers need.
  Index choose_modes(const TileShape& shape, bool streaming) {
    OperandSet flat = 0, uniform = 0;
    for (const int index : Members{pass_.operands}) {
      const Operand& operand = call_.operands[index];
      Entry& entry = entries_[index];
      entry.address = operand.address;
      entry.strides[0] = shape.most[0] > 1 ? operand.strides[shape.axes[0]] * shape.row_step : 0;
      bool is_flat = operand.role != Role::index, is_uniform = true;
      Index expected = operand.element_size;
      for (int i = tile_rank - 1; i > 0; --i) {
        entry.strides[i] = shape.most[i] > 1 ? operand.strides[shape.axes[i]] : 0;
        if (shape.most[i] == 1) continue;
        is_flat &= entry.strides[i] == expected && expected != 0;
        is_uniform &= entry.strides[i] == 0;
        expected *= shape.axes[i] == shape.ragged_axis ? 0 : shape.most[i];
      }
      flat |= OperandSet{is_flat} << index;
      uniform |= OperandSet{is_uniform} << index;
    }
    held_by_row_ = (pass_.held & (shape.blocks_are_columns ? ~OperandSet{0} : ~uniform)) == 0;
    staged_ = pass_.operands & ~flat & ~(held_by_row_ ? pass_.held : 0);

    Index bytes = 0;
    for (const int index : Members{pass_.operands}) {
      const Operand& operand = call_.operands[index];
      Entry& entry = entries_[index];
      entry.mode = Mode::direct;
      streams_[index] = {0, entry.strides[0], -1, streaming && operand.role == Role::output, 0};
      rows_share_held_ &= (pass_.held >> index & 1) == 0 || entry.strides[0] == 0;
      Index size = 0;
      if (operand.role == Role::kept) {
        // Rows of whole batches, an odd number of cache lines apart so that a column spreads over the
        // cache's sets.
        const Index pitch = (dense_strides(shape.most, operand.element_size)[0] + 63) / 64 * 64 | 64;
        entry.mode = Mode::kept;
        streams_[index] = {0, shape.keeps ? pitch : 0, shape.keeps ? -1 : 0, false, 0};
        size = shape.most[0] * streams_[index].pitch;
      } else if (staged_ >> index & 1) {
        const bool masked = operand.role == Role::repeating || operand.role == Role::index;
        entry.mode = masked && (uniform & ~pass_.held) >> index & 1 ? Mode::splat : Mode::gather;
        entry.buffered_counts = {};
        const TileCounts counts = buffer_counts(entry, shape.most);
        size = counts[0] * dense_strides(counts, operand.element_size)[0];
      } else {
        continue;
      }
      entry.offset = bytes;
      bytes += (size + 2 * memory_alignment) & -memory_alignment;
    }
    if (pass_.written != 0) {
      lead_ = lowest_bit(pass_.written);
      lead_shift_ = floor_log2(call_.operands[lead_].element_size);
    } else {
      streams_[lead_] = {};
    }
    return bytes;
  }

  /// For held operands that vary both ways.
  LANEWISE_NOINLINE void run_row_by_row(Tile tile) {
    const Index rows = std::exchange(tile.rows, 1);
    const auto advance = [&](Index steps) {
      for (const int index : Members{pass_.operands})
        streams_[index].address += steps * streams_[index].pitch;
    };
    for (Index row = 0; row < rows; ++row, advance(1)) pass_.by_columns(pass_.program, tile);
    advance(-rows);
  }

  LANEWISE_NOINLINE void stage(int index, Address address, const TileCounts& tile) {
    const Operand& operand = call_.operands[index];
    Entry& entry = entries_[index];
    const TileCounts counts = buffer_counts(entry, tile);
    const TileCounts dense = dense_strides(counts, operand.element_size);
    const Address buffer = reinterpret_cast<Address>(buffers_.data() + entry.offset);
    // Offsets are counted from the start of the tile, so that one buffer serves all tiles.
    const Index first_offset =
        operand.role == Role::index ? std::exchange(address, 0) / operand.element_size : 0;
    streams_[index] = {buffer, counts[0] > 1 ? dense[0] : 0, entry.mode == Mode::splat ? 0 : -1, false,
                       first_offset};

    const bool buffered = entry.buffered_counts == counts && entry.buffered == address;
    entry.buffered = address;
    entry.buffered_counts = counts;
    if (buffered || (pass_.written >> index & 1 && operand.role != Role::update)) return;
    copy_strided(operand.copy, operand.element_size, {buffer, dense.entries},
                 {address, entry.strides.entries}, counts.entries, tile_rank);
  }

  const Call& call_;
  const Pass& pass_;
  Table<Entry, max_operands> entries_;
  Table<Stream, max_operands + 1> streams_;
  OperandSet staged_;
  bool held_by_row_;
  bool rows_share_held_ = true;
  int lead_ = max_operands;
  int lead_shift_ = 0;
  Scratch<std::byte> buffers_;
};

/// Stores the part of each pending tee that a tile covers.
inline void run_tees(const Call& call, const TileShape& shape, const PerAxis& position,
                     const TileCounts& counts) {
  for (int i = 0; i < call.tee_count; ++i) Stager(call, call.tees[i].pass, shape).run(position, counts);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
