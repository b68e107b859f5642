#pragma once

// What all norms share. A norm is a rule, which names an accumulator and turns its state into the
// function that takes `x` to `xhat`; the result is `xhat * gamma + beta`.

#include <lanewise/accum/squares.hpp>
#include <lanewise/engine/reduce.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// `(x - mean) / deviation`. The mean comes off before the division, in two parts, or a large one would
/// leave no digits. `scale` is the power of two at which the statistics were taken.
template <class A>
struct Standardizer {
  Batch<A> scale;
  Batch<A> offset;
  Batch<A> factor;
  Batch<A> bias;

  Batch<A> operator()(Batch<A> x) const { return multiply_add(multiply_add(x, scale, offset), factor, bias); }

  /// The same function with a factor between 1/2 and 1, as far as `scale` and `offset` can take the rest.
  /// Other numbers can then be multiplied into the factor without leaving the range.
  Standardizer balanced() const {
    const auto wanted = opaque(inverse_power(scale_to_unit(factor)) * A{2});
    const auto room =
        opaque(scale_to_unit(larger(abs(offset), scale)) * power_of_two<A, exponent_bias<A> - 1>);
    const auto ratio = larger(smaller(wanted, room), opaque(inverse_power(scale) * least_normal<A>));
    return {opaque(scale * ratio), opaque(offset * ratio), opaque(factor * inverse_power(ratio)), bias};
  }

  /// The function `x -> (*this)(x) * gamma + beta`, of one that is balanced.
  Standardizer then(Batch<A> gamma, Batch<A> beta) const {
    return {scale, offset, opaque(factor * gamma), multiply_add(bias, gamma, beta)};
  }
};

/// `x / magnitude`
template <class A>
struct Shrinker {
  Batch<A> scale;
  Batch<A> factor;

  Batch<A> operator()(Batch<A> x) const { return opaque(opaque(x * scale) * factor); }
};

/// A function that gives `xhat / unit`. Where `eps` dwarfs the data, `xhat` itself could lose digits to
/// underflow that `gamma` would bring back, so `unit` is then small, and goes into `gamma`.
template <class A, class ToXhat>
struct Magnified {
  ToXhat to_xhat;
  Batch<A> unit;
};

inline void check_eps(const char* operation, double eps) {
  require(eps >= 0 && eps < infinity<double>, operation, "eps ", eps, " must be finite and not negative");
}

template <class A>
class Epsilon {
 public:
  Epsilon(const char* operation, double eps) {
    check_eps(operation, eps);
    root_ = static_cast<A>(std::sqrt(eps));
  }

  /// Whether `1 / sqrt(eps)` is in range, and with it every inverse deviation.
  bool bounds_inverse() const { return root_ >= 4 * least_normal<A>; }

  /// Beyond this scale, `eps` would overflow, and the data count for nothing beside it.
  Batch<A> largest_useful_scale() const { return scale_to_unit(Batch<A>(root_ * negligible)); }

  /// The `unit` of `Magnified` for a block at this scale.
  Batch<A> unit_at(Batch<A> scale) const {
    return select(scale > larger(largest_useful_scale(), Batch<A>(1)), Batch<A>(negligible), Batch<A>(1));
  }

  Batch<A> at(Batch<A> scale) const { return opaque(opaque(scale * root_) * opaque(scale * root_)); }

 private:
  static constexpr A negligible = power_of_two<A, -fraction_bits<A> - 7>;

  A root_;
};

/// `1 / sqrt(square)`, but 0 for 0: with no `eps`, a flat block stays flat.
template <class A>
Batch<A> inverse_root(Batch<A> square) {
  return select(square == A{0}, square, quotient<A>(1, square_root(square)));
}

/// To mean 0 and variance 1.
template <class A>
struct ToUnitVariance {
  using State = Deviations<A>;
  static constexpr bool centers = true;

  Epsilon<A> eps;
  A count;

  Standardizer<A> operator()(State state, auto... gain) const {
    // Without scaling, a flat block of huge values does not lose `eps` to underflow.
    const auto flat = (state.squares == A{0}) & (state.scale < A{1});
    state.mean = select(flat, state.unscaled_mean(), state.mean);
    state.scale = select(flat, Batch<A>(1), state.scale);
    state = state.limited(eps.largest_useful_scale());
    const auto factor = (inverse_root(quotient<A>(state.squares, count) + eps.at(state.scale)) * ... * gain);
    return {state.scale, -state.mean, factor, -state.mean_error * factor};
  }

  /// The share that each element has in the statistics.
  Batch<A> weight(const State&) const { return Batch<A>(1 / count); }
};

/// To a root mean square of 1.
template <class A>
struct ToUnitPower {
  using State = Squares<A>;
  static constexpr bool centers = false;

  Epsilon<A> eps;
  A count;

  Shrinker<A> operator()(State state, auto... gain) const {
    state = state.limited(eps.largest_useful_scale());
    return {state.scale,
            (inverse_root(quotient<A>(state.squares, count) + eps.at(state.scale)) * ... * gain)};
  }

