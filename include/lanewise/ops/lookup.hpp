#pragma once

// What the embedding operations share: options, checked row numbers, and access to the rows of an
// expression.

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

/// The row of a table that an index names.
template <class Wide>
LANEWISE_INLINE Index resolve_row(const char* operation, Wide index, Index position, Index rows,
                                  OutOfRange policy) {
  if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(rows)) [[likely]]
    return static_cast<Index>(index);
  require(policy != OutOfRange::error && rows > 0, operation, "index ", index, " at position ", position,
          " is out of range for ", rows, " rows");
  if (policy == OutOfRange::clip) return index > 0 ? rows - 1 : 0;
  const auto remainder = static_cast<Index>(index % static_cast<Wide>(rows));
  return remainder < 0 ? remainder + rows : remainder;
}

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

/// How many rows of a size to ask for ahead of their use.
inline Index rows_ahead(Index row_bytes) { return greater(2048 / greater(row_bytes, 64), 2); }

/// Asks for a row that will be needed soon. The processor follows a very long one by itself.
LANEWISE_INLINE void prefetch_row(Address row, Index bytes) {
  for (Index offset = 0; offset < lesser(bytes, 4096); offset += 64) prefetch(row + offset);
}

/// Calls `body(source, tile)` with the whole of `rows` as one tile, so that its rows can be read in any
/// order. They are first evaluated into a buffer if their layout does not allow that, or if writing
/// `output` would change them.
template <class Buffered, Input Rows, class Body>
void with_rows(const char* operation, const Rows& rows, const Dims& shape, const Footprint& output,
               const Executor& on, const Body& body) {
  const auto attempt = [&](const auto& given) {
    Call call(operation, shape, on);
    const auto source = bind_numbers(call, given);
    if (shape.product() == 0) return true;
    const int last = call.rank - 1;
    PerAxis extents = call.extents;
    const AxisList leading =
        collapse_axes(call, source.operands(), call.all_axes() & ~(1u << last), extents, no_strides);
    bool usable = leading.size <= 1 && call.tee_count == 0;
    for (int i = 0; i < call.count; ++i)
      usable &= call.operands[i].role == Role::index || !overlap(output, call.operands[i].footprint);
    if (!usable) return false;
    const TileShape tile{{leading.inner(), no_axis, no_axis, last},
                         {extents[leading.inner()], 1, 1, extents[last]}};
    const Pass pass{.operands = source.operands()};
    body(source, Stager(call, pass, tile).open({}, tile.most));
    return true;
  };
  if (attempt(rows)) return;
  const Scratch<Buffered> buffer(shape.product());
  View<Buffered> dense(buffer.data(), shape);
  evaluate(operation, rows, dense, on);
  attempt(dense);
}

/// Lets a function work on contiguous rows of a table whose columns may be strided.
template <class T>
class TableRows {
 public:
  explicit TableRows(const View<T>& table)
      : width(table.shape()[1]),
        ahead(rows_ahead(width * size)),
        first_(reinterpret_cast<Address>(table.data())),
        pitch_(table.strides()[0] * size),
        stride_(width > 1 ? table.strides()[1] * size : size),
        buffer_(stride_ == size ? 0 : width + max_lanes) {}

  void prefetch(Index row) const { prefetch_row(first_ + row * pitch_, stride_ == size ? width * size : 0); }

  LANEWISE_INLINE T* open(Index row) const {
    if (stride_ == size) [[likely]]
      return reinterpret_cast<T*>(first_ + row * pitch_);
    move({reinterpret_cast<Address>(buffer_.data()), 0, size}, {first_ + row * pitch_, 0, stride_});
    return buffer_.data();
  }

  LANEWISE_INLINE void close(Index row) const {
    if (stride_ != size)
      move({first_ + row * pitch_, 0, stride_}, {reinterpret_cast<Address>(buffer_.data()), 0, size});
  }

  const Index width;
  const Index ahead;

 private:
  static constexpr Index size = sizeof(T);

  LANEWISE_NOINLINE void move(Plane target, Plane source) const {
    copy_plane<Carrier<sizeof(T)>>(target, source, 1, width);
  }

  Address first_;
  Index pitch_;
  Index stride_;
  Scratch<T> buffer_;
};

}  // namespace detail
}  // namespace lanewise::inline LANEWISE_ISA
