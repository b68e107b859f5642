#pragma once

#include <lanewise/accum/totals.hpp>
#include <lanewise/ops/sorted_rows.hpp>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

/// Sums the gradients of each row with compensation, and adds that to a table or overwrites it.
///
/// Threads take even shares of the entries. So that this also holds when one token fills the batch, a
/// row's entries are cut into pieces of a fixed length, and the sums of several pieces are merged in
/// order afterwards.
template <class Source, class T>
class RowSums {
  using A = RealType<Source, Store<T>>;
  using Sum = typename AddingExactly<A>::Lanes;

 public:
  RowSums(const SortedRows& sorted, const Source& source, const Tile& tile, const View<T>& table,
          bool accumulates)
      : sorted_(sorted),
        source_(source),
        tile_(tile),
        table_(table),
        accumulates_(accumulates),
        batches_(divide_up(tile.width, lanes<A>)),
        pieces_(sorted.count > piece ? (sorted.count / piece + 1) * 2 * batches_ : 0) {}

  void run(const Executor& on) const {
    const int workers = workers_for(on, sorted_.count * (tile_.width + max_lanes), thread_grain);
    parallel_for(on, sorted_.count, workers, [&](Index begin, Index end) { sum_pieces(begin, end); });
    const TableRows<T> table(table_);
    for (Index i = piece; i < sorted_.count; i += piece) {
      const Index start = sorted_.start_of_row(i), end = sorted_.end_of_row(i, sorted_.count);
      if (end - start > piece) merge_pieces(table, start, end);
      i += (end - 1 - i) / piece * piece;
    }
  }

 private:
  static constexpr Index piece = 1024;
  static constexpr Index rows_at_once = 8;  // Read side by side, with their sum in registers.

  /// At most two pieces of long rows start among any `piece` entries: the last of one row, and the
  /// first of the next.
  Sum* piece_at(Index i) const { return pieces_.data() + (i / piece * 2 + sorted_.starts_row(i)) * batches_; }

  /// Sums the pieces that start in `[begin, end)`.
  LANEWISE_KERNEL void sum_pieces(Index begin, Index end) const {
    auto read = source_.template reader<A>(tile_.streams);
    const TableRows<T> table(table_);
    const Scratch<Sum> row_sums(batches_);
    const Index start = sorted_.start_of_row(begin);
    Index i = begin == start
                  ? begin
                  : sorted_.end_of_row(
                        begin - 1, lesser(start + divide_up(begin - start, piece) * piece, sorted_.count));
    for (Index next = i; i < end; i = next) {
      next = sorted_.end_of_row(i, lesser(i + piece, sorted_.count));
      const bool whole_row = sorted_.starts_row(i) && (next == sorted_.count || sorted_.starts_row(next));
      if (whole_row && next == i + 1) {
        sorted_.prefetch(i, table, source_.operands(), tile_);
        update(table, sorted_.row(i),
               [&, position = sorted_.position(i)](Batch<A> present, Index column, auto count) {
                 return present + opaque(read(Place<decltype(count)>{position, column, count}));
               });
        continue;
      }
      Sum* sums = whole_row ? row_sums.data() : piece_at(i);
      for (Index first = i; first < next; first += rows_at_once) {
        const Index last = lesser(first + rows_at_once, next);
        for (Index j = first; j < last; ++j) sorted_.prefetch(j, table, source_.operands(), tile_);
        for_each_batch<A>(tile_.width, [&](Index column, auto count) {
          Sum sum = first == i ? AddingExactly<A>::start() : sums[column / lanes<A>];
          for (Index j = first; j < last; ++j) {
            const auto term = opaque(read(Place<decltype(count)>{sorted_.position(j), column, count}));
            auto [value, lost] = compensated_add(sum[0], sum[1], term);
            sum = {value, lost};
          }
          sums[column / lanes<A>] = sum;
        });
      }
      if (whole_row) store_sums(table, i, next, sums);
    }
  }

  LANEWISE_KERNEL void merge_pieces(const TableRows<T>& table, Index start, Index end) const {
    Sum* sums = piece_at(start);
    for (Index i = start + piece; i < end; i += piece) {
      for (Index k = 0; k < batches_; ++k) sums[k] = AddingExactly<A>::merge(sums[k], piece_at(i)[k]);
    }
    store_sums(table, start, end, sums);
  }

  static Batch<A> rounded_total(Batch<A> present, const Sum& sum) {
    auto [value, lost] = two_sum(present, sum[0]);
    return select(isfinite(value), value + opaque(lost + sum[1]), value);
  }

  void store_sums(const TableRows<T>& table, Index start, Index end, const Sum* sums) const {
    update(table, sorted_.row(start), [&](Batch<A> present, Index column, auto count) {
      const auto total = rounded_total(present, sums[column / lanes<A>]);
      if (all(isfinite(total))) [[likely]]
        return total;
      return select(isfinite(total), total,
                    total_with_headroom(present, start, end, column, lane_count<A>(count)));
    });
  }

  /// The same total at a scale where no partial sum can overflow.
  LANEWISE_COLD Batch<A> total_with_headroom(Batch<A> present, Index start, Index end, Index column,
                                             int count) const {
    constexpr A scale = headroom<A>;
    auto read = source_.template reader<A>(tile_.streams);
    Sum sum = AddingExactly<A>::start();
    for (Index i = start; i < end; ++i) {
      sum = AddingExactly<A>::merge(
          sum, {opaque(read(Place<int>{sorted_.position(i), column, count}) * scale), Batch<A>(0)});
    }
    return rounded_total(opaque(present * scale), sum) * (1 / scale);
  }

