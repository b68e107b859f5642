#pragma once

#include <lanewise/core/view.hpp>
#include <lanewise/engine/saved_input.hpp>
#include <lanewise/engine/sharing.hpp>
#include <lanewise/engine/sort_across.hpp>
#include <lanewise/engine/sort_select.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct TopKOptions {
  OptionalInteger k = {};  ///< If left out, the extent of the outputs along `axis`.
  Integer axis = -1;
  bool largest = true;
  Executor on = {};
};

namespace detail {

/// The lines of a view along one axis, numbered in row-major order of the other axes.
template <class T>
struct Lines {
  Lines(const View<T>& x, int axis)
      : data(x.data()), length(x.shape()[axis]), stride(x.strides()[axis]), outer(x.layout()) {
    for (int other = x.rank() - 1; other >= 0; --other) {
      if (other == axis || outer.shape[other] == 1) outer.shape.erase(other), outer.strides.erase(other);
    }
  }

  LANEWISE_INLINE T* operator[](Index line) const {
    T* start = data;
    for (int axis = outer.shape.size() - 1; axis > 0; --axis) {
      start += line % outer.shape[axis] * outer.strides[axis];
      line /= outer.shape[axis];
    }
    return outer.shape.empty() ? start : start + line * outer.strides[0];
  }

  /// The elements from one line to the next within a run.
  Index spacing() const { return outer.shape.empty() ? 0 : outer.strides.back(); }

  /// Cuts `count` lines from `first` on into runs that are evenly spaced, and calls `body(skipped, run)`.
  LANEWISE_INLINE void for_each_run(Index first, Index count, const auto& body) const {
    for (Index done = 0, run = 0; done < count; done += run) {
      run = count == 1 ? 1 : lesser(count - done, outer.shape.back() - (first + done) % outer.shape.back());
      body(done, run);
    }
  }

  T* data;
  Index length;
  Index stride;
  Layout outer;
};

/// Copies `count` lines from `first` on to the rows of `target`. Neighbouring lines often share cache lines,
/// so they go together.
template <class T>
void gather_lines(const Lines<const T>& lines, Index first, Index count, Plane target) {
  constexpr Index size = sizeof(T);
  lines.for_each_run(first, count, [&](Index skipped, Index run) {
    const Plane to = target.from(skipped, 0);
    const Plane from{reinterpret_cast<Address>(lines[first + skipped]), lines.spacing() * size,
                     lines.stride * size};
    if (to.column_stride == size) return copy_plane<Carrier<sizeof(T)>>(to, from, run, lines.length);
    copy_plane<Carrier<sizeof(T)>>(to.transposed(), from.transposed(), lines.length, run);
  });
}

/// What is selected from `count` lines. Both matrices have a column for each, and rows `pitch` apart.
template <class T>
struct Selection {
  Index first_line;
  Index count;
  const T* elements;
  const Index* positions;  // Of the best `k`, best first.
  Index pitch;
};

/// Calls `emit` with the `Selection` of every line.
template <class T>
class TopK {
 public:
  using Emit = FunctionRef<void(const Selection<T>&)>;

  TopK(const Lines<const T>& lines, Index k, const TopKOptions& options)
      : lines_(lines),
        k_(k),
        chunks_(greater(lines.length / 32 / greater(grain / 32, k), 1)),
        options_(options) {}

  void run(Emit emit) const {
    const Index count = lines_.outer.shape.product();
    const int workers = workers_for(options_.on, count * greater(lines_.length, 64), grain);
    // Too few lines to share out evenly are taken one by one, each by all threads.
    const bool by_chunks = chunks_ >= workers && !goes_round(count, workers);
    parallel_for(options_.on, count, by_chunks ? 1 : workers, [&](Index begin, Index end) {
      const bool is_across = ColumnSelector<T>::suits(end - begin, lines_.length, k_, lines_.spacing() == 1);
      is_across ? run_across(begin, end, emit) : run_along(begin, end, emit);
    });
  }

 private:
  using Score = typename KeyOrder<T>::Score;

  static constexpr Index grain = 16384;
  static constexpr Index size = sizeof(T);

  void run_across(Index begin, Index end, Emit emit) const {
    const ColumnSelector<T> selector(lines_.length, k_);
    const Index pitch = selector.pitch;
    for (Index line = begin; line < end; line += pitch) {
      const Index count = lesser(pitch, end - line);
      gather_lines(lines_, line, count, {reinterpret_cast<Address>(selector.elements()), size, pitch * size});
      selector.select_from(count, options_.largest);
      emit({line, count, selector.elements(), selector.positions(), pitch});
    }
  }

  void run_along(Index begin, Index end, Emit emit) const {
    const bool is_strided = lines_.stride != 1 && lines_.length > 1;
    const Index pitch = lines_.length + 16;
    const Index together = lesser(greater((Index{1} << 20) / pitch, 1), 16);
    const Scratch<T> buffer(is_strided ? lesser(together, end - begin) * pitch : 0);
    const Scratch<Index> positions(k_);
    Selector<Score> selector(chunks_ > 1 ? chunks_ * k_ : lines_.length, k_, options_.on);
    for (Index line = begin; line < end; ++line) {
      const T* elements = lines_[line];
      if (is_strided) {
        const Index slot = (line - begin) % together;
        if (slot == 0)
          gather_lines(lines_, line, lesser(together, end - line),
                       {reinterpret_cast<Address>(buffer.data()), pitch * size, size});
        elements = &buffer[slot * pitch];
      }
      if (chunks_ > 1) {
        select_by_chunks(elements, selector, positions.data());
        emit({line, 1, elements, positions.data(), 1});
      } else {
        selector.select_from(elements, lines_.length, options_.largest);
        emit({line, 1, elements, selector.positions(), 1});
      }
    }
  }

