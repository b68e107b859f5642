#pragma once

// A call is a shape and a table of operands laid over it. Everything that plans, stages or threads
// works on this table and is no template; it reaches the typed kernels through a `Pass`.

#include <lanewise/engine/executor.hpp>
#include <lanewise/engine/overlap.hpp>
#include <lanewise/engine/plane.hpp>
#include <lanewise/expr/sinks.hpp>

#include <new>

namespace lanewise::inline LANEWISE_ISA::detail {

/// One more than a view can have, as group norm splits the channels.
inline constexpr int max_axes = max_rank + 1;

/// Stands wherever a plan needs no axis. It has extent 1 and stride 0.
inline constexpr int no_axis = max_axes;

inline constexpr int max_operands = 64;

/// A set of axes, one bit each.
using AxisSet = unsigned;

/// A `std::array` that is indexed by `int`, with elements left unset.
template <class T, int Size>
struct Table {
  T entries[std::size_t{Size}];

  LANEWISE_INLINE T& operator[](int i) { return entries[i]; }
  LANEWISE_INLINE const T& operator[](int i) const { return entries[i]; }
  bool operator==(const Table&) const = default;
};

using PerAxis = Table<Index, max_axes + 1>;

struct Operand {
  Address address;
  Index strides[max_axes + 1];  // In bytes; 0 on an axis that it is broadcast along.
  Index element_size;
  Index fields;       // Statistics are records, with one array for each field,
  Index field_pitch;  // so many bytes apart.
  PlaneCopy copy;
  Role role;
  int first_source;     // Of a tee: the operands from here up to itself are the ones it is computed from.
  Footprint footprint;  // Of a view that the user gave.
  AddressRange range;
};

inline bool same_layout(const Operand& a, const Operand& b) {
  return a.element_size == b.element_size && std::memcmp(a.strides, b.strides, sizeof a.strides) == 0;
}

/// Where the rows of a tile's first output lie.
struct Destination {
  Address address;
  Index pitch;
  int shift;  // The base-2 logarithm of the element size.
  bool streaming;
  bool follows_at_once;  // This very tile is written next.

  LANEWISE_INLINE Address at(Index row, Index column) const {
    return address + row * pitch + (column << shift);
  }
};

/// Where the inputs of a call are likely to be, which decides how far ahead they are prefetched.
enum class Residence { own_cache, shared_cache, memory };

/// One tile as a kernel sees it.
struct Tile {
  const Stream* streams;  // By operand.
  Index rows;
  Index width;
  Destination destination = {};  // Null if there is none, or if its place does not matter.
  bool rows_share_held = true;
  Residence residence = Residence::own_cache;
};

/// A loop that writes some operands from others, element by element.
struct Pass {
  using Kernel = void (*)(const void* program, const Tile& tile);

  const void* program = nullptr;
  Kernel by_rows = nullptr;     // For held operands that are constant along each row.
  Kernel by_columns = nullptr;  // For those that are not.
  OperandSet operands = 0;
  OperandSet written = 0;
  OperandSet held = 0;          // Statistics and the like, which the kernel reads outside its inner loop.
  OperandSet written_next = 0;  // By the pass that follows, for a reduction to prefetch.
};

class Call {
 public:
  Call(const char* name, const Dims& shape_given, const Executor& executor)
      : operation(name), shape(shape_given), on(executor), rank(shape.size()) {
    for (int axis = 0; axis <= max_axes; ++axis) extents[axis] = axis < rank ? shape[axis] : 1;
  }

  /// A copy that can be narrowed to a part of the original, which must outlive it.
  Call(const Call& other, const Executor& executor)
      : operation(other.operation),
        shape(other.shape),
        on(executor),
        rank(other.rank),
        extents(other.extents),
        count(other.count),
        written(other.written),
        tee_count(other.tee_count),
        isolated(other.isolated) {
    for (int i = 0; i < count; ++i) operands[i] = other.operands[i];
    for (int i = 0; i < tee_count; ++i) tees[i] = other.tees[i];
  }

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  AxisSet all_axes() const { return (1u << rank) - 1; }

  /// The number of positions on some axes.
  Index size(AxisSet axes) const {
    Index result = 1;
    for (const int axis : Members{axes}) result *= extents[axis];
    return result;
  }

