#pragma once

// What all backward passes of norms share. With `g = dy * gamma`, and `w` each element's share in the
// statistics:
//
//     dbeta = sum(dy)
//     dgamma = sum(dy * xhat)
//     dx = (g - w * sum(g) - xhat * w * sum(g * xhat)) / deviation
//
// The work goes slab by slab, so that `x` and `dy` come from memory once. Each slab leaves partial
// parameter gradients, which are added up at the end.

#include <lanewise/engine/slabs.hpp>
#include <lanewise/ops/normalize.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

template <class A, class ToXhat>
struct BlockShape {
  ToXhat to_xhat;
  Batch<A> weight;
};

/// The function that gives a block's `dx`.
template <class A, class ToXhat>
struct BlockSlope {
  ToXhat to_xhat;
  Batch<A> minus_mean;        // Of `g`, if the norm centers.
  Batch<A> minus_projection;  // Of `g` on `xhat`.

  Batch<A> operator()(Batch<A> x, Batch<A> dy, auto gamma) const {
    const auto centered = affine(dy, gamma, minus_mean);
    return opaque(opaque(multiply_add(to_xhat(x), minus_projection, centered) * to_xhat.factor) *
                  to_xhat.scale);
  }
};

/// The same for one channel, with what is constant in the block multiplied out.
template <class A>
struct ChannelSlope {
  Standardizer<A> correction;  // Takes `x` to what is added to `g`.
  Batch<A> gamma;
  Batch<A> factor;

  /// The block's `to_xhat` must be balanced.
  static ChannelSlope of(const BlockSlope<A, Standardizer<A>>& block, Batch<A> weight) {
    return {block.to_xhat.then(block.minus_projection, block.minus_mean), weight, block.to_xhat.factor};
  }

  Batch<A> operator()(Batch<A> x, Batch<A> dy) const {
    return opaque(opaque(multiply_add(dy, gamma, correction(x)) * factor) * correction.scale);
  }
};

struct JustSums {
  auto operator()(const auto& totals) const { return totals.sums; }
};

/// The partial sums of `dbeta` and `dgamma`: one pair for each slab and parameter.
template <class A>
class ParameterPartials {
 public:
  using Pair = Batches<A, 2>;

  ParameterPartials(const Call& call, const Slabs& slabs, OperandSet gradients)
      : axes(varying_axes(call, gradients)),
        call_(call, call.on),
        wanted_(gradients != 0),
        pairs_(over_slabs(call_, slabs, axes), wanted_ ? call.all_axes() : 0, 0) {}

  /// Sums a slab's `terms` into its place.
  template <Accumulator State>
  void collect(Call& slab, const PerAxis& place, const PerAxis& origin, const auto& terms) const {
    if (!wanted_) return;
    const auto target = Statistics<A, Pair>::add_to(slab);
    Operand& operand = slab.operands[target.index] = call_.operands[pairs_.statistics.index];
    for (int axis = 0; axis < slab.rank; ++axis) {
      operand.address += axes >> axis & 1 ? origin[axis] * operand.strides[axis]
                                          : place[axis] * std::exchange(operand.strides[axis], 0);
    }
    reduce<State>(slab, slab.all_axes() & ~axes, terms, JustSums{}).store(target);
  }

  template <class Target>
  void finish(std::size_t which, const Target& target) {
    if constexpr (!std::is_same_v<Target, Discard>) {
      const AxisSet summed = call_.all_axes() & ~varying_axes(call_, target.operands() & call_.written);
      reduce<Totals<A, 1>>(call_, summed, pairs_.statistics.field(which), [](const Totals<A, 1>& x) {
        return x.sums[0];
      }).store(target);
    }
  }

  const AxisSet axes;  // Along which the parameters vary.

 private:
  static Call& over_slabs(Call& call, const Slabs& slabs, AxisSet parameter_axes) {
    for (const int axis : Members{call.all_axes() & ~parameter_axes}) call.extents[axis] = slabs.counts[axis];
    call.tee_count = 0;
    return call;
  }

  Call call_;
  bool wanted_;
  Temporary<A, Pair> pairs_;
};

/// With `PerChannel`, the terms are first summed over the axes `spatial`, along which gamma is
/// constant, and all further sums are taken of those few numbers.
template <template <class> class Rule, bool PerChannel, class DY, class X, class Gamma, class DX,
          class DGamma, class DBeta>
