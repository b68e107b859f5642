#pragma once

// Runs element-wise passes, on one thread or several.

#include <lanewise/engine/grid.hpp>
#include <lanewise/engine/isolate.hpp>
#include <lanewise/engine/sharing.hpp>
#include <lanewise/engine/small.hpp>
#include <lanewise/engine/traffic.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Processors prefetch neither into the next page nor into the next row, so a pass over one large input does
/// that itself. Several inputs keep memory busy as it is.
inline void fetch_next_page(const Call& call, const Pass& pass, const TileShape& shape, Stager& stager) {
  if (pass.written == 0 || residence_of(call) != Residence::memory) return;
  constexpr Index page = 4096;
  const Operand& output = call.operands[lowest_bit(pass.written)];
  OperandSet inputs = 0;
  for (const int index : Members{pass.operands & ~pass.written})
    inputs |= OperandSet{same_layout(call.operands[index], output)} << index;
  if (inputs == 0 || (inputs & (inputs - 1)) != 0) return;
  const Index row = shape.most[1] * shape.most[2] * shape.most[3] * output.element_size;
  const Index pitch = output.strides[shape.axes[0]] * shape.row_step;
  stager.fetch_ahead(call.operands[lowest_bit(inputs)],
                     row > 2 * page || pitch == 0 ? page : divide_up(page, row) * pitch);
}

/// One thread's part in a pass over a grid. `prepare` sees its stager first.
inline void run_share(const Call& call, const Pass& pass, const Grid& grid, const PerAxis& origin,
                      const Share& share, FunctionRef<void(Stager&)> prepare, bool with_tees) {
  const bool streaming = should_stream(call, pass);
  Stager stager(call, pass, grid.shape, streaming);
  fetch_next_page(call, pass, grid.shape, stager);
  prepare(stager);
  share.for_each([&](Index begin, Index end) {
    grid.walk(origin, begin, end, [&](const PerAxis& position, const TileCounts& counts) {
      if (with_tees) run_tees(call, grid.shape, position, counts);
      stager.run(position, counts);
    });
  });
  if (streaming) finish_streaming();
}

inline void run_grid(const Call& call, const Pass& pass, const Grid& grid, const PerAxis& origin, int workers,
                     FunctionRef<void(Stager&)> prepare, bool with_tees = false) {
  share_out(call.on, grid.tiles(), workers, grid.elements(),
            [&](const Share& share) { run_share(call, pass, grid, origin, share, prepare, with_tees); });
}

/// Runs a pass over the whole call.
inline void run_pass(Call& call, const Pass& pass) {
  isolate(call, [&] {
    const Index size = call.size(call.all_axes());
    if (size == 0 || (pass.written == 0 && call.tee_count == 0)) return;
    if (size >= 2 * thread_grain || !map_few_rows(call, pass)) {
      const int workers = workers_for(call.on, size, thread_grain);
      const Grid grid(call, pass, call.all_axes(), call.extents, workers);
      run_grid(call, pass, grid, {}, workers, [](Stager&) {}, true);
    }
    call.tee_count = 0;
  });
}

/// Stores the pending tees whole, in their own order.
inline void run_tees_apart(Call& call) {
  for (int i = 0, count = std::exchange(call.tee_count, 0); i < count; ++i) run_pass(call, call.tees[i].pass);
}

/// Runs `fill`, which writes a temporary table over `axes`, then `pass`, which reads it. Each thread fills a
/// small table for itself, which is quicker than fetching it from another core.
inline void run_with_table(Call& call, AxisSet axes, const Pass& fill, const Pass& pass) {
  const Index size = call.size(call.all_axes());
  const int workers = workers_for(call.on, size, thread_grain);
  if (workers == 1 || pass.written == 0 || call.size(axes) > size / (4 * workers)) {
    call.without(call.all_axes() & ~axes, [&] { run_pass(call, fill); });
    return run_pass(call, pass);
  }
  const Grid entries(call, fill, axes, call.extents, 1),
      grid(call, pass, call.all_axes(), call.extents, workers);
  share_out(call.on, grid.tiles(), workers, size, [&](const Share& share) {
    const int index = lowest_bit(fill.written);
    const Operand& table = call.operands[index];
    const Scratch<std::byte> memory(table.fields * table.field_pitch);
    const auto aim = [&](Stager& stager) {
      stager.relocate(index, reinterpret_cast<Address>(memory.data()), table.field_pitch);
    };
    run_share(call, fill, entries, {}, {0, entries.tiles()}, aim, false);
    run_share(call, pass, grid, {}, share, aim, true);
  });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
