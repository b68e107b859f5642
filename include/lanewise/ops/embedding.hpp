#pragma once

#include <lanewise/engine/slabs.hpp>
#include <lanewise/ops/sorted_rows.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// `out[i] = table[indices[i]]`. `table` is `(rows, width)`, `indices` has any shape, and `out` has
/// that and `width`.
///
/// Errors: a wrong shape; an index outside the table, unless `out_of_range` says otherwise.
template <Viewable Table, Expression Indices, Sink Out>
void embedding(const Table& table, const Indices& indices, Out&& out, const EmbeddingOptions& options = {}) {
  using namespace detail;
  using T = ValueOf<Table>;
  constexpr Index size = sizeof(T);
  constexpr PlaneCopy copy_row = &copy_plane<Carrier<sizeof(T)>>;
  const Dims& index_shape = shape_of("embedding", indices);
  const Dims shape = rows_shape("embedding", index_shape, table.shape());
  Call call("embedding", shape, options.on);
  const auto output = bind_result(call, "out", out);
  const Scratch<Address> rows(index_shape.product());
  for_each_index(call.operation, indices, options.on, [&](Index i, auto index) {
    const Index row = resolve_row(call.operation, index, i, table.shape()[0], options.out_of_range);
    rows[i] = reinterpret_cast<Address>(table.data()) + row * table.strides()[0] * size;
  });
  if (shape.product() == 0) return;

  // Stands for the table while overlaps are judged, and then for each slab's rows.
  const Slot<T> gathered{{}, call.add(0, size, copy_row, Role::input)};
  Operand& stand_in = call.operands[gathered.index];
  stand_in.footprint = footprint(table);
  stand_in.range = address_range(stand_in.footprint);

  const Index width = shape.back(), ahead = rows_ahead(width * size);
  const AxisSet leading = call.all_axes() >> 1;
  isolate(call, [&] {
    Slabs(call, leading, no_strides, 8192).for_each([&](Call& slab, const PerAxis&, const PerAxis& origin) {
      Index first = 0;
      for (const int axis : Members{leading}) first = first * shape[axis] + origin[axis];
      const Index count = slab.size(leading);
      const Scratch<T> buffer(count * width + max_lanes);
      Operand& operand = slab.operands[gathered.index];
      operand.address = reinterpret_cast<Address>(buffer.data());
      lay_out_densely(operand, slab.all_axes(), slab.extents, no_strides);
      for (Index i = 0; i < count; ++i) {
        prefetch_row(rows[lesser(first + i + ahead, index_shape.product() - 1)], width * size);
        copy_row({operand.address + i * width * size, 0, size},
                 {rows[first + i], 0, table.strides()[1] * size}, 1, width);
      }
      run_pass(slab, copying(slab, gathered, output).pass());
    });
  });
}

/// `table[indices[i]] = rows[i]`, where the last of equal indices wins. `rows` broadcasts to the shape
/// of `indices` and the table's width.
///
/// Errors: those of `embedding`.
template <Expression Indices, Input Rows, Viewable Table>
void index_fill(const Indices& indices, const Rows& rows, Table&& table,
                const EmbeddingOptions& options = {}) {
  using namespace detail;
  using T = ValueOf<Table>;
  constexpr const char* operation = "index_fill";
  const View<T> target = checked_table(operation, table);
  const Dims shape = rows_shape(operation, shape_of(operation, indices), target.shape());
  SortedRows sorted(operation, indices, target.shape()[0],
                    {.out_of_range = options.out_of_range, .on = options.on});
  sorted.keep_last_of_each();

  using Source = NodeOf<const Rows&>;
  using Buffered =
      std::conditional_t<IntegerValued<Source>, typename Source::Value, RealType<Source, Store<T>>>;
  with_rows<Buffered>(
      operation, rows, shape, footprint(target), options.on,
      [&]<class Bound>(const Bound& source, const Tile& tile) {
        using A = decltype(copy_type<Bound, Store<T>>());
        parallel_for(
            options.on, sorted.count, workers_for(options.on, sorted.count * tile.width, thread_grain),
            [&](Index begin, Index end) {
              const auto read = source.template reader<A>(tile.streams);
              const TableRows<T> destination(target);
              for (Index i = begin; i < end; ++i) {
                sorted.prefetch(i, destination, source.operands(), tile);
                T* row = destination.open(sorted.row(i));
                for_each_batch<A>(tile.width, [&, position = sorted.position(i)](Index column, auto count) {
                  store(row + column, read(Place<decltype(count)>{position, column, count}), count);
                });
                destination.close(sorted.row(i));
              }
            });
      });
}

}  // namespace lanewise::inline LANEWISE_ISA