  /// The best of a long line are among the best of its chunks, each of which stays in cache.
  void select_by_chunks(const T* elements, Selector<Score>& final_round, Index* best) const {
    const Scratch<Score> scores(chunks_ * k_);
    const Scratch<Index> positions(chunks_ * k_);
    parallel_for(options_.on, chunks_, thread_count(options_.on), [&](Index first, Index last) {
      Selector<Score> selector(divide_up(lines_.length, chunks_), k_, serial);
      for (Index chunk = first; chunk < last; ++chunk) {
        const Index begin = part_begin(lines_.length, chunks_, chunk);
        selector.select_from(elements + begin, part_begin(lines_.length, chunks_, chunk + 1) - begin,
                             options_.largest);
        for (Index i = 0; i < k_; ++i) {
          scores[chunk * k_ + i] = selector.scores()[i];
          positions[chunk * k_ + i] = begin + selector.positions()[i];
        }
      }
    });
    final_round.select_from(scores.data(), chunks_ * k_, true);
    for (Index i = 0; i < k_; ++i) best[i] = positions[final_round.positions()[i]];
  }

  const Lines<const T>& lines_;
  Index k_;
  Index chunks_;
  const TopKOptions& options_;
};

template <class T, class Value, class Position>
void store_selection(const Selection<T>& selection, const Lines<Value>& values,
                     const Lines<Position>& indices) {
  const Index pitch = selection.pitch, k = values.length;
  const Index value_stride = values.stride, value_spacing = values.spacing();
  const Index index_stride = indices.stride, index_spacing = indices.spacing();
  values.for_each_run(selection.first_line, selection.count, [&](Index skipped, Index run) {
    const T* const elements = selection.elements + skipped;
    const Index* const positions = selection.positions + skipped;
    Value* const first_value = values[selection.first_line + skipped];
    Position* const first_index = indices[selection.first_line + skipped];
    const auto put = [&](Index line, Index i) LANEWISE_LAMBDA {
      const Index position = positions[i * pitch + line];
      Value& value = first_value[line * value_spacing + i * value_stride];
      if constexpr (std::is_same_v<Value, T>) {  // Keeps the payload of a NaN.
        value = elements[position * pitch + line];
      } else {
        value = convert_value<Value>(elements[position * pitch + line]);
      }
      first_index[line * index_spacing + i * index_stride] = static_cast<Position>(position);
    };
    for (Index i = 0; i < k; ++i) {
      for (Index line = 0; line < run; ++line) put(line, i);
    }
  });
}

/// Returns the axis.
inline int check_top_k(const Dims& shape, const Footprint& values, const Footprint& indices,
                       std::uint64_t highest_index, const TopKOptions& options) {
  const int axis = normalize_axis("top_k", options.axis, shape.size());
  require(values.shape->size() == shape.size(), "top_k", "values has shape ", *values.shape,
          ", not the rank of ", shape);
  const Index k = options.k.has_value() ? *options.k : (*values.shape)[axis];
  require(k >= 0 && k <= shape[axis], "top_k", "k = ", k, " is outside 0 to ", shape[axis]);
  Dims expected = shape;
  expected[axis] = k;
  require(*values.shape == expected, "top_k", "values has shape ", *values.shape, ", not ", expected);
  require(*indices.shape == expected, "top_k", "indices has shape ", *indices.shape, ", not ", expected);
  require(k == 0 || static_cast<std::uint64_t>(shape[axis] - 1) <= highest_index, "top_k", "an axis of ",
          shape[axis], " elements needs indices beyond ", highest_index);
  require_distinct("top_k", values, indices);
  return axis;
}

template <class T, class Value, class Position>
void run_top_k(const View<const T>& x, const View<Value>& values, const View<Position>& indices,
               const TopKOptions& options) {
  const int axis = check_top_k(x.shape(), footprint(values), footprint(indices), highest<Position>, options);
  if (values.empty()) return;
  Footprint input = footprint(x);
  const SavedInput saved(input, &copy_plane<Carrier<sizeof(T)>>,
                         overlap(input, footprint(values)) || overlap(input, footprint(indices)));
  const Lines<const T> lines({Unchecked{}, static_cast<const T*>(input.data), x.shape(), *input.strides},
                             axis);
  const Lines<Value> value_lines(values, axis);
  const Lines<Position> index_lines(indices, axis);
  TopK<T>(lines, value_lines.length, options).run([&](const Selection<T>& selection) {
    store_selection(selection, value_lines, index_lines);
  });
}

}  // namespace detail

/// The `k` largest (or smallest) elements along `axis`, best first, and their positions on that axis. Ties go
/// to the lowest position; -0 equals 0, and NaN is larger than any number. `values` and `indices` have the
/// shape of `x` with `k` in place of that axis.
///
/// Errors: `axis` or `k` is out of range; an output has another shape; the type of `indices` cannot hold
/// every position; the outputs share elements.
template <Viewable X, WritableView Values, WritableView Indices>
  requires Element<ValueOf<X>> && Element<ValueOf<Values>> && Integral<ValueOf<Indices>>
void top_k(const X& x, Values&& values, Indices&& indices, const TopKOptions& options = {}) {
  detail::run_top_k<ValueOf<X>>(x, detail::as_view(values), detail::as_view(indices), options);
}

}  // namespace lanewise::inline LANEWISE_ISA
