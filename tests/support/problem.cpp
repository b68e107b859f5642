#include "support/problem.hpp"

#include <algorithm>
#include <sstream>

namespace lanewise_test {
namespace {

Shape small_shape(Random& random, Index least_rank) {
  const Index rank = random.integer(least_rank, random.chance(0.1) ? 8 : 4);
  Index room = random.chance(0.15) ? 12000 : 1500;
  Shape shape;
  while (rank_of(shape) < rank) {
    const Index limit = random.pick<Index>({1, 3, 5, 5, 20, 20, 70, 70, 600, 12000});
    shape.push_back(random.chance(0.1) && room >= 64 ? random.pick<Index>({4, 8, 16, 32, 64})
                                                     : random.integer(1, std::min(limit, room)));
    room /= shape.back();
  }
  if (rank > 0 && random.chance(0.04)) shape.front() = 0;
  return random.shuffled(shape);
}

Shape tail_shape(Index round) {
  const Index length = round % longest_tail + 1;
  const Shape forms[] = {{2, length}, {length, 3}, {2, 4, length}, {2, length, 3}};
  return forms[round / longest_tail % 4];
}

Problem large_over_axes(Random& random, Index round) {
  const Index odd = random.integer(0, 40), few = random.integer(2, 20), narrow = random.integer(2, 5);
  const Problem regimes[regime_count] = {
      {.shape = {140000 + odd}, .axes = {0}},             // One row, cut in chunks.
      {.shape = {3, 45000 + odd}, .axes = {1}},           // Long rows.
      {.shape = {270, 500 + odd}, .axes = {1}},           // Many rows.
      {.shape = {140000 / few, few}, .axes = {1}},        // Short rows.
      {.shape = {2800, 49}, .axes = {1}},                 // Rows of a few batches.
      {.shape = {140000 / narrow, narrow}, .axes = {0}},  // Long, narrow columns.
      {.shape = {500, 270 + odd}, .axes = {0}},           // Many columns.
      {.shape = {few, 140000 / few}, .axes = {0}},        // Short columns.
      {.shape = {900 / few, 150, few}, .axes = {1}},      // Many narrow columns.
      {.shape = {20, 30, 220 + odd}, .axes = {0, 2}},     // Blocks in pieces.
  };
  return regimes[round % regime_count];
}

// Each shape stands twice in a row, because `shared_layout` alternates between the two usual layouts.
Problem large_over_channels(Random& random, Index round) {
  const Index odd = random.integer(0, 9), few = random.integer(2, 5);
  const Problem regimes[regime_count / 2] = {
      {.shape = {1, 8, 17000 + odd}, .groups = 1},
      {.shape = {2, 64, 33, 30 + odd}, .groups = random.pick<Index>({8, 32})},
      {.shape = {30, 96, 7, 7}, .groups = random.pick<Index>({4, 32, 96})},
      {.shape = {3, few, 12000 + odd}, .groups = few},
      {.shape = round % 2 == 0 ? Shape{3400 + odd, 40} : Shape{5, 1290, 21}, .groups = 10},
  };
  return regimes[round % regime_count / 2];
}

}  // namespace

Problem Draw::over_axes(Index least_axes, Index most_axes) {
  Problem problem;
  if (size == Size::large) {
    problem = large_over_axes(random, round);
    if (rank_of(problem.axes) > most_axes) problem.axes = {problem.axis()};
  } else {
    problem.shape = size == Size::tail ? tail_shape(round) : small_shape(random, least_axes);
    const Index most = std::min(most_axes, rank_of(problem.shape));
    const Index count = random.chance(0.1) ? least_axes : random.integer(std::min<Index>(1, most), most);
    problem.axes = random.shuffled(all_axes(problem.shape));
    problem.axes.resize(static_cast<std::size_t>(count));
  }
  problem.batched = !problem.shape.empty() && std::ranges::count(problem.axes, 0) == 0;
  for (Index& axis : problem.axes) axis -= random.chance(0.5) ? rank_of(problem.shape) : 0;
  return problem;
}

Problem Draw::over_channels() {
  if (size == Size::large) return large_over_channels(random, round);
  Problem problem{.shape = size == Size::tail ? tail_shape(round) : small_shape(random, 2)};
  if (random.chance(0.3)) problem.channel_axis = -1;
  Index& channels = problem.shape[position(problem.shape, problem.channel_axis)];
  channels = std::max<Index>(channels, 1);
  problem.groups = random.integer(1, channels);
  while (channels % problem.groups != 0) --problem.groups;
  if (random.chance(0.15)) problem.groups = channels;
  return problem;
}

Shape Draw::broadcastable(Shape shape) {
  for (Index& extent : shape) extent = random.chance(0.4) ? 1 : extent;
  while (!shape.empty() && shape.front() == 1 && random.chance(0.7)) shape.erase(shape.begin());
  return shape;
}

Shape Draw::strides(const Shape& shape, bool may_repeat) {
  Shape order = all_axes(shape), result(shape.size());
  std::ranges::reverse(order);
  Index stride = 1, steps_left = 2;
  for (const Index axis : random.chance(0.5) ? random.shuffled(order) : order) {
    const std::size_t at = position(shape, axis);
    if (shape[at] <= 1) {
      result[at] = random.pick<Index>({stride, 0, 1, -7, 1000003});
    } else if (!(may_repeat && random.chance(0.08))) {
      if (random.chance(0.2) && steps_left-- > 0) stride *= random.integer(2, 3);
      result[at] = random.chance(0.15) ? -stride : stride;
      stride = stride * shape[at] + (random.chance(0.2) ? random.integer(1, 5) : 0);
    }
  }
  return result;
}

std::optional<Layout> Draw::shared_layout() {
  if (size == Size::large && round < regime_count) {
    return round % 2 == 0 ? Layout::row_major : Layout::channels_last;
  }
  if (random.chance(size == Size::tail ? 0.2 : 0.5)) return std::nullopt;
  return random.pick({Layout::row_major, Layout::row_major, Layout::row_major, Layout::channels_last,
                      Layout::channels_last, Layout::column_major, Layout::padded_rows});
}

std::string to_string(const Problem& problem) {
  const Problem usual;
  std::ostringstream text;
  const auto show = [&](const char* name, auto member) {
    if (problem.*member != usual.*member) text << ", " << name << " " << problem.*member;
  };
  text << "axes " << to_string(problem.axes);
  show("groups", &Problem::groups);
  show("channel_axis", &Problem::channel_axis);
  show("eps", &Problem::eps);
  show("momentum", &Problem::momentum);
  show("correction", &Problem::correction);
  show("smoothing", &Problem::smoothing);
  show("mean_loss", &Problem::mean_loss);
  show("scale", &Problem::scale);
  show("zero_point", &Problem::zero_point);
  if (problem.ignore) text << ", ignore " << *problem.ignore;
  if (problem.bad_index != BadIndex::error)
    text << (problem.bad_index == BadIndex::clip ? ", clip" : ", wrap");
  return text.str();
}

}  // namespace lanewise_test
