#pragma once

// Copies between scattered rows, whatever their element type.

#include <lanewise/engine/plane.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// How many scattered rows of a size to ask for ahead of their use, to cover the latency of memory.
inline Index rows_ahead(Index row_bytes) { return greater(8192 / greater(row_bytes, 128), 2); }

/// The rows of a matrix that `numbers` lists or, if that is null, all in turn.
struct RowList {
  Address first;
  Index pitch;
  const Index* numbers = nullptr;

  LANEWISE_INLINE Address listed(Index i) const { return first + numbers[i] * pitch; }
  LANEWISE_INLINE Address operator[](Index i) const {
    return numbers != nullptr ? listed(i) : first + i * pitch;
  }
};

/// Calls `copy(to, from, fetch)` for each row. `fetch(offset)` asks for a byte of a later one, but leaves a
/// target that is written in order to the processor.
LANEWISE_INLINE void for_each_row(RowList target, RowList source, Index count, Index bytes,
                                  const auto& copy) {
  const auto walk = [&, ahead = rows_ahead(bytes)](const Index* targets) LANEWISE_LAMBDA {
    const RowList to{target.first, target.pitch, targets};
    for (Index i = 0; i < count; ++i) {
      const Index later = lesser(i + ahead, count - 1);
      const auto fetch = [=, later_to = to[later], later_from = source.listed(later)](Index offset)
                             LANEWISE_LAMBDA {
                               prefetch(later_from + offset);
                               if (targets != nullptr) prefetch(later_to + offset);
                             };
      copy(to[i], source.listed(i), fetch);
      fetch(bytes - 1);
    }
  };
  target.numbers == nullptr ? walk(nullptr) : walk(target.numbers);
}

/// Copies rows of at most `2 * Piece` bytes as two pieces, which may overlap. A masked batch would wait for
/// cache lines beyond the row.
template <Index Piece>
LANEWISE_NOINLINE void copy_short_rows(RowList target, RowList source, Index count, Index bytes) {
  if constexpr (Piece > 1) {
    if (bytes < Piece) return copy_short_rows<Piece / 2>(target, source, count, bytes);
  }
  for_each_row(target, source, count, bytes, [=](Address to, Address from, auto fetch) LANEWISE_LAMBDA {
    fetch(0);
    copy_bytes(to, from, Piece);
    copy_bytes(to + bytes - Piece, from + bytes - Piece, Piece);
  });
}

LANEWISE_INLINE Batch<float> batch_at(Address source) {
  return load_bits<float>(reinterpret_cast<const void*>(source), Whole{});
}

/// Copies rows of a batch or more. The last batch of each may overlap the one before.
LANEWISE_NOINLINE inline void copy_long_rows(RowList target, RowList source, Index count, Index bytes) {
  for_each_row(target, source, count, bytes, [=](Address to, Address from, auto fetch) LANEWISE_LAMBDA {
    const auto copy = [&](Index at) LANEWISE_LAMBDA {
      fetch(at);
      store_bits(reinterpret_cast<void*>(to + at), batch_at(from + at), Whole{});
    };
    for (Index at = 0; at < bytes - batch_bytes; at += batch_bytes) copy(at);
    copy(bytes - batch_bytes);
  });
}

/// Writes the whole cache lines of each row past the caches. No row may be shorter than a line.
LANEWISE_NOINLINE inline void stream_rows(RowList target, RowList source, Index count, Index bytes) {
  for_each_row({target.first, target.pitch}, source, count, bytes,
               [=](Address to, Address from, auto fetch) LANEWISE_LAMBDA {
                 const Index head = -to & 63, tail = bytes - ((to + bytes) & 63);
                 fetch(0);
                 if (head > 0) copy_bytes(to, from, head);
                 for (Index at = head; at < tail; at += batch_bytes) {
                   fetch(at + batch_bytes - 1);
                   stream_bits(reinterpret_cast<void*>(to + at), batch_at(from + at));
                 }
                 if (tail < bytes) copy_bytes(to + tail, from + tail, bytes - tail);
               });
  finish_streaming();
}

/// Copies `count` listed rows of `bytes > 0` each, in order. If `streaming`, a target that is not listed may
/// be written past the caches.
inline void copy_rows(RowList target, RowList source, Index count, Index bytes, bool streaming = false) {
  if (bytes < batch_bytes) return copy_short_rows<batch_bytes / 2>(target, source, count, bytes);
  if (target.numbers != nullptr) return copy_long_rows(target, source, count, bytes);
  if (streaming && (bytes >= 512 || (target.first | target.pitch | bytes) % 64 == 0))
    return stream_rows(target, source, count, bytes);
  if (bytes < 2048 || count * bytes > 4 << 20) return copy_long_rows(target, source, count, bytes);
  // Within the caches, the C library's copy is the quickest for very long rows.
  for (Index i = 0; i < count; ++i) copy_bytes(target[i], source[i], bytes);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
