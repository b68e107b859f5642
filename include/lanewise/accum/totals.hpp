#pragma once

// Accumulators that add. Each is a record with one lane per block; `of` makes one from a bundle of
// blocks by folding it (see engine/fold.hpp), `merge` appends another, and `none` is that of no
// elements.

#include <lanewise/accum/fold_kind.hpp>
#include <lanewise/simd/convert.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The monoid of `N` plain sums.
template <class A, std::size_t N = 1>
struct Adding {
  using Lanes = Batches<A, N>;

  static Lanes start() {
    return make_record<A, Lanes>([](std::size_t) { return Batch<A>(0); });
  }
  static Lanes merge(const Lanes& a, const Lanes& b) {
    return make_record<A, Lanes>([&](std::size_t i) { return opaque(a[i] + b[i]); });
  }
};

/// Plain sums of a source that yields `N` batches: exact for integers, and pairwise for reals.
template <class A, std::size_t N>
struct Totals {
  using Lane = A;

  Batches<A, N> sums;

  static Totals none() { return {Adding<A, N>::start()}; }
  Totals merge(const Totals& other) const { return {Adding<A, N>::merge(sums, other.sums)}; }

  LANEWISE_INLINE static Totals of(const auto& bundle) {
    return {bundle.template fold<Adding<A, N>>(
        [](const auto& so_far, const auto& terms) { return Adding<A, N>::merge(so_far, {terms}); })};
  }
};

/// The sums of `weight` and of `weight * value`, of a source that yields those two.
template <class A>
struct WeightedTotals {
  using Lane = A;

  Batches<A, 2> sums;

  static WeightedTotals none() { return {Adding<A, 2>::start()}; }
  WeightedTotals merge(const WeightedTotals& other) const { return {Adding<A, 2>::merge(sums, other.sums)}; }

  LANEWISE_INLINE static WeightedTotals of(const auto& bundle) {
    return {bundle.template fold<Adding<A, 2>>([](const auto& so_far, const Batches<A, 2>& term) {
      return Batches<A, 2>{so_far[0] + opaque(term[0]), multiply_add(term[0], term[1], so_far[1])};
    })};
  }
};

/// The monoid of a sum and what its roundings lost.
template <class A>
struct AddingExactly {
  using Lanes = Batches<A, 2>;
  static constexpr bool long_chains = true;

  static Lanes start() { return {Batch<A>(0), Batch<A>(0)}; }
  static Lanes merge(const Lanes& a, const Lanes& b) {
    auto [sum, lost] = two_sum(a[0], b[0]);
    return {sum, opaque(lost + opaque(a[1] + b[1]))};
  }
};

/// Neumaier's compensated sum, of a source's batches or of the exact products of its pairs of batches.
/// It is held times `scale`, which is less than 1 only where the sum comes near overflow.
template <class A>
struct CompensatedSum {
  using Lane = A;

  Batch<A> sum;
  Batch<A> error;
  Batch<A> scale;

  static CompensatedSum none() { return {Batch<A>(0), Batch<A>(0), Batch<A>(1)}; }

  CompensatedSum merge(const CompensatedSum& other) const {
    const auto common = smaller(scale, other.scale);
    const auto mine = common * inverse_power(scale), theirs = common * inverse_power(other.scale);
    const auto merged =
        AddingExactly<A>::merge({sum * mine, error * mine}, {other.sum * theirs, other.error * theirs});
    return {merged[0], merged[1], common};
  }

  LANEWISE_INLINE static CompensatedSum of(const auto& bundle) {
    auto [total, lost] = bundle.template fold<AddingExactly<A>>(Add{});
    const auto fits = (abs(total) < highest<A> * headroom<A>)&(lost == lost);
    if (all(fits)) [[likely]]
      return {total, lost, Batch<A>(1)};
    auto [small_total, small_lost] =
        bundle.through(Shrink{}).template fold<AddingExactly<A>, Fold::again>(Add{});
    return {select(fits, total, small_total), select(fits, lost, small_lost),
            select(fits, Batch<A>(1), Batch<A>(headroom<A>))};
  }

  /// The sum divided by `count`. An infinite sum has no meaningful error.
  Batch<A> result(A count = 1) const {
    const auto total = select(isfinite(sum), sum + error, sum);
    return (count == 1 ? total : quotient<A>(total, count)) * inverse_power(scale);
  }

 private:
  struct Add {
    LANEWISE_INLINE Batches<A, 2> operator()(const Batches<A, 2>& so_far, Batch<A> x) const {
      auto [next, lost] = compensated_add(so_far[0], so_far[1], opaque(x));
      return {next, lost};
    }

    LANEWISE_INLINE Batches<A, 2> operator()(const Batches<A, 2>& so_far,
                                             const Batches<A, 2>& factors) const {
      auto [next, lost] = compensated_multiply_add(so_far[0], so_far[1], factors[0], factors[1]);
      return {next, lost};
    }
  };

  struct Shrink {
    Batch<A> operator()(Batch<A> x) const { return opaque(x) * headroom<A>; }
    Batches<A, 2> operator()(const Batches<A, 2>& factors) const {
      return {opaque((*this)(factors[0])), factors[1]};
    }
  };
};

/// How many lanes of a source's masks are set, exactly, as `sum + error`.
template <class A>
struct Tally {
  using Lane = A;

  Batches<A, 2> parts;

  static Tally none() { return {AddingExactly<A>::start()}; }
  Tally merge(const Tally& other) const { return {AddingExactly<A>::merge(parts, other.parts)}; }

  LANEWISE_INLINE static Tally of(const auto& bundle) {
    const auto count = [](const auto& so_far, Mask<A> hit) {
      return Batches<A, 1>{select(hit, so_far[0] + A{1}, so_far[0])};
    };
    return {{bundle.template fold<Adding<A>>(count)[0], Batch<A>(0)}};
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