  /// A new operand that is broadcast along every axis.
  int add(Address address, Index element_size, PlaneCopy copy, Role role) {
    require(count < max_operands, operation, "more than ", max_operands, " tensors take part in one call");
    Operand& operand = operands[count];
    operand.address = address;
    for (Index& stride : operand.strides) stride = 0;
    operand.element_size = element_size;
    operand.fields = 1;
    operand.field_pitch = 0;
    operand.copy = copy;
    operand.role = role;
    operand.range = {};
    if (role == Role::output || role == Role::update || role == Role::tee) written |= OperandSet{1} << count;
    return count++;
  }

  /// A new operand whose last axes stand on the last of `axes`.
  int add(const Footprint& view, AxisSet axes, PlaneCopy copy, Role role) {
    const int index = add(reinterpret_cast<Address>(view.data), view.element_size, copy, role);
    Operand& operand = operands[index];
    for (int own = view.shape->size() - 1; own >= 0; --own) {
      const int axis = highest_bit(axes);
      const Index extent = (*view.shape)[own];
      require(axis >= 0 && (extent == extents[axis] || extent == 1), operation, "shape ", *view.shape,
              " does not broadcast to ", shape);
      if (extent != 1) operand.strides[axis] = (extent == 0 ? 1 : (*view.strides)[own]) * view.element_size;
      axes ^= 1u << axis;
    }
    operand.footprint = view;
    if (role != Role::index) operand.range = address_range(view);
    return index;
  }

  /// A new operand of `fields` arrays, as yet without memory.
  int add_temporary(Index element_size, Index fields, PlaneCopy copy, Role role) {
    const int index = add(0, element_size, copy, role);
    operands[index].fields = fields;
    return index;
  }

  /// Makes `axis` into two, of which the outer has `parts` positions.
  void split(int axis, Index parts) {
    for (int i = rank++; i > axis; --i) extents[i] = extents[i - 1];
    extents[axis] = parts;
    extents[axis + 1] /= parts;
    for (int i = 0; i < count; ++i) {
      Index* strides = operands[i].strides;
      for (int j = rank - 1; j > axis; --j) strides[j] = strides[j - 1];
      strides[axis] *= parts > 1 ? extents[axis + 1] : 0;
    }
  }

  /// Leaves only the positions `[begin, end)` of an axis.
  void narrow(int axis, Index begin, Index end) {
    extents[axis] = end - begin;
    for (int i = 0; i < count; ++i) operands[i].address += begin * operands[i].strides[axis];
  }

  /// Runs `body` with `axes` taken away. If that takes elements away, the tees wait for the whole shape.
  void without(AxisSet axes, const auto& body) {
    if (size(axes) == 1) return body();
    const PerAxis whole = extents;
    const int waiting = std::exchange(tee_count, 0);
    for (const int axis : Members{axes}) extents[axis] = 1;
    body();
    extents = whole;
    tee_count = waiting;
  }

  /// Keeps a tee's program for as long as the call, and queues its pass, which computes the operand `target`
  /// from those that start at `first_source`.
  template <class Program>
  void queue_tee(const Program& program, int first_source, int target) {
    operands[target].first_source = first_source;
    static_assert(std::is_trivially_destructible_v<Program> && sizeof(Program) <= sizeof(TeeProgram),
                  "lanewise: this expression is too large for tee()");
    require(tee_count < max_tees, operation, "more than ", max_tees, " tees take part in one call");
    tees[tee_count].pass = (new (tee_programs_[tee_count].bytes) Program(program))->pass();
    ++tee_count;
  }

  OperandSet tee_operands() const {
    OperandSet result = 0;
    for (int i = 0; i < tee_count; ++i) result |= tees[i].pass.operands;
    return result;
  }

  static constexpr int max_tees = 8;
  union QueuedPass {  // Left unset until it is used.
    QueuedPass() {}
    Pass pass;
  };

  const char* operation;
  const Dims& shape;  // As the user knows it, for messages.
  const Executor& on;
  int rank;
  PerAxis extents;
  int count = 0;
  OperandSet written = 0;
  int tee_count = 0;      // The next traversal runs these passes ahead of its own, tile by tile.
  bool isolated = false;  // No output can change an input.
  Table<Operand, max_operands> operands;
  Table<QueuedPass, max_tees> tees;

 private:
  struct TeeProgram {
    alignas(std::max_align_t) std::byte bytes[1024];
  };
  Table<TeeProgram, max_tees> tee_programs_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
