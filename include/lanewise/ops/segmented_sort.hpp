#pragma once

#include <lanewise/ops/sort_by_key.hpp>

namespace lanewise::inline LANEWISE_ISA {

/// Sorts the pairs `(segments[i], values[i])` in place: by ascending segment id, and within a segment by
/// value as `sort_by_key` orders keys. Stable. Both have shape `(N)`, and the ids may come in any order.
///
/// Errors: the shapes differ or are not of rank 1; the views share elements with themselves or each other.
template <WritableView Values, WritableView Segments>
  requires Element<ValueOf<Values>> && Element<ValueOf<Segments>>
void segmented_sort(Values&& values, Segments&& segments, const SortOptions& options = {}) {
  detail::check_sort("segmented_sort", detail::footprint(values), detail::footprint(segments));
  // The second sort is stable, so it keeps the order of the first within each segment.
  detail::sort_pairs(detail::as_view(values), detail::as_view(segments), options.descending, options.on);
  detail::sort_pairs(detail::as_view(segments), detail::as_view(values), false, options.on);
}

}  // namespace lanewise::inline LANEWISE_ISA
