#pragma once

#include <lanewise/engine/bits.hpp>
#include <lanewise/engine/executor.hpp>
#include <lanewise/engine/scratch.hpp>
#include <lanewise/engine/sort_digits.hpp>
#include <lanewise/engine/sort_ranks.hpp>

#include <cstring>
#include <utility>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A stable radix sort. A range beyond the cache is split by its leading digit, on several threads. One
/// within it is sorted from the last digit to the first, but by no more digits than it takes to tell nearly
/// all keys apart; the few runs that remain are then sorted in turn. Each range is surveyed first, so the
/// bits that do not vary in it cost nothing. Short ranges are ranked, or sorted by insertion.
template <class Key, class Payload>
class RadixSorter {
 public:
  using Pairs = detail::Pairs<Key, Payload>;

  static constexpr Index insertion_limit = lanes<typename KeyOrder<Key>::Score> >= 4 ? 8 : 24;

  RadixSorter(KeyOrder<Key> order, const Executor& on) : order_(order), on_(on) {}

  /// Sorts `count` pairs from `data` into `target`, which is either `data` or `spare`.
  void sort(Pairs data, Pairs spare, Pairs target, Index count) const {
    if (count <= insertion_limit) return insert(data, target, count);
    if (count <= ranking_limit<Score>) return rank(data, spare, target, count);
    const int workers = workers_for(on_, count, grain);
    const Survey found = survey(data.keys, count, workers);
    if (found.sorted) return move(data, target, count, workers);
    const int low = lowest_bit(found.varying);
    const int high = highest_bit(found.greatest - found.least) + 1;
    if (workers > 1 || count > cached_count) {
      const int bits = split_bits(high - low);
      split(data, spare, target, count, {order_, found.least, high - bits, bits}, workers);
    } else {
      sort_in_cache(data, spare, target, count, found.least, low, high);
    }
  }

  void insert(Pairs data, Pairs target, Index count) const {
    const KeyOrder<Key> order = order_;
    for (Index i = 0; i < count; ++i) {
      const Key key = data.keys[i];
      const Payload payload = data.payload[i];
      Index place = i;
      for (; place > 0 && order(key) < order(target.keys[place - 1]); --place) {
        target.keys[place] = target.keys[place - 1];
        target.payload[place] = target.payload[place - 1];
      }
      target.keys[place] = key;
      target.payload[place] = payload;
    }
  }

 private:
  using Code = typename KeyOrder<Key>::Code;
  using Score = typename KeyOrder<Key>::Score;
  using Digit = detail::Digit<Key>;

  static constexpr Index grain = 8192;
  // Counters within the cache have 16 bits.
  static constexpr Index cached_count = lesser((384 << 10) / (sizeof(Key) + sizeof(Payload)), 65535);
  // In bits. A split writes to two places in memory for each value of its digit, so it takes fewer.
  static constexpr int widest_digit = 12;
  static constexpr int widest_split = 10;
  static constexpr int usual_split = Real<Key> ? 9 : 8;  // The leading bits of reals vary little.

  /// A split takes more bits than usual if that finishes the sort, or leaves only one digit.
  static int split_bits(int bits) {
    if (bits <= widest_split) return bits;
    const int excess = bits - widest_digit;
    return excess > usual_split && excess <= widest_split ? excess : usual_split;
  }

  struct Survey {
    Code least;
    Code greatest;
    Code varying;  // The bits in which some codes differ.
    bool sorted;
  };

