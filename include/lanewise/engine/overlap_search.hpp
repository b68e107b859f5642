#pragma once

#include <lanewise/core/dims.hpp>

#include <cstdint>

namespace lanewise::inline LANEWISE_ISA::detail {

/// Decides whether a target is a sum of `step * x` over some terms, each with its own `0 <= x <= limit`.
/// Whether two views share a byte is such a question.
///
/// The terms, sorted by step, are cut into a coarse and a fine group. The fine group's share of the target
/// must lie within its reach and agree with the common divisors of both groups, and each candidate leaves two
/// independent, smaller problems. Views cut from one array always have a cut with at most two candidates. The
/// general problem is NP-complete, so the search gives up after `budget` candidates, and then answers yes.
class BoundedSum {
 public:
  using Number = std::uint64_t;

  /// The sum of `step * limit` over all terms must fit `Number`.
  void add(Number step, Number limit) {
    if (step == 0 || limit == 0) return;
    int position = 0;
    while (position < count_ && terms_[position].step > step) ++position;
    if (position < count_ && terms_[position].step == step) {
      terms_[position].limit += limit;
      return;
    }
    for (int i = count_++; i > position; --i) terms_[i] = terms_[i - 1];
    terms_[position] = {step, limit};
  }

  bool reaches(Number target) { return count_ == 0 ? target == 0 : search(0, count_, target); }

 private:
  static constexpr int budget = 1 << 18;

  struct Term {
    Number step;
    Number limit;
  };

  /// The sums of some terms are multiples of `divisor`, no larger than `reach`.
  struct Group {
    Number divisor;
    Number reach;
  };

  /// `count` values from `first` on, `spacing` apart.
  struct Candidates {
    Number first;
    Number spacing;
    Number count;
  };

  static Number common_divisor(Number a, Number b) { return b == 0 ? a : common_divisor(b, a % b); }

  /// `a * b % modulus`, for `a < modulus < 2^63`.
  static Number multiply_modulo(Number a, Number b, Number modulus) {
    Number product = 0;
    for (; b != 0; b /= 2, a = 2 * a % modulus) {
      if (b % 2 != 0) product = (product + a) % modulus;
    }
    return product;
  }

  /// The `x` with `value * x % modulus == 1`, by Euclid's algorithm. The two must be coprime.
  static Number inverse_modulo(Number value, Number modulus) {
    Index x = 0;
    Index next_x = 1;
    for (Number rest = modulus, next_rest = value % modulus; next_rest != 0;) {
      x -= static_cast<Index>(rest / next_rest) * next_x;
      rest %= next_rest;
      std::swap(x, next_x);
      std::swap(rest, next_rest);
    }
    return static_cast<Number>(x < 0 ? x + static_cast<Index>(modulus) : x);
  }

  Group group(int begin, int end) const {
    Group result{0, 0};
    for (int i = begin; i < end; ++i) {
      result.divisor = common_divisor(result.divisor, terms_[i].step);
      result.reach += terms_[i].step * terms_[i].limit;
    }
    return result;
  }

  /// The shares of `target` that `fine` could take, leaving the rest to `coarse`.
  static Candidates fine_shares(Group coarse, Group fine, Number target) {
    // In units of the fine divisor, the share is `residue` modulo `period`, and lies in [low, high].
    const Number divisor = common_divisor(coarse.divisor, fine.divisor);
    const Number period = coarse.divisor / divisor;
    const Number residue =
        multiply_modulo(target / divisor % period, inverse_modulo(fine.divisor / divisor, period), period);
    const Number low = target > coarse.reach ? (target - coarse.reach - 1) / fine.divisor + 1 : 0;
    const Number high = (target < fine.reach ? target : fine.reach) / fine.divisor;
    const Number skipped = (residue + period - low % period) % period;
    if (low > high || skipped > high - low) return {0, 0, 0};
    return {(low + skipped) * fine.divisor, period * fine.divisor, (high - low - skipped) / period + 1};
  }

  bool search(int begin, int end, Number target) {
    const Group all = group(begin, end);
    if (target > all.reach || target % all.divisor != 0) return false;
    if (end - begin == 1) return true;

    int cut = 0;
    Candidates shares{0, 0, UINT64_MAX};
    for (int i = begin + 1; i < end && shares.count > 1; ++i) {
      const Candidates candidates = fine_shares(group(begin, i), group(i, end), target);
      if (candidates.count < shares.count) shares = candidates, cut = i;
    }
    for (Number i = 0; i < shares.count; ++i) {
      if (++tried_ > budget) return true;
      const Number share = shares.first + i * shares.spacing;
      if (search(cut, end, share) && search(begin, cut, target - share)) return true;
    }
    return false;
  }

  Term terms_[2 * max_rank + 1] = {};
  int count_ = 0;
  int tried_ = 0;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
