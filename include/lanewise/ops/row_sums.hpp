#pragma once

// The kernel of the embedding gradients.

#include <lanewise/accum/totals.hpp>
#include <lanewise/ops/row_access.hpp>
#include <lanewise/ops/sorted_rows.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Sums the gradients of each row with compensation, and adds that to a table or overwrites it.
///
/// So that threads can also share a batch that one token fills, a row's entries are cut into pieces of a
/// fixed length, and the sums of several pieces are merged in order afterwards.
template <class Source, class T>
class RowSums {
  using A = RealType<Source, Store<T>>;
  using Sum = typename AddingExactly<A>::Lanes;

 public:
  RowSums(const Entries& entries, const SourceRows<Source>& source, const View<T>& table, bool accumulates)
      : entries_(entries),
        source_(source),
        table_(plane_of(table)),
        accumulates_(accumulates),
        batches_(divide_up(source.width, lanes<A>)),
        pieces_(entries.count > piece ? (entries.count / piece + 1) * 2 * batches_ : 0) {}

  void run(const Executor& on) const {
    share_entries(on, entries_, source_.width, [this](Index begin, Index end) {
      for (; begin < end; begin += stretch)
        sum_pieces(next_cut(begin), next_cut(lesser(begin + stretch, end)));
    });
    // A row of several pieces covers two neighbouring multiples of half a piece.
    constexpr Index half = piece / 2;
    for (Index i = half; i < entries_.count; i += half) {
      if (entries_.rows[i] != entries_.rows[i - half]) continue;
      const Index start = entries_.start_of_row(i), end = entries_.end_of_row(i);
      if (end - start > piece) merge_pieces(start, end);
      i += (end - 1 - i) / half * half;
    }
  }

 private:
  static constexpr Index piece = 512;
  static constexpr Index stretch = 32768;   // Entries at a time, so that scratch has one size.
  static constexpr Index rows_at_once = 8;  // Read side by side, with their sums in registers.

  /// `N` neighbouring batches of a row.
  template <std::size_t N, class Count>
  struct Block {
    static constexpr Index span = N * lanes<A>;

    Index left;
    Count count;

    /// Calls `body(k, column)` for each batch.
    LANEWISE_INLINE void for_each(const auto& body) const {
      unroll<N>([&](std::size_t k) LANEWISE_LAMBDA { body(k, left + static_cast<Index>(k) * lanes<A>); });
    }
  };

  LANEWISE_INLINE static void for_each_block(Index width, const auto& body) {
    Index left = 0;
    for (; left <= width - 2 * lanes<A>; left += 2 * lanes<A>) body(Block<2, Whole>{left, {}});
    for (; left < width; left += lanes<A>) body(Block<1, int>{left, lanes_for<A>(width - left)});
  }

  /// The entries of one row within a thread's range.
  struct Run {
    Index start;
    Index end;
    T* values;        // The table's row, or null if the run goes to pieces.
    Index later_row;  // To prefetch.
  };

  /// What the loops need, copied so that it can stay in registers.
  struct Loops {
    decltype(std::declval<SourceRows<Source>>().template reader<A>()) read;
    decltype(std::declval<SourceRows<Source>>().prefetcher()) prefetch_source;
    const Index* positions;
    Index count;
    Plane table;
    Index width;
    Index ahead;  // 0 for no prefetching.
    bool accumulates;

    LANEWISE_INLINE Batch<A> present(const Run& run, Index column, auto used) const {
      return accumulates && run.values != nullptr ? load<A>(run.values + column, used) : Batch<A>(0);
    }
  };

  /// The first entry from `i` on that starts a piece, or the end of all.
  Index next_cut(Index i) const {
    if (entries_.starts_row(i)) return i;
    const Index start = entries_.start_of_row(i);
    return lesser(start + divide_up(i - start, piece) * piece, entries_.end_of_row(i));
  }

  /// At most two pieces of long rows start among any `piece` entries: the last of one row, and the first of
  /// the next.
  Sum* piece_at(Index i) const {
    return pieces_.data() + (i / piece * 2 + entries_.starts_row(i)) * batches_;
  }

  LANEWISE_KERNEL void sum_pieces(Index begin, Index end) const {
    if (begin == end) return;
    const Entries entries = entries_;
    const Index width = source_.width;
    // A small batch is likely to be in cache, and a large one in main memory, which needs a longer lead.
    const Index cost = row_cost(entries.count, width);
    const Index ahead = cost < 1 << 17 ? 0 : rows_ahead(width * Index{sizeof(T)} / (cost < 1 << 22 ? 1 : 3));
    const Loops loops{source_.template reader<A>(),
                      source_.prefetcher(),
                      entries.positions,
                      entries.count,
                      table_,
                      width,
                      ahead,
                      accumulates_};
    const TableRows<T> table(table_, width);
    const Scratch<Sum> sums(batches_);
    const Scratch<Index> starts(lesser(entries.count, stretch + piece) + 1);
    const Index runs = entries.find_runs(begin, end, starts.data());
    const Index first_whole = entries.starts_row(begin) ? 0 : 1,
                last_whole = runs - (entries.starts_row(end) ? 1 : 2);
    for (Index i = 0; i < runs; ++i) {
      const Index row = entries.rows[starts[i]], length = starts[i + 1] - starts[i];
      const bool is_whole = i >= first_whole && i <= last_whole && length <= piece;
      const Run run{starts[i], starts[i + 1], is_whole ? table.open(row) : nullptr,
                    entries.rows[starts[lesser(i + ahead, runs - 1)]]};
      is_whole&& length == 1 ? add_one(loops, run) : add_several(loops, run, sums.data());
      if (is_whole) table.close(row);
    }
  }