  Batch<A> weight(const State&) const { return Batch<A>(1 / count); }
};

/// To a length of 1.
template <class A>
struct ToUnitLength {
  using State = Squares<A>;
  static constexpr bool centers = false;

  Epsilon<A> eps;

  Shrinker<A> operator()(State state) const {
    state = state.limited(eps.largest_useful_scale());
    return {state.scale, inverse_root(larger(eps.at(state.scale), state.squares))};
  }

  /// Where `eps` decides the length, the elements have no share in it.
  Batch<A> weight(State state) const {
    state = state.limited(eps.largest_useful_scale());
    return select(state.squares < eps.at(state.scale), Batch<A>(0), Batch<A>(1));
  }
};

template <template <class> class Rule, class A>
Rule<A> make_rule(const AnyCall auto& call, AxisSet axes, double eps) {
  if constexpr (requires { &Rule<A>::count; }) {
    return {{call.operation, eps}, static_cast<A>(call.size(axes))};
  } else {
    return {{call.operation, eps}};
  }
}

/// Stands for a gamma or beta that a norm does not have.
struct Absent : Lazy {
  using Value = float;
  static constexpr bool has_double = false;

  OperandSet operands() const { return 0; }

  template <class A>
  LANEWISE_INLINE auto reader(const Stream*) const {
    return [](const auto&) { return Absent{}; };
  }
};

template <class A>
Batch<A> affine(Batch<A> x, Batch<A> gamma, Batch<A> beta) {
  return multiply_add(x, gamma, beta);
}
template <class A>
Batch<A> affine(Batch<A> x, Batch<A> gamma, Absent = {}) {
  return opaque(x * gamma);
}
template <class A>
Batch<A> affine(Batch<A> x, Absent, Absent = {}) {
  return x;
}

template <class A>
Batch<A> affine(Batch<A> x, Absent, Batch<A> beta) {
  return x + beta;
}

template <class State, class A = typename State::Lane>
auto magnified(const auto& rule, const State& state) {
  auto unit = rule.eps.unit_at(state.scale);
  return Magnified<A, decltype(rule(state))>{rule(state, inverse_power(unit)), unit};
}

struct Normalized {
  auto operator()(const auto& block, auto x, auto gamma, auto beta) const {
    return affine(block.to_xhat(x), opaque(gamma * block.unit), beta);
  }
};

template <class A>
using Foldable = Magnified<A, Standardizer<A>>;

/// A block's function for `run_per_channel`.
template <class A>
Foldable<A> foldable(const ToUnitVariance<A>& rule, const Deviations<A>& state) {
  auto result = magnified(rule, state);
  result.to_xhat = result.to_xhat.balanced();
  // A flat block may be left with a large factor, and needs none.
  result.to_xhat.factor = select(state.squares == A{0}, state.squares, result.to_xhat.factor);
  return result;
}

/// Runs a reduction with the pass `y = xhat * gamma + beta`, whose parameters are folded into the node
/// `to_xhat`.
template <class A>
void run_per_channel(const Call& call, const auto& blocks, const ToUnitVariance<A>& rule, const auto& to_xhat,
                     const auto& x, const auto& gamma, const auto& beta, const auto& y,
                     const Pass& over_blocks = {}) {
  const auto compose = [](const Foldable<A>& block, Batch<A> factor, Batch<A> shift) {
    return block.to_xhat.then(opaque(factor * block.unit), shift);
  };
  const auto folded = mapping_with<A>(call, formula(compose, to_xhat, gamma, beta), Invoke{}, y, x);
  // Without `eps`, subnormal data leave a factor that may be too large to take `gamma`.
  const auto apart = mapping<A>(call, formula(Normalized{}, to_xhat, x, gamma, beta), y);
  blocks.run(rule.eps.bounds_inverse() ? folded.pass() : apart.rare_pass(), over_blocks);
}

/// Normalizes bound operands over `axes`.
template <template <class> class Rule, bool PerChannel, class X, class Gamma, class Beta, class Y>
void normalize(AnyCall auto& call, AxisSet axes, double eps, const X& x, const Gamma& gamma, const Beta& beta,
               const Y& y) {
  using A = RealType<X, Gamma, Beta, Y>;
  using State = typename Rule<A>::State;
  const auto rule = make_rule<Rule, A>(call, axes, eps);
  if constexpr (PerChannel) {
    const auto blocks =
        reduce<State>(call, axes, x, [rule](const State& state) { return foldable(rule, state); });
    run_per_channel(call, blocks, rule, blocks.statistics, x, gamma, beta, y);
  } else if constexpr (std::is_same_v<Gamma, Absent>) {
    reduce<State>(call, axes, x, rule).map(Invoke{}, y, x);
  } else {
    const auto finish = [rule](const State& state) { return magnified(rule, state); };
    reduce<State>(call, axes, x, finish).map(Normalized{}, y, x, gamma, beta);
  }
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
