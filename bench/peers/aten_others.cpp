// PyTorch's reductions, tables, sorts, matrix product and element-wise operations.

#include "peers/aten.hpp"

namespace bench::aten {
namespace {

Tensor norm(const Tensor& x, int order, const Shape& axes) { return at::linalg_vector_norm(x, order, axes); }

Tensor prod(const Operands& o) {
  if (std::ssize(o.axes) == o.in[0].dim()) return o.in[0].prod();
  Tensor result = o.in[0];
  for (const Index axis : o.axes) result = result.prod(axis, true);
  return result;
}

std::tuple<Tensor, Tensor> mean_var(const Operands& o) {
  const auto [variance, mean] = at::var_mean(o.in[0], o.axes, 0);
  return {mean, variance};
}

const Registration reductions(
    Library::aten,
    {
        offer("sum", [](Operands& o) { at::sum_out(o.out[0], o.in[0], o.axes, true); }),
        offer("mean", [](Operands& o) { return at::mean(o.in[0], o.axes); }),
        offer("mean_spatial", [](Operands& o) { return at::mean(o.in[0], o.axes); }),
        offer("prod", prod),
        offer(
            "asum", [](Operands& o) { return norm(o.in[0], 1, o.axes); },
            [](Operands& o) { return o.in[0].abs().sum(o.axes); }),
        offer(
            "dot", [](Operands& o) { return at::dot(o.in[0].flatten(), o.in[1].flatten()); },
            [](Operands& o) { return (o.in[0] * o.in[1]).sum(); }),
        offer("min", [](Operands& o) { at::amin_out(o.out[0], o.in[0], o.axes, true); }),
        offer("max", [](Operands& o) { at::amax_out(o.out[0], o.in[0], o.axes, true); }),
        offer(
            "argmin", [](Operands& o) { return at::argmin(o.in[0], o.axes[0]); },
            [](Operands& o) { return std::get<1>(at::min(o.in[0], o.axes[0])); }),
        offer(
            "argmax", [](Operands& o) { return at::argmax(o.in[0], o.axes[0]); },
            [](Operands& o) { return std::get<1>(at::max(o.in[0], o.axes[0])); }),
        offer("count_nonfinite",
              [](Operands& o) { return at::count_nonzero(at::isfinite(o.in[0]).logical_not_(), o.axes); }),
        offer("var", [](Operands& o) { return at::var(o.in[0], o.axes, 0); }),
        offer("stddev", [](Operands& o) { return at::std(o.in[0], o.axes, 0); }),
        offer("mean_var", mean_var),
        offer("moments", mean_var),
        offer("nrm2", [](Operands& o) { return norm(o.in[0], 2, o.axes); }),
        offer("distance", [](Operands& o) { return norm(o.in[0] - o.in[1], 2, o.axes); }),
        offer("logsumexp", [](Operands& o) { return at::logsumexp(o.in[0], o.axes); }),
    });

Ways embedding_grad_sparse(const Problem& problem) {
  const Operands o(problem);
  const auto sparse = std::make_shared<Tensor>();
  const auto run = [=] {
    sparse->reset();
    *sparse = at::embedding_sparse_backward(o.in[1], o.in[0], o.number, -1, false).coalesce();
  };
  const auto finish = [=] {
    o.out[0].narrow(0, 0, sparse->_nnz()).copy_(sparse->indices()[0]);
    o.out[1].narrow(0, 0, sparse->_nnz()).copy_(sparse->values());
  };
  // PyTorch sums in the element type, which in 16 bits leaves nothing to compare for a frequent row.
  return {{run, finish, element_bytes(problem.spec.type) == 2 ? 1U : 2U}};
}

std::tuple<Tensor, Tensor> sort_by_key(const Tensor& keys, const Tensor& values) {
  const auto [sorted, order] = at::sort(keys, /*stable=*/std::optional(true), 0, false);
  return {sorted, values.gather(0, order)};
}

const Registration tables(
    Library::aten,
    {
        offer("embedding", [](Operands& o) { at::index_select_out(o.out[0], o.in[1], 0, o.in[0]); }),
        offer("embedding_grad", [](Operands& o) { o.out[0].index_add_(0, o.in[0], o.in[1]); }),
        offer("embedding_grad_sorted",
              [](Operands& o) { o.out[0].index_add_(0, o.in[0], o.in[1].index_select(0, o.in[2])); }),
        {"embedding_grad_sparse", embedding_grad_sparse},
        offer("index_fill", [](Operands& o) { o.out[0].index_copy_(0, o.in[0], o.in[1]); }),
        offer("sort_by_key", [](Operands& o) { return sort_by_key(o.in[0], o.in[1]); }),
        offer("segmented_sort",
              [](Operands& o) {
                const auto [values, segments] = sort_by_key(o.in[1], o.in[0]);
                return sort_by_key(segments, values);
              }),
        // Only the values are checked: PyTorch leaves the order of ties open.
        offer("top_k", [](Operands& o) { return std::get<0>(at::topk(o.in[0], o.number)); }),
    });

Ways quantize(const Problem& problem) {
  const Operands o(problem);
  const auto q = std::make_shared<Tensor>();
  const auto run = [=] {
    q->reset();
    *q = at::quantize_per_tensor(o.in[0], quantum, zero_point, at::kQUInt8);
  };
  return {{run, [=] { o.out[0].copy_(q->int_repr()); }}};
}

Ways dequantize(const Problem& problem) {
  const Tensor q = at::_make_per_tensor_quantized_tensor(tensor(problem.in[0]), quantum, zero_point);
  return {way(problem, [=](const Operands&) { return q.dequantize(); })};
}

void copy(Operands& o) { o.out[0].copy_(o.in[0]); }

const Registration others(
    Library::aten,
    {
        offer("batch_gemm", [](Operands& o) { at::bmm_out(o.out[0], o.in[0], o.in[1]); }),
        offer("copy", copy),
        offer("transpose", copy),
        offer("gated_residual",
              [](Operands& o) {
                at::addcmul_out(o.out[0], o.in[0], at::sigmoid_out(o.out[0], o.in[1]), o.in[2]);
              }),
        offer("bias_gelu", [](Operands& o) { at::gelu_(at::add_out(o.out[0], o.in[0], o.in[1])); }),
        {"quantize", quantize, {Type::f32}},
        {"dequantize", dequantize, {Type::f32}},
    });

}  // namespace
}  // namespace bench::aten