  /// Calls `body(part, begin, end)` for `parts` even ranges of `[0, count)`, side by side.
  void for_each_part(Index count, int parts, FunctionRef<void(Index, Index, Index)> body) const {
    if (parts == 1) return body(0, 0, count);
    parallel_for(on_, parts, parts, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i)
        body(i, part_begin(count, parts, i), part_begin(count, parts, i + 1));
    });
  }

  void rank(Pairs data, Pairs spare, Pairs target, Index count) const {
    Score scores[ranking_limit<Score>], ranks[ranking_limit<Score>];
    for (Index i = 0; i < count; i += lanes<Score>)
      store_bits(scores + i, ~order_.scores(data.keys + i, lanes_for<Score>(count - i)), Whole{});
    rank_scores(scores, count, ranks);
    const Pairs to = data.keys == target.keys ? spare : target;
    for (Index i = 0; i < count; ++i) {
      to.keys[ranks[i]] = data.keys[i];
      to.payload[ranks[i]] = data.payload[i];
    }
    move(to, target, count, 1);
  }

  Survey survey(const Key* keys, Index count, int workers) const {
    const Scratch<Survey> parts(workers);
    for_each_part(count, workers, [&](Index part, Index begin, Index end) {
      parts[part] = survey_range(keys, greater(begin, 1), end);
    });
    for (int part = 1; part < workers; ++part) parts[0] = merge(parts[0], parts[part]);
    return parts[0];
  }

  /// Of the keys from `begin - 1` to `end`, which are more than a batch.
  Survey survey_range(const Key* keys, Index begin, Index end) const {
    const KeyOrder<Key> order = order_;
    Batch<Score> least = order.scores(keys + begin - 1, Whole{}), greatest = least, varying(0);
    Mask<Score> falls(false);
    for (Index i = begin; i < end; i += lanes<Score>) {
      const Key* batch = keys + lesser(i, end - lanes<Score>);  // The last one overlaps the one before.
      const Batch<Score> previous = order.scores(batch - 1, Whole{}), current = order.scores(batch, Whole{});
      least = min(least, current);
      greatest = max(greatest, current);
      varying |= current ^ previous;
      falls = falls | (current < previous);
    }
    Survey found{order.code_of(reduce_min(least)), order.code_of(reduce_max(greatest)), 0, none(falls)};
    for (const Code bits : detail::bit_cast<std::array<Code, Batch<Score>::size>>(varying))
      found.varying |= bits;
    return found;
  }

  static Survey merge(const Survey& a, const Survey& b) {
    return {b.least < a.least ? b.least : a.least, b.greatest > a.greatest ? b.greatest : a.greatest,
            a.varying | b.varying, a.sorted && b.sorted};
  }

  void move(Pairs from, Pairs to, Index count, int workers) const {
    if (from.keys == to.keys) return;
    parallel_for(on_, count, workers, [&](Index begin, Index end) {
      const auto length = static_cast<std::size_t>(end - begin);
      std::memcpy(static_cast<void*>(to.keys + begin), from.keys + begin, length * sizeof(Key));
      std::memcpy(static_cast<void*>(to.payload + begin), from.payload + begin, length * sizeof(Payload));
    });
  }

  void sort_in_cache(Pairs data, Pairs spare, Pairs target, Index count, Code base, int low, int high) const {
    // Many more counters than keys would cost more than the keys do.
    const auto widest = lesser(floor_log2(count) + 3, widest_digit);
    const bool is_partial = high - low > 3 * widest;
    if (is_partial) low = high - 2 * static_cast<int>(widest);
    const Index passes = divide_up(high - low, widest);
    const auto bits = static_cast<int>(greater(divide_up(high - low, passes), 2));  // A word of counters.
    const Scratch<std::uint16_t> places(Index{1} << bits);

    // The passes go to and fro so that the last ends at `target`, if need be by way of a third buffer.
    const Pairs other = data.keys == target.keys ? spare : data;
    const bool detours = passes % 2 == 0 && data.keys != target.keys;
    const Scratch<Key> third_keys(detours ? count : 0);
    const Scratch<Payload> third_payload(detours ? count : 0);
    const Pairs between = detours ? Pairs{third_keys.data(), third_payload.data()} : other;
    for (int pass = 0; pass < passes; ++pass) {
      const Digit digit{order_, base, low + pass * bits, bits};
      const Pairs to = data.keys == between.keys ? target : between;
      tally(data.keys, count, digit, places.data(), to);
      counts_to_places(places.data(), digit.values());
      scatter<false>(data, to, count, digit, places.data());
      data = to;
    }
    move(data, target, count, 1);
    if (is_partial) sort_runs(target, other, count, {order_, base, low, 0});
  }

  /// Sorts each run of keys that agree from `digit` up.
  void sort_runs(Pairs data, Pairs spare, Index count, Digit digit) const {
    for (Index begin = 0, end = 0; begin < count; begin = end) {
      const Code prefix = digit.prefix(data.keys[end++]);
      while (end < count && digit.prefix(data.keys[end]) == prefix) ++end;
      if (end - begin > 1) sort(data + begin, spare + begin, data + begin, end - begin);
    }
  }

  void split(Pairs data, Pairs spare, Pairs target, Index count, Digit digit, int workers) const {
    // Each part has its own counters, in cache lines of their own.
    const Index buckets = digit.values();
    const Index pitch = greater(buckets, 16);
    const Scratch<Index> places(workers * pitch);
    for_each_part(count, workers, [&](Index part, Index begin, Index end) {
      tally(data.keys + begin, end - begin, digit, &places[part * pitch], data + begin);
    });
    const Scratch<Index> starts(buckets + 1);
    Index place = starts[0] = 0;
    for (Index bucket = 0; bucket < buckets; ++bucket) {
      for (int part = 0; part < workers; ++part) place += std::exchange(places[part * pitch + bucket], place);
      starts[bucket + 1] = place;
    }
    for_each_part(count, workers, [&](Index part, Index begin, Index end) {
      scatter<true>(data + begin, spare, end - begin, digit, &places[part * pitch]);
    });

    // A bucket that would hold up its thread gets all threads; the others are shared out by size.
    const auto size = [&](Index bucket) { return starts[bucket + 1] - starts[bucket]; };
    const auto is_large = [&](Index bucket) {
      return size(bucket) > greater(count / workers / 2, 2 * grain);
    };
    const auto sort_bucket = [&](Index bucket) {
      sort(spare + starts[bucket], data + starts[bucket], target + starts[bucket], size(bucket));
    };
    Index shared = count;
    for (Index bucket = 0; bucket < buckets; ++bucket) {
      if (!is_large(bucket)) continue;
      sort_bucket(bucket);
      shared -= size(bucket);
    }
    parallel_for(on_, shared, workers, [&](Index begin, Index end) {
      for (Index bucket = 0, before = 0; before < end; ++bucket) {
        if (is_large(bucket)) continue;
        if (before >= begin) sort_bucket(bucket);
        before += size(bucket);
      }
    });
  }

  KeyOrder<Key> order_;
  const Executor& on_;
};

/// Sorts `count` adjacent keys in place and stably, and moves a trivially copyable payload with each.
template <Element Key, class Payload>
void radix_sort(Key* keys, Payload* payload, Index count, const Executor& on, bool descending = false) {
  const RadixSorter<Key, Payload> sorter(KeyOrder<Key>(descending), on);
  if (count <= sorter.insertion_limit) return sorter.insert({keys, payload}, {keys, payload}, count);
  const Scratch<Key> spare_keys(count);
  const Scratch<Payload> spare_payload(count);
  sorter.sort({keys, payload}, {spare_keys.data(), spare_payload.data()}, {keys, payload}, count);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
