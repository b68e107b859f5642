#pragma once

// Kernels see every operand as a matrix with contiguous rows. The stager points them at the data itself
// where it has that form, and at a buffer where it has not.

#include <lanewise/engine/scratch.hpp>
#include <lanewise/engine/traffic.hpp>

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
  LANEWISE_NOINLINE Stager(const Call& call, const Pass& pass, const TileShape& shape, bool streaming = false)
      : call_(call), pass_(pass), buffers_(choose_modes(shape, streaming)) {}

  /// Points a record operand at arrays that are `pitch` bytes apart.
  void relocate(int index, Address address, Index pitch) {
    entries_[index].address = address;
    entries_[index].field_pitch = pitch;
    entries_[index].buffered_counts = {};
  }

  /// While the output is written, fetches the elements of `input` that lie `bytes` further on, so that main
  /// memory is read and written at once. That needs both to have one layout.
  void fetch_ahead(const Operand& input, Index bytes) {
    if (destination_.address == 0) return;
    const Operand& output = call_.operands[output_];
    if (same_layout(input, output)) streams_[output_].to_next_input = input.address + bytes - output.address;
  }

  /// Makes the inputs of the tile at `position` ready.
  LANEWISE_NOINLINE Tile open(const PerAxis& position, const TileCounts& counts) {
    AxisSet moved = 0;
    for (int axis = 0; axis < call_.rank; ++axis) moved |= AxisSet{position[axis] != 0} << axis;
    const auto offset_of = [&](int index) {
      Index offset = 0;
      for (const int axis : Members{moved}) offset += position[axis] * call_.operands[index].strides[axis];
      return offset;
    };
    for (const int index : Members{pass_.operands}) {
      Entry& entry = entries_[index];
      const Address address = entry.address + offset_of(index);
      if (entry.mode == Mode::direct) {
        streams_[index].address = address;
        streams_[index].field_pitch = entry.field_pitch;
      } else if (entry.mode == Mode::kept) {
        streams_[index].address = reinterpret_cast<Address>(buffers_.data() + entry.offset);
      } else {
        stage(index, address, counts);
      }
    }
    Destination destination = destination_;
    if (destination.address != 0) destination.address += offset_of(output_);
    return {streams_.data(), counts[0],        counts[1] * counts[2] * counts[3],
            destination,     rows_share_held_, residence_};
  }

  void run(const PerAxis& position, const TileCounts& counts) { run(open(position, counts), counts); }

  /// Runs the pass on the open tile.
  void run(const Tile& tile, const TileCounts& counts) {
    (held_by_row_ ? pass_.by_rows : pass_.by_columns)(pass_.program, tile);
    for (const int index : Members{pass_.written & staged_}) {
      const Operand& operand = call_.operands[index];
      const Entry& entry = entries_[index];
      const TileCounts dense = dense_strides(counts, operand.element_size);
      for (Index field = 0; field < operand.fields; ++field) {
        copy_strided(operand.copy, operand.element_size,
                     {entry.buffered + field * entry.field_pitch, entry.strides.entries},
                     {streams_[index].address + field * streams_[index].field_pitch, dense.entries},
                     counts.entries, tile_rank);
      }
    }
  }

 private:
  enum class Mode { direct, splat, gather, kept };

  struct Entry {
    Address address;
    Index field_pitch;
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

  /// Whether the start of a row can stand for all of it. Offsets along one axis repeat too, but for a
  /// constant.
  static bool can_splat(const Operand& operand, bool is_uniform, const TileShape& shape) {
    if (operand.role != Role::index) return is_uniform && operand.role == Role::repeating;
    return is_uniform || (shape.most[1] > 1) + (shape.most[2] > 1) + (shape.most[3] > 1) == 1;
  }

  /// What the buffer holds of a tile: one row if all are alike, one group of a row that repeats a value, and
  /// one batch of a row that repeats a record.
  static TileCounts buffer_counts(const Operand& operand, const Entry& entry, TileCounts counts) {
    if (entry.mode == Mode::splat) {
      const Index batches = divide_up(counts[1] * counts[2] * counts[3], max_lanes);
      counts = {counts[0], 1, 1, lesser(batches, operand.fields > 1 ? 1 : group_size) * max_lanes};
    }
    if (entry.strides[0] == 0) counts[0] = 1;
    return counts;
  }

  /// Returns the bytes that the buffers need.
  Index choose_modes(const TileShape& shape, bool streaming) {
    OperandSet flat = 0, uniform = 0;
    for (const int index : Members{pass_.operands | pass_.written_next}) {
      const Operand& operand = call_.operands[index];
      Entry& entry = entries_[index];
      entry.address = operand.address;
      entry.field_pitch = operand.field_pitch;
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
      streams_[index] = {0, entry.strides[0]};
      streams_[index].streaming = streaming && operand.role == Role::output;
      rows_share_held_ &= (pass_.held >> index & 1) == 0 || entry.strides[0] == 0;
      Index size = 0;
      if (operand.role == Role::kept) {
        // Rows of whole batches, an odd number of cache lines apart so that a column spreads over the
        // cache's sets.
        const Index pitch = (dense_strides(shape.most, operand.element_size)[0] + 63) / 64 * 64 | 64;
        entry.mode = Mode::kept;
        streams_[index] = {0, shape.keeps ? pitch : 0, shape.keeps ? 1 : 0};
        size = shape.keeps ? shape.most[0] * pitch : group_size * batch_bytes;
      } else if (staged_ >> index & 1) {
        const bool splats =
            (pass_.held >> index & 1) == 0 && can_splat(operand, (uniform >> index & 1) != 0, shape);
        entry.mode = splats ? Mode::splat : Mode::gather;
        if (splats) entry.strides[3] += entry.strides[1] + entry.strides[2];  // At most one is not 0.
        entry.buffered_counts = {};
        const TileCounts counts = buffer_counts(operand, entry, shape.most);
        size = counts[0] * dense_strides(counts, operand.element_size)[0];
      } else {
        continue;
      }
      entry.offset = bytes;
      streams_[index].field_pitch = (size + 2 * memory_alignment) & -memory_alignment;
      bytes += operand.fields * streams_[index].field_pitch;
    }
    if (const OperandSet outputs = (pass_.written | pass_.written_next) & flat; outputs != 0) {
      output_ = lowest_bit(outputs);
      const Operand& output = call_.operands[output_];
      destination_ = {output.address, entries_[output_].strides[0], floor_log2(output.element_size),
                      streaming, pass_.written != 0};
    }
    return bytes;
  }

  LANEWISE_NOINLINE void stage(int index, Address address, const TileCounts& tile) {
    const Operand& operand = call_.operands[index];
    Entry& entry = entries_[index];
    const TileCounts counts = buffer_counts(operand, entry, tile);
    const TileCounts dense = dense_strides(counts, operand.element_size);
    const Address buffer = reinterpret_cast<Address>(buffers_.data() + entry.offset);
    // Offsets are counted from the start of the tile, so that one buffer serves all tiles.
    const Index first_offset =
        operand.role == Role::index ? std::exchange(address, 0) / operand.element_size : 0;
    Stream& stream = streams_[index];
    stream = {buffer, counts[0] > 1 ? dense[0] : 0, entry.mode == Mode::splat ? 0 : 1, stream.field_pitch};
    stream.first_offset = first_offset;
    if (entry.mode == Mode::splat) stream.offset_step = entry.strides[3] / operand.element_size;

    // If the outermost axis repeats the rest, a buffer for more repeats will do, and one is copied to the
    // others.
    int outermost = 0;
    while (outermost < tile_rank - 1 && counts[outermost] == 1) ++outermost;
    const bool repeats = outermost < tile_rank - 1 && entry.strides[outermost] == 0;
    TileCounts wanted = counts;
    if (repeats) wanted[outermost] = greater(counts[outermost], entry.buffered_counts[outermost]);
    if (entry.buffered_counts == wanted && entry.buffered == address) return;
    entry.buffered = address;
    entry.buffered_counts = counts;
    if (pass_.written >> index & 1 && operand.role != Role::update) return;

    TileCounts once = counts;
    if (repeats) once[outermost] = 1;
    const Index size = counts[0] * dense[0];
    for (Index field = 0; field < operand.fields; ++field) {
      const Address target = buffer + field * stream.field_pitch;
      copy_strided(operand.copy, operand.element_size, {target, dense.entries},
                   {address + field * entry.field_pitch, entry.strides.entries}, once.entries, tile_rank);
      for (Index done = repeats ? dense[outermost] : size; done < size; done *= 2) {
        copy_bytes(target + done, target, lesser(done, size - done));
      }
    }
  }

  const Call& call_;
  const Pass& pass_;
  Scratch<Entry> entries_{call_.count};  // Not on the stack, where they would spread out the plan.
  Scratch<Stream> streams_{call_.count};
  OperandSet staged_;
  bool held_by_row_;
  bool rows_share_held_ = true;
  Residence residence_ = residence_of(call_);
  int output_ = 0;
  Destination destination_ = {};
  Scratch<std::byte> buffers_;
};

/// Stores the part of each pending tee that a tile covers.
inline void run_tees(const Call& call, const TileShape& shape, const PerAxis& position,
                     const TileCounts& counts) {
  for (int i = 0; i < call.tee_count; ++i) Stager(call, call.tees[i].pass, shape).run(position, counts);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
