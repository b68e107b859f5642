// PyTorch's norms and softmax. A backward pass is given the statistics that its forward call saved.

#include "peers/aten.hpp"

namespace bench::aten {
namespace {

Tensor group_norm(const Operands& o, const Tensor& x, Index groups) {
  return at::group_norm(x, groups, o.in[1], o.in[2], norm_eps);
}

Tensor group_norm_silu(const Operands& o, const Tensor& x) {
  Tensor y = group_norm(o, x, o.number);
  return at::silu_(y);
}

Tensor batch_norm(const Tensor& x, const Operands& o) {
  return std::get<0>(at::native_batch_norm(x, o.in[1], o.in[2], o.in[3], o.in[4], false, 0, norm_eps));
}

Tensor rms_norm(const Tensor& x, const Tensor& gamma) { return at::rms_norm(x, {x.size(1)}, gamma, rms_eps); }

Tensor l2_norm(const Tensor& x, const Shape& axes) {
  return at::linalg_vector_norm(x, 2, axes, true).clamp_min_(1e-6);
}

Tensor dense(const Tensor& x) { return x.contiguous(x.suggest_memory_format()); }

Ways group_norm_backward(const Problem& problem) {
  const Operands saved(problem);
  const Index n = saved.in[1].size(0), c = saved.in[1].size(1), plane = saved.in[1].numel() / (n * c);
  const auto forward =
      at::native_group_norm(dense(saved.in[1]), saved.in[2], {}, n, c, plane, saved.number, norm_eps);
  return {way(problem, [=](const Operands& o) {
    return at::native_group_norm_backward(dense(o.in[0]), dense(o.in[1]), std::get<1>(forward),
                                          std::get<2>(forward), o.in[2], n, c, plane, o.number,
                                          {true, true, true});
  })};
}

Ways batch_norm_train_backward(const Problem& problem) {
  const Operands saved(problem);
  const auto forward = at::native_batch_norm(saved.in[1], saved.in[2], {}, {}, {}, true, 0, norm_eps);
  return {way(problem, [=](const Operands& o) {
    return at::native_batch_norm_backward(o.in[0], o.in[1], o.in[2], {}, {}, std::get<1>(forward),
                                          std::get<2>(forward), true, norm_eps, {true, true, true});
  })};
}

Ways layer_norm_backward(const Problem& problem) {
  const Operands saved(problem);
  const Tensor gamma = saved.in[2];
  const auto forward = at::native_layer_norm(saved.in[1], gamma.sizes(), gamma, gamma, norm_eps);
  return {way(problem, [=](const Operands& o) {
    return at::native_layer_norm_backward(o.in[0], o.in[1], gamma.sizes(), std::get<1>(forward),
                                          std::get<2>(forward), gamma, gamma, {true, true, true});
  })};
}

// PyTorch has no CPU kernel for the next two. These take fewer steps than its autograd would.

Ways rms_norm_backward(const Problem& problem) {
  const Tensor rstd = tensor(problem.in[1]).square().mean(1, true).add_(rms_eps).rsqrt_();
  return {way(problem, [=](const Operands& o) {
    const Tensor xhat = o.in[1] * rstd;
    Tensor scaled = o.in[0] * o.in[2];
    const Tensor projection = (scaled * xhat).mean(1, true);
    return std::tuple(scaled.addcmul_(xhat, projection, -1).mul_(rstd), (o.in[0] * xhat).sum(0));
  })};
}

Ways l2_normalize_backward(const Problem& problem) {
  const Tensor norm = l2_norm(tensor(problem.in[1]), problem.axes);
  const Tensor y = tensor(problem.in[1]) / norm;
  return {way(problem, [=](const Operands& o) {
    return at::addcmul(o.in[0], y, (o.in[0] * y).sum(o.axes, true), -1).div_(norm);
  })};
}

Ways batch_norm_qs8(const Problem& problem) {
  if (problem.in[0].rank() != 4) return {};
  const Tensor x = at::_make_per_tensor_quantized_tensor(tensor(problem.in[0]), quantum, 0);
  const auto y = std::make_shared<Tensor>();
  const auto run = [=, o = Operands(problem)] {
    y->reset();
    *y = at::quantized_batch_norm(x, o.in[1], o.in[2], o.in[3], o.in[4], norm_eps, quantum, 0);
  };
  return {{run, [=, out = tensor(problem.out[0])] { out.copy_(y->int_repr()); }}};
}

/// The kernels that `cross_entropy(logits, labels).backward()` runs.
std::tuple<Tensor, Tensor> cross_entropy(const Operands& o) {
  constexpr Index ignore = -100;
  const Tensor log_p = at::log_softmax(o.in[0], 1);
  const auto [loss, weight] = at::nll_loss_forward(log_p, o.in[1], {}, at::Reduction::Mean, ignore);
  const Tensor dlog_p =
      at::nll_loss_backward(at::ones_like(loss), log_p, o.in[1], {}, at::Reduction::Mean, ignore, weight);
  return {at::_log_softmax_backward_data(dlog_p, log_p, 1, log_p.scalar_type()), loss};
}

const Registration norms(
    Library::aten,
    {
        offer("group_norm", [](Operands& o) { return group_norm(o, o.in[0], o.number); }),
        offer("group_norm_silu", [](Operands& o) { return group_norm_silu(o, o.in[0]); }),
        offer("add_group_norm_silu", [](Operands& o) { return group_norm_silu(o, o.in[0] + o.in[3]); }),
        offer(
            "instance_norm", [](Operands& o) { return group_norm(o, o.in[0], o.in[0].size(1)); },
            [](Operands& o) {
              return at::instance_norm(o.in[0], o.in[1], o.in[2], {}, {}, true, 0, norm_eps, false);
            }),
        offer("batch_norm", [](Operands& o) { return batch_norm(o.in[0], o); }),
        offer("batch_norm_train",
              [](Operands& o) {
                return std::get<0>(at::native_batch_norm(o.in[0], o.in[1], o.in[2], o.out[1], o.out[2], true,
                                                         momentum, norm_eps));
              }),
        offer("layer_norm",
              [](Operands& o) {
                return at::layer_norm(o.in[0], o.in[1].sizes(), o.in[1], o.in[2], norm_eps);
              }),
        offer("rms_norm", [](Operands& o) { return rms_norm(o.in[0], o.in[1]); }),
        offer("add_rms_norm",
              [](Operands& o) {
                at::add_out(o.out[1], o.in[0], o.in[2]);
                return rms_norm(o.out[1], o.in[1]);
              }),
        offer("l2_normalize", [](Operands& o) { return o.in[0] / l2_norm(o.in[0], o.axes); }),
        {"batch_norm_qs8", batch_norm_qs8, {Type::f32}},
        {"group_norm_backward", group_norm_backward},
        {"batch_norm_train_backward", batch_norm_train_backward},
        {"layer_norm_backward", layer_norm_backward},
        {"rms_norm_backward", rms_norm_backward},
        {"l2_normalize_backward", l2_normalize_backward},
    });

const Registration softmax(
    Library::aten,
    {
        offer("softmax", [](Operands& o) { return at::softmax(o.in[0], o.axes[0]); }),
        offer("log_softmax", [](Operands& o) { return at::log_softmax(o.in[0], o.axes[0]); }),
        offer(
            "masked_softmax",
            [](Operands& o) {
              return at::softmax((o.in[0] * attention_scale).masked_fill_(o.in[1].logical_not(), -INFINITY),
                                 1);
            },
            [](Operands& o) {
              const Tensor bias = at::where(o.in[1], 0.0, -INFINITY).to(o.in[0].scalar_type());
              return at::softmax(at::add(bias, o.in[0], attention_scale), 1);
            }),
        offer("softmax_backward",
              [](Operands& o) {
                return at::_softmax_backward_data(o.in[0], o.in[1], o.axes[0], o.in[0].scalar_type());
              }),
        offer("log_softmax_backward",
              [](Operands& o) {
                return at::_log_softmax_backward_data(o.in[0], o.in[1], o.axes[0], o.in[0].scalar_type());
              }),
        offer("softmax_grad",
              [](Operands& o) { o.out[0].copy_(o.in[0]).scatter_(1, o.in[1].unsqueeze(1), -1, "add"); }),
        offer("cross_entropy", cross_entropy),
    });

}  // namespace
}  // namespace bench::aten
