#pragma once

// The operations that take class labels.

#include <lanewise/ops/labels.hpp>
#include <lanewise/ops/softmax.hpp>
#include <lanewise/ops/sum.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct SoftmaxGradOptions {
  Integer axis = -1;
  OptionalInteger ignore = {};
  double alpha = 0;
  Executor on = {};
};

/// How the losses of the rows that are not ignored are combined.
enum class Reduction { mean, sum };

struct CrossEntropyOptions {
  Integer axis = -1;
  OptionalInteger ignore = {};
  double label_smoothing = 0;
  Reduction reduction = Reduction::mean;
  Executor on = {};
};

namespace detail {

/// What the loss of a row needs, from pairs of a logit and that logit if it is at the label, else 0.
template <class A>
struct LossTerms {
  using Lane = A;
  static constexpr int effort = Exponentials<A>::effort;
  static constexpr A gap_scale = power_of_two<A, -32>;  // So that the sum of a row's gaps cannot overflow.

  Exponentials<A> exponentials;
  Batch<A> at_label;
  Batch<A> gaps;  // The sum of `shift - x`, which unlike that of `x` has no offset to cancel.
  Batch<A> count;

  static LossTerms none() { return {Exponentials<A>::none(), Batch<A>(0), Batch<A>(0), Batch<A>(0)}; }

  LossTerms merge(const LossTerms& other) const {
    auto merged = exponentials.merge(other.exponentials);
    const auto gaps_from = [&](const LossTerms& part) {
      return multiply_add(opaque(merged.shift * gap_scale) - opaque(part.exponentials.shift * gap_scale),
                          part.count, part.gaps);
    };
    return {merged, at_label + other.at_label, gaps_from(*this) + gaps_from(other), count + other.count};
  }

  LANEWISE_INLINE static auto logits(const auto& bundle) {
    return bundle.through([](const Batches<A, 2>& pair) { return pair[0]; });
  }
  LANEWISE_INLINE static Batch<A> prepare(const auto& bundle) {
    return Exponentials<A>::prepare(logits(bundle));
  }

  LANEWISE_INLINE static LossTerms of(const auto& bundle, Batch<A> top) {
    const auto add = [](const auto& so_far, const Batches<A, 2>& pair, Batch<A> shift) {
      return Batches<A, 3>{Exponentials<A>::add_term(so_far[0], pair[0], shift), so_far[1] + pair[1],
                           so_far[2] + multiply_add(pair[0], Batch<A>(-gap_scale), shift * gap_scale)};
    };
    auto [sum, chosen, distances] = bundle.template fold<Adding<A, 3>, Fold::prepared_again>(add, top);
    return {{top, sum}, chosen, distances, Batch<A>(static_cast<A>(bundle.length))};
  }

  Batch<A> loss(A smoothing) const {
    Batch<A> result = exponentials.by_kind(exponentials.log_sum(), not_a_number<A>);
    if (smoothing < 1) result = multiply_add(exponentials.shift - at_label, Batch<A>(1 - smoothing), result);
    if (smoothing > 0)
      result = multiply_add(quotient<A>(gaps, count), Batch<A>(smoothing / gap_scale), result);
    return result;
  }
};

template <class A>
struct RowLoss {
  ToProbability<A> to_probability;
  Batch<A> loss;
};

template <class A>
struct LabelledRow {
  Batch<A> shift;
  Batch<A> factor;  // Takes an exponential to its probability, times the weight of a row.
  Batch<A> label;
};

}  // namespace detail

