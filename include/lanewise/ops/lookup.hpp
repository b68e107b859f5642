#pragma once

// What the embedding operations share: options, and checks of shapes and row numbers.

#include <lanewise/ops/indices.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// What to do with an index outside a table: fail, take the nearest row, or take it modulo the rows.
enum class OutOfRange { error, clip, wrap };

struct EmbeddingOptions {
  OutOfRange out_of_range = OutOfRange::error;
  Executor on = {};
};

struct EmbeddingGradOptions {
  OptionalInteger padding_index = {};  ///< An index whose gradients are skipped. It may be out of range.
  OutOfRange out_of_range = OutOfRange::error;
  Executor on = {};
};

namespace detail {

/// The work on `count` scattered rows, as a number of contiguous elements.
inline Index row_cost(Index count, Index width) { return count * (width + 16); }

/// How many threads are worth starting for them.
inline int row_workers(const Executor& on, Index count, Index width) {
  return workers_for(on, row_cost(count, width), thread_grain);
}

/// The rows of a table that some indices name, checked, in row-major order.
class RowNumbers {
 public:
  /// Stands for the padding index.
  static constexpr Index padding = -1;

  /// The order that the indices are required to have.
  enum class Order { any, ascending };

  template <Expression Indices>
  RowNumbers(const char* operation, const Indices& indices, Index table_rows,
             const EmbeddingGradOptions& options, Order order = Order::any)
      : count(shape_of(operation, indices).product()), rows_(count) {
    with_indices(operation, indices, options.on, [&](const auto* values, Index) {
      resolve_all(operation, values, table_rows, options);
      if (order == Order::ascending) require_ascending(operation, values);
    });
  }

  template <Expression Indices>
  RowNumbers(const char* operation, const Indices& indices, Index table_rows, const EmbeddingOptions& options)
      : RowNumbers(operation, indices, table_rows,
                   EmbeddingGradOptions{{}, options.out_of_range, options.on}) {}

  Index* data() const { return rows_.data(); }

  Index count;

 private:
  template <Integral T>
  void require_ascending(const char* operation, const T* indices) const {
    for (Index i = 1; i < count; ++i) {
      require(indices[i - 1] <= indices[i], operation,
              "the indices are not sorted: ", widen_index(indices[i]), " follows ",
              widen_index(indices[i - 1]));
    }
  }

  template <Integral T>
  void resolve_all(const char* operation, const T* indices, Index table_rows,
                   const EmbeddingGradOptions& options) {
    const Index stop = first_stop(options.on, count, [&](Index begin, Index end) {
      return resolve(indices, begin, end, table_rows, options);
    });
    if (stop < count)
      fail(operation, "index ", widen_index(indices[stop]), " at position ", stop, " is out of range for ",
           table_rows, " rows");
  }

  /// Stops at an index that names no row, and returns its position or `end`.
  template <Integral T>
  Index resolve(const T* indices, Index begin, Index end, Index table_rows,
                const EmbeddingGradOptions& options) const {
    const bool pads = options.padding_index.has_value();
    const Index padded = pads ? *options.padding_index : padding;
    Index* const rows = data();
    // Whole batches go at once until one holds an index out of range.
    Index i = begin;
    for (; i + lanes<Index> <= end; i += lanes<Index>) {
      const auto batch = load<Index>(indices + i, Whole{});
      if (any((batch < Index{0}) | (batch >= table_rows))) break;
      store(rows + i, select(batch == padded, Batch<Index>(padding), batch), Whole{});
    }
    for (; i < end; ++i) {
      const auto index = widen_index(indices[i]);
      auto row = static_cast<Index>(index);
      if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(table_rows) &&
          !(pads && std::cmp_equal(index, padded))) [[unlikely]] {
        if (options.out_of_range == OutOfRange::error || table_rows == 0) return i;
        const auto remainder = static_cast<Index>(index % static_cast<decltype(index)>(table_rows));
        row = options.out_of_range == OutOfRange::clip ? (index > 0 ? table_rows - 1 : 0)
                                                       : remainder + (remainder < 0 ? table_rows : 0);
      }
      rows[i] = row == padded ? padding : row;
    }
    return end;
  }

  Scratch<Index> rows_;
};

/// The shape of one row of `table` for each index.
inline Dims rows_shape(const char* operation, const Dims& indices, const Dims& table) {
  require(table.size() == 2, operation, "the table has shape ", table, ", not (rows, width)");
  require(indices.size() < max_rank, operation, "indices of shape ", indices, " leave no axis for the rows");
  Dims shape = indices;
  shape.push_back(table[1]);
  return shape;
}

/// A table that is about to be written.
template <Viewable Table>
View<ValueOf<Table>> checked_table(const char* operation, Table& table) {
  require(table.rank() == 2, operation, "the table has shape ", table.shape(), ", not (rows, width)");
  if (!table.empty()) require_distinct(operation, footprint(table));
  return to_sink(table);
}

}  // namespace detail
}  // namespace lanewise::inline LANEWISE_ISA
