#pragma once

#include <lanewise/accum/extremum.hpp>
#include <lanewise/accum/totals.hpp>
#include <lanewise/simd/math.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A batch of a source, and where to keep its exponentials.
template <class A>
struct Keeping {
  Batch<A> value;
  A* keep;
};

/// The sum of `exp(x - shift)`, where `shift` is the largest element, held to the finite numbers. So
/// the sum is 0 if all elements are minus infinity, infinite if one is infinity, and NaN if one is NaN.
template <class A>
struct Exponentials {
  using Lane = A;
  static constexpr int effort = 4;

  Batch<A> shift;
  Batch<A> sum;

  static Exponentials none() { return {Batch<A>(lowest<A>), Batch<A>(0)}; }

  Exponentials merge(const Exponentials& other) const {
    const auto mine_leads = shift >= other.shift;
    const auto decay = exponential(-abs(shift - other.shift));
    return {larger(shift, other.shift),
            multiply_add(select(mine_leads, other.sum, sum), decay, select(mine_leads, sum, other.sum))};
  }

  LANEWISE_INLINE static Batch<A> prepare(const auto& bundle) {
    auto values = bundle.through([](const auto& x) { return value_of(x); });
    return smaller(Largest<A>::template of<Fold::first>(values), Batch<A>(highest<A>));
  }

  LANEWISE_INLINE static Exponentials of(const auto& bundle, Batch<A> top) {
    const auto add = [](const auto& so_far, const auto& x, Batch<A> largest) {
      return Batches<A, 1>{add_term(so_far[0], x, largest)};
    };
    return {top, bundle.template fold<Adding<A>, Fold::prepared_again>(add, top)[0]};
  }

  LANEWISE_INLINE static Batch<A> add_term(Batch<A> so_far, const auto& x, Batch<A> largest) {
    auto [power, rest] = saturating_power(opaque(value_of(x)) - largest, std::numbers::log2e_v<A>);
    if constexpr (requires { x.keep; }) store(x.keep, opaque(power * rest), Whole{});
    return multiply_add(power, rest, so_far);
  }

  static Batch<A> value_of(Batch<A> x) { return x; }
  static Batch<A> value_of(const Keeping<A>& x) { return x.value; }

  Batch<A> log_sum() const { return logarithm(sum); }

  /// `regular` for an ordinary block, `masked` for one of only minus infinity, and NaN for the rest.
  Batch<A> by_kind(Batch<A> regular, A masked) const {
    return select(sum == A{0}, Batch<A>(masked),
                  select(sum < infinity<A>, regular, Batch<A>(not_a_number<A>)));
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
