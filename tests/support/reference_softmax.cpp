#include <algorithm>
#include <cmath>

#include "support/call.hpp"

namespace lanewise_test {
namespace {

using enum Role;
using Slots = std::vector<Slot>;
using Results = std::vector<Expected>;

Problem pose(Draw& draw) { return draw.over_axes(1, 1); }

Problem pose_labelled(Draw& draw) {
  Problem problem = pose(draw);
  Index& classes = problem.shape[position(problem.shape, problem.axis())];
  classes = std::max<Index>(classes, 1);
  if (draw.random.chance(0.5)) problem.ignore = draw.random.pick<Index>({-100, 0, classes - 1, classes});
  if (classes > 1) problem.smoothing = draw.random.pick({0.0, 0.0, 0.1, 0.5});
  return problem;
}

Problem pose_loss(Draw& draw) {
  Problem problem = pose_labelled(draw);
  problem.mean_loss = draw.random.chance(0.6);
  problem.batched = problem.batched && !problem.mean_loss;
  return problem;
}

Slots forward_slots(const Problem& p) {
  return {{"x", input, p.shape, Content::logits}, {"y", output, p.shape}};
}

Slots masked_slots(const Problem& p) {
  return {
      {"keep", input, p.shape, Content::mask}, {"x", input, p.shape, Content::data}, {"y", output, p.shape}};
}

template <Content forward_output>
Slots backward_slots(const Problem& p) {
  return {{"dy", input, p.shape, Content::gradient},
          {"y", input, p.shape, forward_output},
          {"dx", output, p.shape}};
}

template <Content x>
Slots labelled_slots(const Problem& p) {
  Slots all = {{"x", input, p.shape, x},
               {"labels", input, without(p.shape, p.axes), Content::labels},
               {"dx", output, p.shape}};
  if (x == Content::logits) all.push_back({"loss", returned, {}});
  return all;
}

/// `x - max`. It stays -infinity in a row that has nothing else.
Values shifted(const Values& x, const Shape& axes) {
  const Values top = max(x, axes);
  return x - where(equal(top, -infinity), 0, top);
}

Values log_softmax_of(const Values& x, const Shape& axes) {
  const Values gap = shifted(x, axes), total = sum(exp(gap), axes);
  return gap - log(where(equal(total, 0), 1, total));
}

Expected softmax_of(const Call& call, const Values& x) {
  const Values gap = shifted(x, call.problem.axes), weight = exp(gap), total = sum(weight, call.problem.axes);
  const Values y = weight / where(equal(total, 0), 1, total);
  const Real underflow = format(call.arithmetic()).smallest_normal;
  return {y, where(equal(gap, -infinity), 0, call.slack(y * (1 - gap)) + underflow)};
}

Results softmax(const Call& call) { return {softmax_of(call, call.values("x"))}; }

Results masked_softmax(const Call& call) {
  const Values scores = rounded(call.arithmetic(), call.values("x"), '*', 0.3f);
  return {softmax_of(call, where(call.values("keep"), scores, -infinity))};
}

Results log_softmax(const Call& call) {
  const Values y = log_softmax_of(call.values("x"), call.problem.axes);
  return {{y, call.slack(maximum(abs(y), 1))}};
}

// The gradients are held to the rule for sums: the magnitudes of their terms.

Results softmax_backward(const Call& call) {
  const Shape& axes = call.problem.axes;
  const Values dy = call.values("dy"), y = call.values("y");
  return {{y * (dy - sum(dy * y, axes)), call.slack(y * (abs(dy) + sum(abs(dy * y), axes)))}};
}

Results log_softmax_backward(const Call& call) {
  const Shape& axes = call.problem.axes;
  const Values dy = call.values("dy"), p = exp(call.values("y"));
  return {{dy - p * sum(dy, axes), call.slack(abs(dy) + p * sum(abs(dy), axes))}};
}

struct Labels {
  Values is_ignored;
  Values is_label;
};

Labels read_labels(const Call& call) {
  const Problem& p = call.problem;
  const Values labels = reshape(call.values("labels"), with_ones_at(p.shape, p.axes));
  const Values classes = count_up(with_ones_at(p.shape, other_axes(p.shape, p.axes)));
  return {equal(labels, p.ignore ? static_cast<Real>(*p.ignore) : not_a_number), equal(labels, classes)};
}

Results softmax_grad(const Call& call) {
  const auto [is_ignored, is_label] = read_labels(call);
  const Real alpha = call.problem.smoothing;
  const Values p = call.values("x"),
               target = where(is_label, 1 - alpha, alpha / (call.problem.block_size() - 1));
  return {{where(is_ignored, 0, p - target), where(is_ignored, 0, call.slack(p + target))}};
}

Results cross_entropy(const Call& call) {
  const Problem& problem = call.problem;
  const auto [is_ignored, is_label] = read_labels(call);
  const Values x = call.values("x");
  const Shape everything = all_axes(x.shape);
  const Real count = problem.mean_loss ? std::max<Real>(sum(1 - is_ignored, everything)[0], 1) : 1;
  const Real smoothing = problem.smoothing;
  const Values target = is_label * (1 - smoothing) + smoothing / problem.block_size();

  const Expected p = softmax_of(call, x);
  const Expected dx = {where(is_ignored, 0, (p.value - target) / count),
                       where(is_ignored, 0, p.slack / count + call.slack(target / count))};
  const Values surprise = where(equal(target * (1 - is_ignored), 0), 0, 0 - log_softmax_of(x, problem.axes));
  const Values losses = sum(target * surprise, problem.axes), loss = sum(losses, everything) / count;
  // A fully masked row has no distribution: its loss is infinite by `log_softmax`, and NaN in PyTorch.
  const Values sizes = where(equal(max(x, problem.axes), -infinity), not_a_number, maximum(losses, 1));
  const Values slack = call.slack(sum(where(is_ignored, 0, sizes), everything) / count);
  return {dx,
          {loss, slack + call.unless_overflowing(loss) + sum(call.unless_overflowing(surprise), everything)}};
}

}  // namespace

Operations softmax_operations() {
  return {
      {"softmax", pose, forward_slots, softmax},
      {"log_softmax", pose, forward_slots, log_softmax},
      {"softmax of where", pose, masked_slots, masked_softmax},
      {"softmax_backward", pose, backward_slots<Content::probabilities>, softmax_backward},
      {"log_softmax_backward", pose, backward_slots<Content::log_probabilities>, log_softmax_backward},
      {"softmax_grad", pose_labelled, labelled_slots<Content::probabilities>, softmax_grad},
      {"cross_entropy", pose_loss, labelled_slots<Content::logits>, cross_entropy},
  };
}

}  // namespace lanewise_test
