#pragma once

#include <lanewise/accum/extremum.hpp>
#include <lanewise/accum/totals.hpp>
#include <lanewise/simd/math.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The sum of `exp(x - shift)`, where `shift` is the largest element, held to the finite numbers. So the sum is
/// 0 if all elements are minus infinity, infinite if one is infinity, and NaN if one is NaN.
template <class A>
struct Exponentials {
  using Lane = A;

  Batch<A> shift;
  Batch<A> sum;

  static Exponentials none() { return {Batch<A>(lowest<A>), Batch<A>(0)}; }

  Exponentials merge(const Exponentials& other) const {
    const auto mine_leads = shift >= other.shift;
    const auto decay = exponential(-abs(shift - other.shift));
    return {larger(shift, other.shift), multiply_add(select(mine_leads, other.sum, sum), decay, select(mine_leads, sum, other.sum))};
  }

  LANEWISE_INLINE static Exponentials of(const auto& bundle) {
    const auto shift = smaller(Largest<A>::template of<4>(bundle), Batch<A>(highest<A>));
    const auto add = [](const auto& so_far, Batch<A> x, Batch<A> largest) {
      return Batches<A, 1>{so_far[0] + quick_exponential(opaque(x) - largest)};
    };
    return {shift, bundle.template fold<Adding<A>>(add, shift)[0]};
  }

  Batch<A> log_sum() const { return opaque(xsimd::log(sum)); }

  /// `regular` for an ordinary block, `masked` for one of only minus infinity, and NaN for the rest.
  Batch<A> by_kind(Batch<A> regular, A masked) const {
    return select(sum == A{0}, Batch<A>(masked), select(sum < infinity<A>, regular, Batch<A>(not_a_number<A>)));
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