void normalize_backward(Call& call, AxisSet axes, AxisSet spatial, double eps, const DY& dy, const X& x,
                        const Gamma& gamma, const DX& dx, const DGamma& dgamma, const DBeta& dbeta) {
  using A = RealType<DY, X, Gamma, DX, DGamma, DBeta>;
  using State = typename Rule<A>::State;
  using ToXhat = std::invoke_result_t<Rule<A>, State>;
  using Shape = BlockShape<A, ToXhat>;
  using Slope = BlockSlope<A, ToXhat>;
  using Pair = Batches<A, 2>;

  const auto rule = make_rule<Rule, A>(call, axes, eps);
  const AxisSet kept = call.all_axes() & ~axes;
  const auto to_shape = [rule](const State& state) {
    if constexpr (PerChannel) {
      return Shape{rule(state).balanced(), rule.weight(state)};
    } else {
      return Shape{rule(state), rule.weight(state)};
    }
  };
  const auto to_terms = [](const Shape& shape, auto input, auto incoming, auto factor) {
    return Pair{affine(incoming, factor), shape.to_xhat(input)};
  };
  const auto times_gamma = [](const Pair& terms, auto factor) {
    return Pair{affine(terms[0], factor), affine(terms[1], factor)};
  };
  const auto to_slope = [](const Pair& sums, const Shape& shape) {
    return Slope{shape.to_xhat, Rule<A>::centers ? -shape.weight * sums[0] : Batch<A>(0),
                 -shape.weight * sums[1]};
  };
  constexpr bool has_parameters = !std::is_same_v<Gamma, Absent>;

  isolate(call, [&] {
    const OperandSet gradients = (dgamma.operands() | dbeta.operands()) & call.written;
    // Enough blocks in a slab that its partial sums are few beside it.
    const Index slab_size = greater(131072, 32 * call.size(axes & varying_axes(call, gradients)));
    const Slabs slabs(call, kept, leading_operand(call, x.operands(), call.all_axes())->strides, slab_size);
    ParameterPartials<A> partials(call, slabs, gradients);

    slabs.for_each([&](Call& slab, const PerAxis& place, const PerAxis& origin) {
      const Temporary<A, Shape> shapes(slab, kept, x.operands());
      reduce<State>(slab, axes, x, to_shape).store(shapes.statistics);

      if constexpr (PerChannel) {
        const AxisSet channels = slab.all_axes() & ~spatial;
        // Repeated for each channel, the statistics let groups and their channels be walked as one axis.
        const Temporary<A, Shape> channel_shapes(slab, channels, 0);
        const Temporary<A, Pair> channel_sums(slab, channels, 0);
        const Temporary<A, ChannelSlope<A>> slopes(slab, channels, 0);
        slab.without(spatial, [&] {
          run_pass(slab, mapping<A>(slab, shapes.statistics, channel_shapes.statistics).pass());
        });
        reduce<WeightedTotals<A>>(slab, spatial, formula(to_terms, Held{}, cached(x), dy, Absent{}),
                                  JustSums{}, channel_shapes.statistics)
            .store(channel_sums.statistics);
        slab.without(spatial, [&] {
          partials.template collect<Totals<A, 2>>(slab, place, origin, channel_sums.statistics);
          const auto to_channel_slope = [=](const Pair& sums, const Shape& shape, Batch<A> factor) {
            return ChannelSlope<A>::of(to_slope(sums, shape), factor);
          };
          reduce<Totals<A, 2>>(slab, axes, formula(times_gamma, channel_sums.statistics, gamma), JustSums{})
              .map(to_channel_slope, slopes.statistics, channel_shapes.statistics, gamma);
        });
        run_pass(slab, mapping_with<A>(slab, slopes.statistics, Invoke{}, dx, x, dy).pass());
      } else {
        if constexpr (has_parameters)
          partials.template collect<WeightedTotals<A>>(
              slab, place, origin, formula(to_terms, shapes.statistics, cached(x), dy, Absent{}));
        const auto sums = reduce<WeightedTotals<A>>(
            slab, axes, cached(formula(to_terms, Held{}, x, dy, gamma)), JustSums{}, shapes.statistics);
        const auto slopes = formula(to_slope, sums.statistics, shapes.statistics);
        sums.run(mapping_with<A>(slab, slopes, Invoke{}, dx, x, dy, gamma).pass(), {});
      }
    });
    partials.finish(0, dbeta);
    partials.finish(1, dgamma);
  });
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
