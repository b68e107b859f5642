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

  LANEWISE_INLINE Address operator[](Index i) const {
    return first + (numbers != nullptr ? numbers[i] : i) * pitch;
  }
};

LANEWISE_INLINE void copy_bytes(Address target, Address source, Index bytes) {
  std::memcpy(reinterpret_cast<void*>(target), reinterpret_cast<const void*>(source),
              static_cast<std::size_t>(bytes));
}

/// Calls `copy(to, from, later_to, later_from)` for each row, with the addresses of one to prefetch.
LANEWISE_INLINE void for_each_row(RowList target, RowList source, Index count, Index bytes,
                                  const auto& copy) {
  const Index ahead = rows_ahead(bytes);
  for (Index i = 0; i < count; ++i) {
    const Index later = lesser(i + ahead, count - 1);
    copy(target[i], source[i], target[later], source[later]);
  }
}

/// Copies rows of at most `2 * Piece` bytes as two pieces, which may overlap. A masked batch would wait for
/// cache lines beyond the row.
template <Index Piece>
LANEWISE_INLINE void copy_short_rows(RowList target, RowList source, Index count, Index bytes) {
  if constexpr (Piece > 1) {
    if (bytes < Piece) return copy_short_rows<Piece / 2>(target, source, count, bytes);
  }
  for_each_row(target, source, count, bytes,
               [=](Address to, Address from, Address later_to, Address later_from) LANEWISE_LAMBDA {
                 prefetch(later_from), prefetch(later_from + bytes - 1), prefetch(later_to),
                     prefetch(later_to + bytes - 1);
                 copy_bytes(to, from, Piece);
                 copy_bytes(to + bytes - Piece, from + bytes - Piece, Piece);
               });
}

/// Copies `count` rows of `bytes > 0` each, in order. If `streaming`, long rows may go past the caches.
LANEWISE_NOINLINE inline void copy_rows(RowList target, RowList source, Index count, Index bytes,
                                        bool streaming = false) {
  if (bytes < batch_bytes) return copy_short_rows<batch_bytes / 2>(target, source, count, bytes);
  const auto read = [](Address from) LANEWISE_LAMBDA {
    return load_bits<float>(reinterpret_cast<const void*>(from), Whole{});
  };

  // A cache line that two rows share cannot be streamed.
  if (streaming && (bytes >= 512 || (target.first | target.pitch | bytes) % 64 == 0)) {
    for_each_row(target, source, count, bytes,
                 [=](Address to, Address from, Address, Address later_from) LANEWISE_LAMBDA {
                   const Index head = -to & 63, tail = bytes - ((to + bytes) & 63);
                   prefetch(later_from), prefetch(later_from + bytes - 1);
                   if (head > 0) copy_bytes(to, from, head);
                   for (Index at = head; at < tail; at += batch_bytes) {
                     prefetch(later_from + at + batch_bytes - 1);
                     stream_bits(reinterpret_cast<void*>(to + at), read(from + at));
                   }
                   if (tail < bytes) copy_bytes(to + tail, from + tail, bytes - tail);
                 });
    return finish_streaming();
  }

  for_each_row(target, source, count, bytes,
               [=](Address to, Address from, Address later_to, Address later_from) LANEWISE_LAMBDA {
                 const auto copy = [&](Index at) LANEWISE_LAMBDA {
                   prefetch(later_from + at), prefetch(later_to + at);
                   store_bits(reinterpret_cast<void*>(to + at), read(from + at), Whole{});
                 };
                 for (Index at = 0; at < bytes - batch_bytes; at += batch_bytes) copy(at);
                 copy(bytes - batch_bytes);
                 prefetch(later_from + bytes - 1), prefetch(later_to + bytes - 1);
               });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
