#pragma once

#include <optional>

#include "support/random.hpp"

namespace lanewise_test {

enum class BadIndex { error, clip, wrap };

/// The shape and the options of one call. Each operation reads the members that it has a use for.
struct Problem {
  Shape shape = {};  ///< Of the main input. For embeddings, the shape of the indices and then a row's length.
  Shape axes = {-1};
  Index groups = 1;
  Index channel_axis = 1;
  double eps = 1e-5;
  double momentum = 0.1;
  double correction = 0;
  bool keep_axes = false;
  std::optional<Index> ignore = {};  ///< A label, or the padding index.
  double smoothing = 0;
  bool mean_loss = true;
  Index table_rows = 10;
  BadIndex bad_index = BadIndex::error;
  double scale = 1;
  Index zero_point = 0;
  /// The shape of an operand that broadcasts. By default, the extents at `axes` and 1 elsewhere.
  std::optional<Shape> broadcast = {};
  /// Whether the samples along axis 0 are independent of each other.
  bool batched = false;

  Index axis() const { return axes.front(); }
  Index block_size() const { return size_of(extents_at(shape, axes)); }
  Index channels() const { return shape[position(shape, channel_axis)]; }
  Shape broadcast_shape() const { return broadcast.value_or(with_ones_at(shape, other_axes(shape, axes))); }
};

/// The options that differ from their defaults.
std::string to_string(const Problem& problem);

enum class Size {
  small,  ///< Any rank, extents from 0, a few thousand elements at most.
  tail,   ///< One extent counts through every length up to `longest_tail`; the others are 2 to 4.
  large,  ///< Enough for threads and chunks. The rounds go through a list of regimes.
};

inline constexpr Index longest_tail = 70;
inline constexpr Index regime_count = 10;

/// Makes the random choices of one case.
struct Draw {
  Random random;
  Size size;
  Index round;

  /// A shape and a set of its axes, in any order and with either sign. The set is empty only if `least_axes`
  /// is 0.
  Problem over_axes(Index least_axes = 1, Index most_axes = 8);

  /// `(N, C, spatial...)` or `(N, spatial..., C)`, with a number of groups that divides `C`.
  Problem over_channels();

  /// A shape that broadcasts against `shape`.
  Shape broadcastable(Shape shape);

  /// Permuted, stepped, padded and negative; also zero if `may_repeat`.
  Shape strides(const Shape& shape, bool may_repeat);

  /// One layout for all operands, or none if each is to have strides of its own.
  std::optional<Layout> shared_layout();
};

}  // namespace lanewise_test
