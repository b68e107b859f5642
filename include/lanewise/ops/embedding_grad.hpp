#pragma once

#include <lanewise/ops/row_sums.hpp>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

template <Input Grad, class T>
void sum_into_rows(const char* operation, const SortedRows& sorted, const Grad& grad, const Dims& shape,
                   const View<T>& table, bool accumulates, const Executor& on) {
  static_assert(Real<T>, "lanewise: gradients are summed into a table of reals");
  using Buffered = RealType<NodeOf<const Grad&>, Store<T>>;
  with_rows<Buffered>(operation, grad, shape, footprint(table), on, [&](const auto& source) {
    RowSums(sorted.entries(), source, table, accumulates).run(on);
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
  const Scratch<Index> distinct(sorted.entries().count);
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
