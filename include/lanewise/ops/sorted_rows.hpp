#pragma once

#include <lanewise/engine/sort.hpp>
#include <lanewise/ops/lookup.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Rows of a table in ascending order, each with its position in a batch. Equal rows stay in the order of
/// the batch, so one thread can own a row and add to it without atomics.
struct Entries {
  const Index* rows;
  const Index* positions;
  Index count;

  /// Also true of `count`, the end of all.
  bool starts_row(Index i) const { return i == 0 || i == count || rows[i] != rows[i - 1]; }
  Index start_of_row(Index i) const { return i + 1 - run_length(i, -1, i + 1); }
  Index end_of_row(Index i) const { return i + run_length(i, 1, count - i); }

  /// Writes where each run of one row starts within `[begin, end)`, and then `end`. Returns how many runs
  /// there are. Their lengths are unpredictable, so this takes no branch on them.
  Index find_runs(Index begin, Index end, Index* starts) const {
    Index found = 1;
    starts[0] = begin;
    for (Index i = begin + 1; i < end; ++i) {
      const bool differs = rows[i] != rows[i - 1];
      starts[found] = i;
      found += differs;
    }
    starts[found] = end;
    return found;
  }

  /// How many of the `limit` entries from `i` on, in a direction, have the same row.
  Index run_length(Index i, Index direction, Index limit) const {
    const auto reaches = [&](Index distance) {
      return distance < limit && rows[i + direction * distance] == rows[i];
    };
    Index distance = 0, step = 1;
    for (; reaches(distance + step); step *= 2) distance += step;
    while ((step /= 2) > 0) distance += reaches(distance + step) ? step : 0;
    return distance + 1;
  }
};

/// Calls `body(begin, end)` on ranges of the entries, side by side. The first entry of a row also reads and
/// writes the table, and vocabularies put their frequent tokens first, so a sample of the entries decides
/// where the ranges meet. It cannot tell which rows are in cache, so a large batch has several for each
/// thread.
inline void share_entries(const Executor& on, const Entries& entries, Index width,
                          FunctionRef<void(Index, Index)> body) {
  const Index count = entries.count;
  const int workers = row_workers(on, count, width);
  if (workers == 1) return parallel_for(on, count, workers, body);
  const Index step = divide_up(count, lesser(count * width / 2048 + 16, 1024));
  const auto cost = [&](Index i) { return entries.starts_row(i) ? 2 : 1; };
  Index total = 0;
  for (Index i = 0; i < count; i += step) total += cost(i);
  const Index work = row_cost(count, width);
  const Index parts = workers * lesser(greater(work / (4 * thread_grain * workers), 1), 32);
  const Scratch<Index> edges(parts + 1);
  for (Index part = 0, i = 0, spent = 0; part <= parts; ++part) {
    for (; spent * parts < total * part; i += step) spent += cost(i);
    edges[part] = lesser(i, count);
  }
  share_out(on, parts, workers, work, [body, at = edges.data()](const Share& share) {
    share.for_each([&](Index first, Index last) { body(at[first], at[last]); });
  });
}

/// Makes and owns the `Entries` of a batch of indices, without those of the padding.
class SortedRows {
 public:
  template <Expression Indices>
  SortedRows(const char* operation, const Indices& indices, Index table_rows,
             const EmbeddingGradOptions& options)
      : rows_(operation, indices, table_rows, options), positions_(rows_.count) {
    parallel_for(options.on, rows_.count, workers_for(options.on, rows_.count, index_grain),
                 [positions = positions_.data()](Index begin, Index end) {
                   for_each_batch<Index>(end - begin, [=](Index i, auto count) {
                     store(positions + begin + i, lane_numbers<Index>() + (begin + i), count);
                   });
                 });
    drop_padding(options);
    sort(options.on);
  }

  /// From indices that the user has sorted, whose positions must be below `batch`.
  template <Expression Indices, Expression Positions>
  SortedRows(const char* operation, const Indices& sorted, const Positions& positions, Index batch,
             Index table_rows, const EmbeddingGradOptions& options)
      : rows_(operation, sorted, table_rows, options, RowNumbers::Order::ascending), positions_(rows_.count) {
    require(shape_of(operation, positions) == shape_of(operation, sorted), operation, "positions has shape ",
            shape_of(operation, positions), ", not ", shape_of(operation, sorted));
    with_indices(operation, positions, options.on,
                 [=, list = positions_.data()](const auto* values, Index count) {
                   for (Index i = 0; i < count; ++i) {
                     const auto position = widen_index(values[i]);
                     require(static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(batch),
                             operation, "position ", position, " is out of range for ", batch, " gradients");
                     list[i] = static_cast<Index>(position);
                   }
                 });
    drop_padding(options);
    if (options.out_of_range == OutOfRange::wrap) sort(options.on);
  }

  Entries entries() const { return {rows_.data(), positions_.data(), rows_.count}; }

  /// Numbers the distinct rows from 0, writes what they were to `distinct`, and returns how many there
  /// are.
  Index compact(Index* distinct) {
    Index* const rows = rows_.data();
    Index last = -1, previous = -1;
    for (Index i = 0, count = rows_.count; i < count; ++i) {
      last += rows[i] != previous;
      distinct[last] = previous = std::exchange(rows[i], last);
    }
    return last + 1;
  }

 private:
  void drop_padding(const EmbeddingGradOptions& options) {
    if (!options.padding_index.has_value()) return;
    Index *const rows = rows_.data(), *const positions = positions_.data();
    Index kept = 0;
    for (Index i = 0, count = rows_.count; i < count; ++i) {
      const Index row = rows[i];
      rows[kept] = row;
      positions[kept] = positions[i];
      kept += row != RowNumbers::padding;
    }
    rows_.count = kept;
  }

  void sort(const Executor& on) { radix_sort(rows_.data(), positions_.data(), rows_.count, on); }

  RowNumbers rows_;
  Scratch<Index> positions_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