/// The gradient of the loss with respect to the logits, from the probabilities `p` of `K` classes: `p -
/// 1 + alpha` at the label, `p - alpha / (K - 1)` elsewhere, and zeros where the label is `ignore`.
/// `labels` has the shape of `p` without `axis`.
///
/// Errors: a wrong shape or axis, a label outside `[0, K)` that is not ignored, an `alpha` outside `[0,
/// 1]`.
template <Expression P, Expression LabelsGiven, Sink DX>
void softmax_grad(const P& p, const LabelsGiven& labels, DX&& dx, const SoftmaxGradOptions& options = {}) {
  using namespace detail;
  const Dims& shape = shape_of("softmax_grad", p);
  Call call("softmax_grad", shape, options.on);
  require_fraction(call, "alpha", options.alpha);
  const auto input = bind_numbers(call, p);
  const auto output = bind_result(call, "dx", dx);
  using A = RealType<decltype(input), decltype(output)>;
  const Labels<A> rows(call, labels, options.axis, options.ignore);

  const auto gradient =
      [alpha = static_cast<A>(options.alpha),
       share = static_cast<A>(options.alpha / static_cast<double>(greater(rows.classes - 1, 1)))](
          Batch<A> label, Batch<A> probability, Batch<A> position) {
        return select(is_counted(label),
                      select(is_at(label, position), opaque(probability - A{1}) + alpha, probability - share),
                      Batch<A>(0));
      };
  run_pass(call, mapping_with<A>(call, rows.label, gradient, output, input, rows.position).pass());
}

/// Returns the cross-entropy loss of `logits` and writes its gradient, as PyTorch defines both. The
/// target of a row is `1 - label_smoothing` at its label, plus `label_smoothing / K` everywhere. Rows
/// whose label is `ignore` have no loss and no gradient, and do not count in the mean.
///
/// Errors: those of `softmax_grad`, and a `label_smoothing` outside `[0, 1]`.
template <Expression Logits, Expression LabelsGiven, Sink DLogits>
double cross_entropy(const Logits& logits, const LabelsGiven& labels, DLogits&& dlogits,
                     const CrossEntropyOptions& options = {}) {
  using namespace detail;
  const Dims& shape = shape_of("cross_entropy", logits);
  Call call("cross_entropy", shape, options.on);
  const double smoothing = options.label_smoothing;
  require_fraction(call, "label_smoothing", smoothing);
  const auto input = bind_numbers(call, logits);
  const auto output = bind_result(call, "dlogits", dlogits);
  using A = RealType<decltype(input), decltype(output)>;
  const Labels<A> rows(call, labels, options.axis, options.ignore);

  const Scratch<A> memory(rows.shape.product());
  View<A> losses(memory.data(), rows.shape);
  const auto loss_sink = bind_output(Binder{call, call.all_axes() & ~(1u << rows.axis)}, losses);
  const double weight =
      options.reduction == Reduction::mean ? 1 / static_cast<double>(greater(rows.counted, 1)) : 1;
  const double share = smoothing / static_cast<double>(greater(rows.classes, 1));

  const auto to_pair = [](Batch<A> label, Batch<A> x, Batch<A> position) {
    return Batches<A, 2>{x, select(is_at(label, position), x, Batch<A>(0))};
  };
  const auto finish = [smoothing = static_cast<A>(smoothing)](const LossTerms<A>& terms) {
    return RowLoss<A>{ToProbability<A>::from(terms.exponentials), terms.loss(smoothing)};
  };
  const auto to_loss = [weight = static_cast<A>(weight)](const RowLoss<A>& row, Batch<A> label) {
    return select(is_counted(label), row.loss * weight, Batch<A>(0));
  };
  const auto with_label = [weight = static_cast<A>(weight)](const RowLoss<A>& row, Batch<A> label) {
    return LabelledRow<A>{row.to_probability.shift, opaque(row.to_probability.factor * weight), label};
  };
  const auto gradient = [at_label = static_cast<A>((1 - smoothing + share) * weight),
                         elsewhere = static_cast<A>(share * weight)](const LabelledRow<A>& row, Batch<A> x,
                                                                     Batch<A> position) {
    const auto target = select(is_at(row.label, position), Batch<A>(at_label), Batch<A>(elsewhere));
    return select(is_counted(row.label),
                  multiply_subtract(quick_exponential(opaque(x) - row.shift), row.factor, target),
                  Batch<A>(0));
  };
  const auto blocks = reduce<LossTerms<A>>(
      call, 1u << rows.axis, formula(to_pair, Held{}, input, rows.position), finish, rows.label);
  const auto labelled = formula(with_label, blocks.statistics, rows.label);
  blocks.run(mapping_with<A>(call, labelled, gradient, output, input, rows.position).pass(),
             blocks.per_block(to_loss, loss_sink, rows.label).pass());
  return static_cast<double>(sum(losses, {.on = options.on}));
}

}  // namespace lanewise::inline LANEWISE_ISA
