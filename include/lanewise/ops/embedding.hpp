#pragma once

#include <lanewise/engine/slabs.hpp>
#include <lanewise/ops/lookup.hpp>
#include <lanewise/ops/row_access.hpp>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

/// Copies the listed rows of a table straight to an output of the same type. Tells whether the layouts
/// allow that.
inline bool look_up_directly(const Call& call, const Plane& table, const Index* rows, int output) {
  const Operand& target = call.operands[output];
  const OperandSet written = OperandSet{1} << output;
  const RowMatrix matrix(call, written);
  const Index size = target.element_size, count = matrix.rows, width = matrix.width;
  if (!matrix.exists || table.column_stride != size ||
      (width > 1 && target.strides[matrix.column_axis] != size))
    return false;
  parallel_for(
      call.on, count, row_workers(call.on, count, width),
      [address = target.address, pitch = target.strides[matrix.row_axis], table, rows, bytes = width * size,
       streaming = should_stream(call, Pass{.operands = written, .written = written})](Index begin,
                                                                                       Index end) {
        copy_rows({address + begin * pitch, pitch}, {table.address, table.row_stride, rows + begin},
                  end - begin, bytes, streaming);
      });
  return true;
}

/// Runs a pass on each slab of a call, with the listed rows of a table gathered into the operand `gathered`.
inline void look_up_by_slabs(const Call& call, const Plane& table, const Index* rows, int gathered,
                             const Pass& pass) {
  const Index size = call.operands[gathered].element_size, width = call.extents[call.rank - 1];
  const AxisSet leading = call.all_axes() >> 1;
  Slabs(call, leading, no_strides, 8192).for_each([&](Call& slab, const PerAxis&, const PerAxis& origin) {
    Index first = 0;
    for (const int axis : Members{leading}) first = first * call.extents[axis] + origin[axis];
    const Index count = slab.size(leading);
    const Scratch<std::byte> buffer((count * width + max_lanes) * size);
    Operand& operand = slab.operands[gathered];
    operand.address = reinterpret_cast<Address>(buffer.data());
    lay_out_densely(operand, slab.all_axes(), slab.extents, no_strides);
    const RowList target{operand.address, width * size},
        source{table.address, table.row_stride, rows + first};
    if (table.column_stride == size) {
      copy_rows(target, source, count, width * size);
    } else {
      for (Index i = 0; i < count; ++i)
        operand.copy({target[i], 0, size}, {source[i], 0, table.column_stride}, 1, width);
    }
    run_pass(slab, pass);
  });
}

/// Spreads numbers, neighbouring ones above all, evenly over 32 bits.
LANEWISE_INLINE std::uint64_t scramble(Index x) {
  return static_cast<std::uint64_t>(x) * 0x9e3779b97f4a7c15 >> 32;
}

/// Lists the positions in `[begin, end)` whose row passes `keep`, which sees them from the last to the first.
/// The lists are filled from their end, and the result is where they start.
LANEWISE_NOINLINE Index keep_rows(const Index* rows, Index begin, Index end, Index* kept, Index* positions,
                                  auto keep) {
  Index first = end - begin;
  for (Index i = end - 1; i >= begin; --i) {
    const Index row = rows[i];
    kept[first - 1] = row;
    positions[first - 1] = i;
    first -= keep(row);
  }
  return first;
}

/// Calls `write(rows, positions, count)` on parts of a list of rows, side by side. All entries of a row go to
/// one thread, in their order, so the last wins with no sort.
inline void share_writes(const Executor& on, const Index* rows, Index count, Index width,
                         FunctionRef<void(const Index*, const Index*, Index)> write) {
  const int workers = row_workers(on, count, width);
  parallel_for(on, workers, workers, [=](Index first_owner, Index last_owner) {
    // Rows are dealt out in groups, so that one core's prefetching seldom takes lines from another.
    const auto low = static_cast<std::uint64_t>((first_owner << 32) / workers);
    const auto is_own = [low, span = static_cast<std::uint64_t>((last_owner << 32) / workers) - low,
                         group_bits = floor_log2(1024 / width + 1)](Index row) {
      return scramble(row >> group_bits) - low < span;
    };
    // For long rows it pays to remember some that a later entry overwrites.
    const Index most = lesser(count, 4096), slots = width < 64 ? 0 : Index{1} << lesser(floor_log2(most), 10);
    const Scratch<Index> kept(most), positions(most), seen(slots);
    const auto is_own_and_new = [is_own, slots, seen = seen.data()](Index row) {
      const bool is_new = std::exchange(seen[static_cast<Index>(scramble(row)) & (slots - 1)], row) != row;
      return is_own(row) && is_new;
    };
    for (Index begin = 0; begin < count; begin += most) {
      const Index end = lesser(begin + most, count);
      for (Index i = 0; i < slots; ++i) seen[i] = -1;
      const Index first = slots == 0
                              ? keep_rows(rows, begin, end, kept.data(), positions.data(), is_own)
                              : keep_rows(rows, begin, end, kept.data(), positions.data(), is_own_and_new);
      write(&kept[first], &positions[first], end - begin - first);
    }
  });
}