  /// One addition needs no compensation.
  LANEWISE_INLINE static void add_one(const Loops& loops, const Run& run) {
    const Index position = loops.positions[run.start];
    const Index later = loops.positions[lesser(run.start + loops.ahead, loops.count - 1)];
    for_each_block(loops.width, [&](auto block) LANEWISE_LAMBDA {
      if (loops.ahead > 0) {
        loops.prefetch_source(later, block.left, block.span);
        prefetch_columns(loops.table, run.later_row, block.left, block.span);
      }
      block.for_each([&](std::size_t, Index column) LANEWISE_LAMBDA {
        const auto term = opaque(loops.read(position, column, block.count));
        store(run.values + column, loops.present(run, column, block.count) + term, block.count);
      });
    });
  }

  LANEWISE_INLINE void add_several(const Loops& loops, const Run& run, Sum* sums) const {
    for (Index first = run.start; first < run.end; first += rows_at_once) {
      const Index last = lesser(first + rows_at_once, run.end);
      const Index* later = loops.positions + lesser(greater(loops.ahead, last - first), loops.count - last);
      const bool opens = (first - run.start) % piece == 0, closes = run.values != nullptr && last == run.end;
      if (opens && run.values == nullptr) sums = piece_at(first);
      for_each_block(loops.width, [&]<std::size_t N, class Count>(Block<N, Count> block) LANEWISE_LAMBDA {
        Sum* const kept = sums + block.left / lanes<A>;
        Batch<A> value[N], lost[N];
        block.for_each([&](std::size_t k, Index column) LANEWISE_LAMBDA {
          value[k] = opens ? loops.present(run, column, block.count) : kept[k][0];
          lost[k] = opens ? Batch<A>(0) : kept[k][1];
        });
        for (Index i = first; i < last; ++i) {
          if (loops.ahead > 0) loops.prefetch_source(later[i], block.left, block.span);
          block.for_each([&, position = loops.positions[i]](std::size_t k, Index column) LANEWISE_LAMBDA {
            auto next = compensated_add(value[k], lost[k], opaque(loops.read(position, column, block.count)));
            value[k] = next.value, lost[k] = next.error;
          });
        }
        if (closes && loops.ahead > 0) prefetch_columns(loops.table, run.later_row, block.left, block.span);
        block.for_each([&](std::size_t k, Index column) LANEWISE_LAMBDA {
          if (closes) return store_total(run, opaque(value[k] + lost[k]), column, block.count);
          kept[k][0] = value[k], kept[k][1] = lost[k];
        });
      });
    }
  }

  LANEWISE_KERNEL void merge_pieces(Index start, Index end) const {
    const TableRows<T> table(table_, source_.width);
    const Run run{start, end, table.open(entries_.rows[start]), 0};
    for (Index k = 0, column = 0; k < batches_; ++k, column += lanes<A>) {
      const int count = lanes_for<A>(source_.width - column);
      Sum sum{accumulates_ ? load<A>(run.values + column, count) : Batch<A>(0), Batch<A>(0)};
      for (Index i = start; i < end; i += piece) sum = AddingExactly<A>::merge(sum, piece_at(i)[k]);
      store_total(run, opaque(sum[0] + sum[1]), column, count);
    }
    table.close(entries_.rows[start]);
  }

  LANEWISE_INLINE void store_total(const Run& run, Batch<A> total, Index column, auto count) const {
    if (!all(isfinite(total))) [[unlikely]] {
      // A NaN in the table stays one, whatever the terms are.
      const auto present = accumulates_ ? load<A>(run.values + column, count) : Batch<A>(0);
      if (!all(isfinite(total) | isnan(present)))
        total = with_headroom(total, present, run.start, run.end, column, lane_count<A>(count));
    }
    store(run.values + column, total, count);
  }

  /// Sums again for the lanes of `total` that are not finite, at a scale where no partial sum can overflow.
  LANEWISE_COLD Batch<A> with_headroom(Batch<A> total, Batch<A> present, Index start, Index end, Index column,
                                       int count) const {
    constexpr A scale = headroom<A>;
    const auto read = source_.template reader<A>();
    Sum sum{opaque(present * scale), Batch<A>(0)};
    for (Index i = start; i < end; ++i) {
      const auto term = opaque(read(entries_.positions[i], column, count));
      sum = AddingExactly<A>::merge(sum, {opaque(term * scale), Batch<A>(0)});
    }
    const auto scaled = select(isfinite(sum[0]), opaque(sum[0] + sum[1]), sum[0]);
    return select(isfinite(total), total, scaled * (1 / scale));
  }

  Entries entries_;
  SourceRows<Source> source_;
  Plane table_;
  bool accumulates_;
  Index batches_;
  Scratch<Sum> pieces_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
