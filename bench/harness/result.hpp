#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/library.hpp"

namespace bench {

/// A figure for each library that took part.
using Figures = std::map<Library, double>;

struct Result {
  Case spec;
  Figures microseconds = {};
  Figures errors = {};     ///< Only when measuring accuracy.
  std::string fault = {};  ///< Why the check failed, if it did.

  std::optional<Library> best_peer() const {
    std::optional<Library> best;
    for (const Library peer : peers)
      if (microseconds.contains(peer) && (!best || microseconds.at(peer) < microseconds.at(*best)))
        best = peer;
    return best;
  }

  /// The quotient of two times, if both were measured.
  std::optional<double> ratio(std::optional<Library> over, Library under) const {
    if (!over || !microseconds.contains(*over) || !microseconds.contains(under)) return {};
    return microseconds.at(*over) / microseconds.at(under);
  }

  std::optional<double> speed_up() const { return ratio(best_peer(), Library::lanewise); }
  std::optional<double> to_limit() const { return ratio(Library::lanewise, Library::limit); }
};

/// A way, and whose it is.
struct Entrant {
  Library library;
  Way way;

  /// Leaves the results of one call in the problem's outputs.
  void solve(const Problem& problem) const {
    for (const Array& output : problem.out) output.clear();
    way.run();
    way.finish();
  }
};

/// Compares every element that each entrant computes with the first entrant's. Returns the differences
/// that rounding cannot explain, in words.
std::string check_agreement(const Problem& problem, const std::vector<Entrant>& entrants);

/// Each library's largest error against a plain `long double` reference, as a share of the largest result.
Figures measure_errors(const Problem& problem, const std::vector<Entrant>& entrants);

struct Effort {
  int rounds;
  double seconds_per_turn;
};

/// Times the entrants in turns. Returns the median time of a call of each library's fastest way.
Figures measure_times(const std::vector<Entrant>& entrants, Effort effort);

}  // namespace bench