  void update(const TableRows<T>& table, Index row, const auto& new_value) const {
    T* values = table.open(row);
    for_each_batch<A>(tile_.width, [&, accumulates = accumulates_](Index column, auto count) {
      store(values + column,
            new_value(accumulates ? load<A>(values + column, count) : Batch<A>(0), column, count), count);
    });
    table.close(row);
  }

  const SortedRows& sorted_;
  const Source& source_;
  const Tile& tile_;
  const View<T>& table_;
  bool accumulates_;
  Index batches_;
  Scratch<Sum> pieces_;
};

template <Input Grad, class T>
void sum_into_rows(const char* operation, const SortedRows& sorted, const Grad& grad, const Dims& shape,
                   const View<T>& table, bool accumulates, const Executor& on) {
  static_assert(Real<T>, "lanewise: gradients are summed into a table of reals");
  using Buffered = RealType<NodeOf<const Grad&>, Store<T>>;
  with_rows<Buffered>(operation, grad, shape, footprint(table), on,
                      [&](const auto& source, const Tile& tile) {
                        RowSums(sorted, source, tile, table, accumulates).run(on);
                      });
}

}  // namespace detail

/// `dtable[indices[i]] += grad[i]`. `dtable` is `(rows, width)`, and `grad` broadcasts to the shape of
/// `indices` and `width`. Each row is summed with compensation and rounded once. Time and memory follow
/// the batch, not the table.
///
/// Errors: a wrong shape; an index outside the table, unless `out_of_range` says otherwise.
template <Expression Indices, Input Grad, Viewable Table>
void embedding_grad(const Indices& indices, const Grad& grad, Table&& dtable,
                    const EmbeddingGradOptions& options = {}) {
  using namespace detail;
  constexpr const char* operation = "embedding_grad";
  const auto table = checked_table(operation, dtable);
  const Dims shape = rows_shape(operation, shape_of(operation, indices), table.shape());
  sum_into_rows(operation, SortedRows(operation, indices, table.shape()[0], options), grad, shape, table,
                true, options.on);
}

/// `dtable[sorted[i]] += grad[positions[i]]`, for a sort that is used again. The leading axes of `grad`
/// count as one.
///
/// Errors: those of `embedding_grad`; `sorted` is not ascending; a position is outside `grad`.
template <Expression Sorted, Expression Positions, Expression Grad, Viewable Table>
void embedding_grad_sorted(const Sorted& sorted, const Positions& positions, const Grad& grad, Table&& dtable,
                           const EmbeddingGradOptions& options = {}) {
  using namespace detail;
  constexpr const char* operation = "embedding_grad_sorted";
  const auto table = checked_table(operation, dtable);
  const Dims shape = shape_of(operation, grad);
  require(!shape.empty() && shape.back() == table.shape()[1], operation, "grad has shape ", shape,
          ", but the table has shape ", table.shape());
  Dims leading = shape;
  leading.erase(shape.size() - 1);
  const SortedRows rows(operation, sorted, positions, leading.product(), table.shape()[0], options);
  sum_into_rows(operation, rows, grad, shape, table, true, options.on);
}

struct SparseGradOptions {
  OptionalInteger padding_index = {};  ///< An index whose gradients are skipped.
  OptionalInteger table_rows = {};     ///< If left out, only a negative index is out of range.
  OutOfRange out_of_range = OutOfRange::error;
  Executor on = {};
};

/// Writes the distinct indices, ascending, to the start of `rows`, and the sum of each one's gradients
/// to the start of `sums`. Returns how many there are. `rows` is `(capacity)` and `sums` is `(capacity,
/// width)`.
///
/// Errors: those of `embedding_grad`; too small a capacity; `out_of_range` without `table_rows`.
template <Expression Indices, Input Grad, Viewable Rows, Viewable Sums>
Index embedding_grad_sparse(const Indices& indices, const Grad& grad, Rows&& rows, Sums&& sums,
                            const SparseGradOptions& options = {}) {
  using namespace detail;
  static_assert(Integral<ValueOf<Rows>>, "lanewise: indices and labels must be integers");
  constexpr const char* operation = "embedding_grad_sparse";
  const auto table = checked_table(operation, sums);
  const Dims& index_shape = shape_of(operation, indices);
  const Dims shape = rows_shape(operation, index_shape, table.shape());
  require(rows.rank() == 1, operation, "rows has shape ", rows.shape(), ", not (capacity)");
  if (!rows.empty()) require_distinct(operation, footprint(rows));
  if (!rows.empty() && !table.empty()) require_distinct(operation, footprint(rows), footprint(table));
  require(
      options.table_rows.has_value() ? *options.table_rows >= 0 : options.out_of_range == OutOfRange::error,
      operation, "table_rows must not be negative, and is needed to clip or wrap");

  SortedRows sorted(operation, indices, options.table_rows.has_value() ? *options.table_rows : highest<Index>,
                    {options.padding_index, options.out_of_range, options.on});
  const Scratch<Index> distinct(sorted.count);
  const Index count = sorted.compact(distinct.data());
  require(count <= rows.size() && count <= table.shape()[0], operation, count,
          " distinct indices do not fit rows of shape ", rows.shape(), " and sums of shape ", table.shape());
  require(count == 0 || std::cmp_less_equal(distinct[count - 1], +highest<ValueOf<Rows>>), operation,
          "the type of rows cannot hold index ", count == 0 ? 0 : distinct[count - 1]);
  sum_into_rows(operation, sorted, grad, shape, table, false, options.on);
  const auto list = to_sink(rows);
  for (Index i = 0; i < count; ++i) list(i) = static_cast<ValueOf<Rows>>(distinct[i]);
  return count;
}

}  // namespace lanewise::inline LANEWISE_ISA