/// `table[rows[i]] = source[positions[i]]`
template <class T, class Source>
LANEWISE_KERNEL void fill_rows(Plane table, const SourceRows<Source>& source, const Index* rows,
                               const Index* positions, Index count) {
  constexpr Index size = sizeof(T);
  const Index width = source.width, ahead = rows_ahead(width * size);
  if constexpr (std::is_same_v<Source, Slot<T>>) {
    if (table.column_stride == size)
      return copy_rows({table.address, table.row_stride, rows}, source.listed(positions), count,
                       width * size);
  }
  using A = decltype(copy_type<Source, Store<T>>());
  const auto read = source.template reader<A>();
  const auto prefetch_source = source.prefetcher();
  const TableRows<T> target(table, width);
  for (Index i = 0; i < count; ++i) {
    const Index later = lesser(i + ahead, count - 1);
    T* values = target.open(rows[i]);
    for_each_batch<A>(width, [&](Index column, auto used) LANEWISE_LAMBDA {
      prefetch_source(positions[later], column, lanes<A>);
      prefetch_columns(table, rows[later], column, lanes<A>);
      store(values + column, read(positions[i], column, used), used);
    });
    target.close(rows[i]);
  }
}

}  // namespace detail

/// `out[i] = table[indices[i]]`. `table` is `(rows, width)`, `indices` has any shape, and `out` has
/// that and `width`.
///
/// Errors: a wrong shape; an index outside the table, unless `out_of_range` says otherwise.
template <Viewable Table, Expression Indices, Sink Out>
void embedding(const Table& table, const Indices& indices, Out&& out, const EmbeddingOptions& options = {}) {
  using namespace detail;
  using T = ValueOf<Table>;
  const Dims& index_shape = shape_of("embedding", indices);
  const Dims shape = rows_shape("embedding", index_shape, table.shape());
  Call call("embedding", shape, options.on);
  const auto output = bind_result(call, "out", out);
  const RowNumbers rows(call.operation, indices, table.shape()[0], options);
  if (shape.product() == 0) return;

  // Stands for the table while overlaps are judged, and then for each slab's rows.
  const Slot<T> gathered{{}, call.add(0, sizeof(T), &copy_plane<Carrier<sizeof(T)>>, Role::input)};
  Operand& stand_in = call.operands[gathered.index];
  stand_in.footprint = footprint(table);
  stand_in.range = address_range(stand_in.footprint);

  isolate(call, [&] {
    if constexpr (std::is_same_v<decltype(output), const Store<T>>) {
      if (look_up_directly(call, plane_of(table), rows.data(), output.index)) return;
    }
    look_up_by_slabs(call, plane_of(table), rows.data(), gathered.index,
                     copying(call, gathered, output).pass());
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
  const RowNumbers numbers(operation, indices, target.shape()[0], options);

  using Source = NodeOf<const Rows&>;
  using Buffered =
      std::conditional_t<IntegerValued<Source>, typename Source::Value, RealType<Source, Store<T>>>;
  with_rows<Buffered>(operation, rows, shape, footprint(target), options.on, [&](const auto& source) {
    share_writes(
        options.on, numbers.data(), numbers.count, source.width,
        [&source, plane = plane_of(target)](const Index* listed, const Index* positions, Index count) {
          fill_rows<T>(plane, source, listed, positions, count);
        });
  });
}

}  // namespace lanewise::inline LANEWISE_ISA
