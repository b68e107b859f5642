#pragma once

// The promise that overlap is safe. An output that could spoil an input is written to a buffer and copied
// home at the end. Moving the output rather than the input leaves the order of every sum as it was.

#include <lanewise/engine/axes.hpp>
#include <lanewise/engine/scratch.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

inline bool in_place(const Operand& a, const Operand& b) {
  return a.address == b.address && same_layout(a, b);
}

inline bool ranges_meet(const Operand& a, const Operand& b) {
  return a.range.begin < b.range.end && b.range.begin < a.range.end;
}

/// The outputs that cannot be written where they are. Fails if outputs share elements.
inline OperandSet hazardous_outputs(const Call& call) {
  OperandSet result = 0;
  for (const int i : Members{call.written}) {
    const Operand& output = call.operands[i];
    if (output.range.begin == output.range.end) continue;
    require_distinct(call.operation, output.footprint);
    for (int j = 0; j < call.count; ++j) {
      const Operand& other = call.operands[j];
      if (j == i || !ranges_meet(output, other) || !overlap(output.footprint, other.footprint)) continue;
      if (call.written >> j & 1) require_distinct(call.operation, output.footprint, other.footprint);
      // A tee stores before the rest of the expression reads.
      const bool read_first = output.role != Role::tee || (output.first_source <= j && j < i);
      if (!read_first || !in_place(output, other)) result |= OperandSet{1} << i;
    }
  }
  return result;
}

LANEWISE_COLD inline void run_with_buffers(Call& call, OperandSet outputs, FunctionRef<void()> body) {
  if (outputs == 0) return body();
  const int index = lowest_bit(outputs);
  Operand& output = call.operands[index];
  const Operand home = output;
  const AxisSet axes = varying_axes(call, OperandSet{1} << index);
  Index counts[max_axes];
  for (int axis = 0; axis < max_axes; ++axis) counts[axis] = axes >> axis & 1 ? call.extents[axis] : 1;

  // A tee's target is also read, so its strides, which decide the order of sums, must stay.
  const bool dense = home.role != Role::tee;
  const Scratch<std::byte> buffer(dense ? lay_out_densely(output, axes, call.extents, home.strides)
                                        : static_cast<Index>(home.range.end - home.range.begin));
  output.address = reinterpret_cast<Address>(buffer.data()) +
                   (dense ? 0 : home.address - static_cast<Address>(home.range.begin));
  const Operand away = output;
  const auto transfer = [&](const Operand& to, const Operand& from) {
    copy_strided(home.copy, home.element_size, {to.address, to.strides}, {from.address, from.strides}, counts,
                 max_axes);
  };
  if (home.role == Role::update) transfer(away, home);
  run_with_buffers(call, outputs & (outputs - 1), body);
  transfer(home, away);
}

/// Runs `body` with the operands of `call` arranged so that no output spoils an input.
template <class Body>
LANEWISE_INLINE void isolate(Call& call, const Body& body) {
  const OperandSet hazards = std::exchange(call.isolated, true) ? 0 : hazardous_outputs(call);
  if (hazards == 0) [[likely]] {
    body();
  } else {
    run_with_buffers(call, hazards, body);
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
