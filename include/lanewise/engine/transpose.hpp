#pragma once

// Copies from contiguous columns to contiguous rows, by way of registers. A line is a column of the source or
// a row of the target.

#include <lanewise/engine/address.hpp>

// Unlike `unroll`, this repeats a body only late in compilation, which takes a fraction of the time.
#ifdef __GNUC__
#define LANEWISE_UNROLLED _Pragma("GCC unroll 16")
#else
#define LANEWISE_UNROLLED
#endif

namespace lanewise::inline LANEWISE_ISA::detail {

/// Transposes `N` batches, as a square of cells that are each an `N`-th of a batch.
template <std::size_t N, std::size_t Distance = 1>
LANEWISE_INLINE void transpose_cells(Batch<float> (&x)[N]) {
  constexpr std::size_t cell = Batch<float>::size / N;
  LANEWISE_UNROLLED
  for (std::size_t pair = 0; pair < N / 2; ++pair) {
    const std::size_t i = pair + pair / Distance * Distance;
    const Batch<float> even = deal<cell, cell * Distance, 0>(x[i], x[i + Distance]);
    x[i + Distance] = deal<cell, cell * Distance, 1>(x[i], x[i + Distance]);
    x[i] = even;
  }
  if constexpr (2 * Distance < N) transpose_cells<N, 2 * Distance>(x);
}

/// The batches that one step of a transposition reads or writes: `count` of them, `pitch` bytes apart.
struct Stack {
  Address address;
  Index pitch;
  int count;
  Index ahead;  // How many bytes further on to prefetch.
};

/// Spare batches repeat the last.
template <class T, std::size_t N>
LANEWISE_INLINE void load_stack(Batch<float> (&x)[N], Stack source, auto used) {
  LANEWISE_UNROLLED
  for (int i = 0; i < int{N}; ++i) {
    x[i] = xsimd::bitwise_cast<float>(load<CarrierLane<T>>(reinterpret_cast<const T*>(source.address), used));
    prefetch(source.address + source.ahead);
    source.address = opaque(source.address + (i + 1 < source.count ? source.pitch : 0));
  }
}

template <class T, std::size_t N>
LANEWISE_INLINE void store_stack(Stack target, const Batch<float> (&x)[N], auto used) {
  if (target.ahead != 0) {
    for (int i = 0; i < target.count; ++i) prefetch(target.address + i * target.pitch + target.ahead);
  }
  LANEWISE_UNROLLED
  for (int i = 0; i < int{N}; ++i) {
    store_carried(reinterpret_cast<T*>(target.address), xsimd::bitwise_cast<CarrierLane<T>>(x[i]), used);
    if (i + 1 == target.count) break;
    target.address = opaque(target.address + target.pitch);
  }
}

/// The most lines that the caches can follow side by side.
inline constexpr Index few_lines = 64;

/// How many bytes ahead to fetch `count` lines that are `pitch` bytes apart: a few along their length, and
/// otherwise those of a later square.
template <class A>
LANEWISE_INLINE Index fetch_distance(Index pitch, Index count) {
  if (count <= few_lines) return 256;
  return pitch * (magnitude(pitch) <= 256 ? 4 * lanes<A> : lanes<A>);
}

/// A narrow target is fetched too, unless it is small enough to be a buffer in the first-level cache.
LANEWISE_INLINE bool fetches_target(Index rows, Index columns) {
  return lesser(rows, columns) <= few_lines && rows * columns > 8192;
}

/// Narrower units have no quick shuffle by a register and no quick partial batches, so they take only whole
/// squares.
template <class A>
inline constexpr bool is_wide_unit = lanes<A> >= 8;

/// Whether squares would be full enough to beat a copy of single elements.
template <class A>
LANEWISE_INLINE bool fills_squares(Index rows, Index columns) {
  return lanes_for<A>(rows) * lanes_for<A>(columns) > (is_wide_unit<A> ? 3 : lanes<A> - 1) * lanes<A>;
}

/// Needs a matrix that `fills_squares`. The last square on each side overlaps the one before.
template <class T>
LANEWISE_KERNEL LANEWISE_NOINLINE void transpose_squares(Plane target, Plane source, Index rows,
                                                         Index columns) {
  using A = CarrierLane<T>;
  constexpr Index size = sizeof(T);
  const int height = is_wide_unit<A> ? lanes_for<A>(rows) : lanes<A>;
  const int width = is_wide_unit<A> ? lanes_for<A>(columns) : lanes<A>;
  Stack from{0, source.column_stride, width, fetch_distance<A>(source.column_stride, columns)};
  Stack to{0, target.row_stride, height,
           fetches_target(rows, columns) ? fetch_distance<A>(target.row_stride, rows) : 0};
  // Whole batches are quicker, and may run on into later lines where there is no gap.
  const Index last_to_load_whole = source.column_stride == rows * size ? columns - 2 * lanes<A> : -1;
  const Index last_to_store_whole = target.row_stride == columns * size ? rows - 2 * lanes<A> : -1;
  for (Index left = 0; left < columns; left += lanes<A>) {
    const Index column = lesser(left, columns - width);
    const int loaded = column <= last_to_load_whole ? lanes<A> : height;
    for (Index top = 0; top < rows; top += lanes<A>) {
      const Index row = lesser(top, rows - height);
      from.address = source.address_of(0, column) + row * size;
      to.address = target.address_of(row, 0) + column * size;
      Batch<float> square[Batch<A>::size];
      load_stack<T>(square, from, loaded);
      transpose_cells(square);
      store_stack<T>(to, square, row <= last_to_store_whole ? lanes<A> : width);
    }
  }
}

/// The order of lanes that turns a cell from each of `narrow` lines into rows of a dense matrix, or back.
template <class A>
LANEWISE_NOINLINE auto weaving_order(int narrow, int cell, bool to_dense) {
  using Lane = std::make_unsigned_t<A>;
  Lane order[Batch<A>::size] = {};
  for (int line = 0; line < narrow; ++line) {
    for (int i = 0; i < cell; ++i) {
      const int in_cells = line * cell + i, in_rows = i * narrow + line;
      order[to_dense ? in_rows : in_cells] = static_cast<Lane>(to_dense ? in_cells : in_rows);
    }
  }
  return load_bits<Lane>(order, Whole{});
}

/// Transposes between `narrow <= N` long lines and a dense matrix of that width, in either direction. Each
/// batch holds several of its rows, so this takes fewer shuffles than a square. Returns how many of the
/// `length` positions it has done.
template <class T, std::size_t N>
LANEWISE_KERNEL LANEWISE_NOINLINE Index weave(Plane target, Plane source, int narrow, Index length,
                                              bool to_dense) {
  if constexpr (N > 2) {
    if (narrow <= int{N / 2}) return weave<T, N / 2>(target, source, narrow, length, to_dense);
  }
  using A = CarrierLane<T>;
  constexpr int cell = lanes<A> / int{N};
  const auto order = weaving_order<A>(narrow, cell, to_dense);
  const auto reorder = [&](Batch<float>(&x)[N]) LANEWISE_LAMBDA {
    LANEWISE_UNROLLED
    for (Batch<float>& batch : x)
      batch = xsimd::bitwise_cast<float>(xsimd::swizzle(xsimd::bitwise_cast<A>(batch), order));
  };
  const auto stack_of = [narrow](Plane side, bool is_dense, Index ahead) {
    return is_dense ? Stack{side.address, cell * side.column_stride, N, ahead}
                    : Stack{side.address, side.row_stride, narrow, ahead};
  };
  // From here on, the lines are rows.
  if (to_dense) target = target.transposed(), source = source.transposed();
  const Index source_step = lanes<A> * source.column_stride, target_step = lanes<A> * target.column_stride;
  Stack from = stack_of(source, !to_dense, 8 * source_step);
  Stack to = stack_of(target, to_dense, fetches_target(narrow, length) ? 8 * target_step : 0);
  // The spare lanes of a batch reach into what follows in the dense matrix.
  const Index steps = (length - (narrow == int{N} ? 0 : cell)) / lanes<A>;
  for (Index step = 0; step < steps; ++step, from.address += source_step, to.address += target_step) {
    Batch<float> x[N];
    load_stack<T>(x, from, Whole{});
    if (!to_dense) reorder(x);
    transpose_cells(x);
    if (to_dense) reorder(x);
    store_stack<T>(to, x, Whole{});
  }
  return steps * lanes<A>;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail

#undef LANEWISE_UNROLLED
