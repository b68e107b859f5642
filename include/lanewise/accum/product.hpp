#pragma once

#include <lanewise/accum/fold_kind.hpp>
#include <lanewise/simd/convert.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A product, as `(value + error) * 2^(exponent + exponent_error)`. Every factor adds a rounding error,
/// so it is carried with twice the digits, and with its own exponent so that only the result can leave
/// the range.
template <class A>
struct Product {
  using Lane = A;

  Batch<A> value;
  Batch<A> error;
  Batch<A> exponent;
  Batch<A> exponent_error;

  struct Monoid {
    using Lanes = Batches<A, 4>;  // Value, error, exponent, and the least magnitude that the value has had.
    static constexpr bool long_chains = true;

    static Lanes start() { return {Batch<A>(1), Batch<A>(0), Batch<A>(0), Batch<A>(1)}; }

    static Lanes normalized(const Lanes& x) {
      const auto scale = scale_to_unit(abs(x[0]));
      return {opaque(x[0] * scale), opaque(x[1] * scale), x[2] - exponent_of(scale), x[3]};
    }

    static Lanes merge(Lanes a, Lanes b) {
      a = normalized(a);
      b = normalized(b);
      auto [product, lost] = two_product(a[0], b[0]);
      const auto rest = multiply_add(a[0], b[1], multiply_add(a[1], b[0], lost));
      // Moves the error into the value before it can grow, unless that would lose an infinity or a sign
      // of zero.
      auto [sum, left] = two_sum(product, rest);
      const auto ordinary = isfinite(product) & (product != A{0});
      return {select(ordinary, sum, product), select(ordinary, left, Batch<A>(0)), a[2] + b[2],
              smaller(a[3], b[3])};
    }
  };

  static Product none() { return {Batch<A>(1), Batch<A>(0), Batch<A>(0), Batch<A>(0)}; }

  Product merge(const Product& other) const {
    const auto merged =
        Monoid::merge({value, error, Batch<A>(0), value}, {other.value, other.error, Batch<A>(0), value});
    auto both = two_sum(exponent, other.exponent);
    auto all_three = two_sum(both.value, merged[2]);
    return {merged[0], merged[1], all_three.value,
            exponent_error + other.exponent_error + both.error + all_three.error};
  }

  /// Multiplies without scaling first. Where a chain leaves the range that way, each factor is scaled
  /// on its own.
  LANEWISE_INLINE static Product of(const auto& bundle) {
    using Lanes = typename Monoid::Lanes;
    Lanes found = bundle.template fold<Monoid>([](const Lanes& so_far, Batch<A> x) {
      auto [product, lost] = two_product(so_far[0], x);
      return Lanes{product, multiply_add(so_far[1], x, lost), so_far[2], smaller(abs(product), so_far[3])};
    });
    const auto safe =
        (isfinite(found[0]) & (found[3] > power_of_two<A, -exponent_bias<A> * 3 / 4>)) | ~bundle.used();
    if (!all(safe)) {
      Lanes careful = bundle.template fold<Monoid, Fold::rare>([](const Lanes& so_far, Batch<A> x) {
        return Monoid::merge(so_far, {x, Batch<A>(0), Batch<A>(0), x});
      });
      unroll<3>([&](std::size_t i) { found[i] = select(safe, found[i], careful[i]); });
    }
    return {found[0], found[1], found[2], Batch<A>(0)};
  }

  Batch<A> result() const {
    const auto whole =
        Monoid::normalized({select(value == A{0}, value, select(isfinite(value), value + error, value)),
                            error, exponent + exponent_error, value});
    return times_power(whole[0], whole[2]);
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
