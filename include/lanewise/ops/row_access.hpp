#pragma once

// Reading the rows of an expression and writing those of a table, in any order.

#include <lanewise/ops/copy.hpp>
#include <lanewise/ops/row_copy.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Asks for `count` elements of a row, which should span at most 128 bytes. Kernels do so for a later row as
/// they work on the same columns of the present one: asking for a whole row at once stalls the processor.
LANEWISE_INLINE void prefetch_columns(const Plane& plane, Index row, Index column, Index count) {
  const Address first = plane.address_of(row, column);
  prefetch(first);
  if (count > max_lanes) prefetch(first + count / 2 * plane.column_stride);
  prefetch(first + count * plane.column_stride - 1);
}

/// A call as a matrix whose rows are the positions on all axes but the last, unless some of `operands` do not
/// step through those evenly.
struct RowMatrix {
  RowMatrix(const Call& call, OperandSet operands) {
    PerAxis extents = call.extents;
    const AxisList leading = collapse_axes(call, operands, call.all_axes() >> 1, extents, no_strides);
    exists = leading.size <= 1;
    row_axis = leading.inner(), column_axis = call.rank - 1;
    rows = extents[row_axis], width = extents[column_axis];
  }

  bool exists;
  int row_axis, column_axis;
  Index rows, width;
};

/// A bound expression, with all its rows in one tile.
template <class Source>
class SourceRows {
 public:
  SourceRows(const Call& call, const Source& source, const Tile& tile)
      : width(tile.width), source_(source), streams_(tile.streams) {
    for (const int index : Members{source.operands()}) {
      const Stream& stream = streams_[index];
      if (stream.pitch == 0 || stream.column_step == 0 || count_ == most_prefetched) continue;
      planes_[count_++] = {stream.address, stream.pitch, call.operands[index].element_size};
    }
  }

  /// Gives `read(row, column, count)`.
  template <class A>
  LANEWISE_INLINE auto reader() const {
    return [read = source_.template reader<A>(streams_)](Index row, Index column, auto count)
               LANEWISE_LAMBDA { return read(Place<decltype(count)>{row, column, count}); };
  }

  /// Gives a function like `prefetch_columns` for the operands that differ from row to row.
  LANEWISE_INLINE auto prefetcher() const {
    return [&, first = planes_[0]](Index row, Index column, Index count) LANEWISE_LAMBDA {
      prefetch_columns(first, row, column, count);
      if constexpr (!is_view) {
        for (int i = 1; i < count_; ++i) prefetch_columns(planes_[i], row, column, count);
      }
    };
  }

  /// Some rows of a plain view.
  RowList listed(const Index* numbers) const {
    return {streams_[source_.index].address, streams_[source_.index].pitch, numbers};
  }

  const Index width;

 private:
  static constexpr bool is_view = requires(Source source) { source.index; };
  static constexpr int most_prefetched = 4;

  Source source_;
  const Stream* streams_;
  Table<Plane, most_prefetched> planes_ = {{{reinterpret_cast<Address>(this), 0, 0}}};
  int count_ = 0;
};

/// Calls `body` with the `SourceRows` of `rows`. They are first evaluated into a buffer if their layout does
/// not allow that, or if writing `output` would change them.
template <class Buffered, Input Rows, class Body>
void with_rows(const char* operation, const Rows& rows, const Dims& shape, const Footprint& output,
               const Executor& on, const Body& body) {
  const auto attempt = [&](const auto& given) {
    Call call(operation, shape, on);
    const auto source = bind_numbers(call, given);
    if (shape.product() == 0) return true;
    const RowMatrix matrix(call, source.operands());
    bool usable = matrix.exists && call.tee_count == 0;
    for (int i = 0; i < call.count; ++i)
      usable &= call.operands[i].role == Role::index || !overlap(output, call.operands[i].footprint);
    if (!usable) return false;
    const TileShape tile{{matrix.row_axis, no_axis, no_axis, matrix.column_axis},
                         {matrix.rows, 1, 1, matrix.width}};
    const Pass pass{.operands = source.operands()};
    body(SourceRows(call, source, Stager(call, pass, tile).open({}, tile.most)));
    return true;
  };
  if (attempt(rows)) return;
  const Scratch<Buffered> buffer(shape.product());
  View<Buffered> dense(buffer.data(), shape);
  evaluate(operation, rows, dense, on);
  attempt(dense);
}

/// The memory of a view of rank 2.
template <Viewable Table>
Plane plane_of(const Table& table) {
  constexpr Index size = sizeof(ValueOf<Table>);
  return {reinterpret_cast<Address>(table.data()), table.strides()[0] * size,
          table.shape()[1] > 1 ? table.strides()[1] * size : size};
}

/// Lets one thread work on contiguous rows of a table whose columns may be strided.
template <class T>
class TableRows {
 public:
  TableRows(const Plane& table, Index width)
      : table_(table), width_(width), buffer_(is_strided() ? width + max_lanes : 0) {}

  LANEWISE_INLINE T* open(Index row) const {
    if (!is_strided()) [[likely]]
      return table_.at<T>(row, 0);
    move(buffered(), table_.from(row, 0));
    return buffer_.data();
  }

  LANEWISE_INLINE void close(Index row) const {
    if (is_strided()) move(table_.from(row, 0), buffered());
  }

 private:
  static constexpr Index size = sizeof(T);

  bool is_strided() const { return table_.column_stride != size; }
  Plane buffered() const { return {reinterpret_cast<Address>(buffer_.data()), 0, size}; }

  LANEWISE_NOINLINE void move(Plane target, Plane source) const {
    copy_plane<Carrier<sizeof(T)>>(target, source, 1, width_);
  }

  Plane table_;
  Index width_;
  Scratch<T> buffer_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
