#pragma once

#include <lanewise/engine/sort.hpp>
#include <lanewise/ops/lookup.hpp>

#include <algorithm>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The rows that a batch of indices names, in ascending order, each with its position in the batch.
/// Equal rows stay in the order of the batch, so one thread can own a row and add to it without
/// atomics.
class SortedRows {
 public:
  template <Expression Indices>
  SortedRows(const char* operation, const Indices& indices, Index table_rows,
             const EmbeddingGradOptions& options)
      : SortedRows(shape_of(operation, indices).product()) {
    for_each_index(operation, indices, options.on,
                   [&](Index i, auto index) { append(operation, index, i, i, table_rows, options); });
    sort(options.on);
  }

  /// From indices that the user has sorted, whose positions must be below `batch`.
  template <Expression Indices, Expression Positions>
  SortedRows(const char* operation, const Indices& sorted, const Positions& positions, Index batch,
             Index table_rows, const EmbeddingGradOptions& options)
      : SortedRows(shape_of(operation, sorted).product()) {
    require(shape_of(operation, positions) == shape_of(operation, sorted), operation, "positions has shape ",
            shape_of(operation, positions), ", not ", shape_of(operation, sorted));
    for_each_index(operation, positions, options.on, [&](Index i, auto position) {
      require(static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(batch), operation,
              "position ", position, " is out of range for ", batch, " gradients");
      positions_[i] = static_cast<Index>(position);
    });
    Index previous = lowest<Index>;
    for_each_index(operation, sorted, options.on, [&](Index i, auto index) {
      const Index value = Integer(index);
      require(previous <= value, operation, "the indices are not sorted: ", value, " follows ", previous);
      previous = value;
      append(operation, index, i, positions_[i], table_rows, options);
    });
    if (options.out_of_range == OutOfRange::wrap) sort(options.on);
  }

  Index row(Index i) const { return static_cast<Index>(rows_[i]); }
  Index position(Index i) const { return positions_[i]; }
  bool starts_row(Index i) const { return i == 0 || rows_[i] != rows_[i - 1]; }

  /// The first entry from `i` on that has another row, or `limit`.
  Index end_of_row(Index i, Index limit) const {
    const std::uint64_t current = rows_[i];
    while (++i < limit && rows_[i] == current) {
    }
    return i;
  }

  Index start_of_row(Index i) const {
    return std::lower_bound(rows_.data(), rows_.data() + i, rows_[i]) - rows_.data();
  }

  void keep_last_of_each() {
    Index kept = 0;
    for (Index i = 0; i < count; ++i) {
      const bool is_last = i + 1 == count || rows_[i + 1] != rows_[i];
      rows_[kept] = rows_[i];
      positions_[kept] = positions_[i];
      kept += is_last;
    }
    count = kept;
  }

  /// Numbers the distinct rows from 0, writes what they were to `distinct`, and returns how many there
  /// are.
  Index compact(Index* distinct) {
    Index found = 0;
    for (Index i = 0; i < count; ++i) {
      found += found == 0 || distinct[found - 1] != row(i);
      distinct[found - 1] = row(i);
      rows_[i] = static_cast<std::uint64_t>(found - 1);
    }
    return found;
  }

  /// Asks for what an entry some way after `i` will read and write.
  template <class T>
  LANEWISE_INLINE void prefetch(Index i, const TableRows<T>& table, OperandSet sources,
                                const Tile& tile) const {
    i += table.ahead;
    if (i >= count || count * tile.width < 131072) return;  // A small batch is likely to be in cache.
    if (starts_row(i)) table.prefetch(row(i));
    for (const int index : Members{sources}) {
      const Stream& stream = tile.streams[index];
      prefetch_row(stream.address + position(i) * stream.pitch, lesser(stream.pitch, tile.width * 4));
    }
  }

  Index count = 0;

 private:
  explicit SortedRows(Index capacity) : rows_(capacity), positions_(capacity) {}

  void append(const char* operation, auto index, Index i, Index from, Index table_rows,
              const EmbeddingGradOptions& options) {
    if (options.padding_index.has_value() && std::cmp_equal(index, *options.padding_index)) return;
    const Index resolved = resolve_row(operation, index, i, table_rows, options.out_of_range);
    if (options.padding_index.has_value() && resolved == *options.padding_index) return;
    rows_[count] = static_cast<std::uint64_t>(resolved);
    positions_[count++] = from;
  }

  void sort(const Executor& on) { radix_sort(rows_.data(), positions_.data(), count, on); }

  Scratch<std::uint64_t> rows_;
  Scratch<Index> positions_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
