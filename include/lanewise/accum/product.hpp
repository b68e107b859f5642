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
  static constexpr int effort = 2;

  Batch<A> value;
  Batch<A> error;
  Batch<A> exponent;
  Batch<A> exponent_error;

  /// `(value + error) * x`, and the least magnitude that the value has had.
  template <class Lanes>
  LANEWISE_INLINE static Lanes times(const Lanes& so_far, Batch<A> x) {
    auto [product, lost] = two_product(so_far[0], x);
    Batches<A, 3> changed{product, multiply_add(so_far[1], x, lost), smaller(abs(product), so_far[2])};
    return make_record<A, Lanes>([&](std::size_t i) { return i < 3 ? changed[i] : so_far[i]; });
  }

  /// For products that stay in range throughout.
  struct Unscaled {
    using Lanes = Batches<A, 3>;  // Value, error, least magnitude.
    static constexpr bool long_chains = true;

    static Lanes start() { return {Batch<A>(1), Batch<A>(0), Batch<A>(1)}; }

    static Lanes merge(const Lanes& a, const Lanes& b) {
      Lanes most = times(Lanes{a[0], a[1], smaller(a[2], b[2])}, b[0]);
      return {most[0], multiply_add(opaque(a[0] + a[1]), b[1], most[1]), most[2]};
    }
  };

  struct Scaled {
    using Lanes = Batches<A, 4>;  // As above, and the exponent.
    static constexpr bool long_chains = true;

    static Lanes start() { return {Batch<A>(1), Batch<A>(0), Batch<A>(1), Batch<A>(0)}; }

    static Lanes normalized(const Lanes& x) {
      const auto scale = scale_to_unit(abs(x[0]));
      return {opaque(x[0] * scale), opaque(x[1] * scale), x[2], x[3] - exponent_of(scale)};
    }

    static Lanes merge(Lanes a, Lanes b) {
      a = normalized(a);
      b = normalized(b);
      auto [product, lost] = two_product(a[0], b[0]);
      const auto rest = multiply_add(opaque(a[0] + a[1]), b[1], multiply_add(a[1], b[0], lost));
      // Moves the error into the value before it can grow, unless that would lose an infinity or a sign
      // of zero.
      auto [sum, left] = two_sum(product, rest);
      const auto ordinary = isfinite(product) & (product != A{0});
      return {select(ordinary, sum, product), select(ordinary, left, Batch<A>(0)), smaller(a[2], b[2]),
              a[3] + b[3]};
    }
  };

  static Product none() { return {Batch<A>(1), Batch<A>(0), Batch<A>(0), Batch<A>(0)}; }

  Product merge(const Product& other) const {
    const auto merged =
        Scaled::merge({value, error, value, Batch<A>(0)}, {other.value, other.error, value, Batch<A>(0)});
    auto both = two_sum(exponent, other.exponent);
    auto all_three = two_sum(both.value, merged[3]);
    return {merged[0], merged[1], all_three.value,
            exponent_error + other.exponent_error + both.error + all_three.error};
  }

  /// Multiplies without scaling first. A block that leaves the range that way is scaled where its chains
  /// merge, and if that is not enough, at each factor.
  LANEWISE_INLINE static Product of(const auto& bundle) {
    const auto step = [](const auto& so_far, Batch<A> x) { return times(so_far, x); };
    const auto stayed_in_range = [&](const auto& found) {
      return (isfinite(found[0]) & (found[2] > power_of_two<A, -exponent_bias<A> * 3 / 4>)) | ~bundle.used();
    };
    auto unscaled = bundle.template fold<Unscaled>(step);
    Product best{unscaled[0], unscaled[1], Batch<A>(0), Batch<A>(0)};
    auto settled = stayed_in_range(unscaled);
    const auto take = [&](const typename Scaled::Lanes& found) {
      best = {select(settled, best.value, found[0]), select(settled, best.error, found[1]),
              select(settled, best.exponent, found[3]), Batch<A>(0)};
      settled = settled | stayed_in_range(found);
    };
    if (!all(settled)) take(bundle.template fold<Scaled, Fold::again>(step));
    if (!all(settled)) {
      take(bundle.template fold<Scaled, Fold::rare>([](const typename Scaled::Lanes& so_far, Batch<A> x) {
        return Scaled::merge(so_far, {x, Batch<A>(0), x, Batch<A>(0)});
      }));
    }
    return best;
  }

  Batch<A> result() const {
    const auto whole =
        Scaled::normalized({select(value == A{0}, value, select(isfinite(value), value + error, value)),
                            error, value, exponent + exponent_error});
    return times_power(whole[0], whole[3]);
  }
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
