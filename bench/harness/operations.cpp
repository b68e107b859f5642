// The operands of every operation. Each comment names the inputs, then the outputs, in their order.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "harness/operands.hpp"

namespace bench {
namespace {

/// x -> y
void unary(Operands& add) {
  add.data();
  add.output();
}

/// x, `Count` vectors along axis 1 (gamma, beta, mean, variance) -> y
template <int Count>
void norm(Operands& add) {
  unary(add);
  for (int i = 0; i < Count; ++i) add.parameter(1);
}

/// x, gamma, beta, skip -> y
void add_group_norm(Operands& add) {
  norm<2>(add);
  add.data();
}

/// x, gamma, residual -> y, x + residual
void add_rms_norm(Operands& add) {
  norm<1>(add);
  add.data();
  add.output();
}

/// x, gamma, beta -> y, running mean, running variance
void batch_norm_train(Operands& add) {
  norm<2>(add);
  add.output(add.type(), {add.shape()[1]});
  add.output(add.type(), {add.shape()[1]});
}

/// int8 x, gamma, beta, mean, variance -> int8 y
void batch_norm_qs8(Operands& add) {
  add.noise(Type::i8, 0, 30);
  for (int i = 0; i < 4; ++i) add.parameter(1);
  add.output(Type::i8);
}

/// dy, x, gamma -> dx, `Count` parameter gradients
template <int Count>
void norm_backward(Operands& add) {
  add.data();
  norm<std::min(Count, 1)>(add);
  for (int i = 0; i < Count; ++i) add.output(add.type(), {add.shape()[1]});
}

/// scores, keep -> y
void masked_softmax(Operands& add) {
  unary(add);
  const Index columns = add.shape()[1];
  const auto padding = [&](Index column) { return column <= columns * 3 / 4 ? 1.0 : 0.0; };
  add.input(Array(Type::mask, {columns}).fill(padding));
}

void probabilities(Operands& add) {
  const double share = 1 / static_cast<double>(add.block_size());
  add.noise(share, share / 4);
}

/// dy, y -> dx
void softmax_backward(Operands& add) {
  unary(add);
  probabilities(add);
}

/// dy, y -> dx
void log_softmax_backward(Operands& add) {
  unary(add);
  add.noise(-std::log(static_cast<double>(add.block_size())), 0.25);
}

/// probabilities, labels -> dx
void softmax_grad(Operands& add) {
  probabilities(add);
  add.integers(add.shape()[0], add.shape()[1]);
  add.output();
}

/// logits, labels -> dlogits, loss
void cross_entropy(Operands& add) {
  unary(add);
  add.integers(add.shape()[0], add.shape()[1]);
  add.output(Type::f64, {1});
}

/// `Inputs` tensors -> `Outputs` results, with the reduced axes kept as 1
template <int Inputs = 1, int Outputs = 1>
void reduction(Operands& add) {
  for (int i = 0; i < Inputs; ++i) add.data();
  for (int i = 0; i < Outputs; ++i) add.output(add.type(), add.reduced_shape());
}

/// x -> products, which stay near 1
void prod(Operands& add) {
  add.noise(1, 1 / (4 + static_cast<double>(add.block_size()) / 64));
  add.output(add.type(), add.reduced_shape());
}

/// x -> indices
void arg_reduction(Operands& add) {
  add.data();
  add.output(Type::i64, add.reduced_shape());
}

/// x -> counts
void count_nonfinite(Operands& add) {
  arg_reduction(add);
  add.problem.in[0].set(0, INFINITY);
}

Shape table_shape(const Operands& add) { return {add.problem.number, add.shape()[1]}; }

/// Scatters consecutive numbers over the table, without collisions: the factor is prime.
Index scattered(const Operands& add, Index number) { return number * 2147483647 % add.problem.number; }

/// Adds indices that follow Zipf's law, as tokens do. Returns the bytes of the table that they touch.
Index tokens(Operands& add) {
  std::unordered_set<Index> distinct;
  add.input(Array(Type::i64, {add.shape()[0]}).fill([&](Index) {
    const Index row = scattered(add, add.random.log_between(1, add.problem.number));
    return static_cast<double>(*distinct.insert(row).first);
  }));
  return std::ssize(distinct) * add.shape()[1] * element_bytes(add.type());
}

/// indices, table -> rows
void embedding(Operands& add) {
  const Index touched = tokens(add);
  add.input(Array(add.type(), table_shape(add)).fill_noise(1, 0, 1));
  add.problem.reads.back().bytes = touched;
  add.output();
}

/// indices, gradient -> table
void embedding_grad(Operands& add) {
  const Index touched = tokens(add);
  add.data();
  add.output(add.type(), table_shape(add));
  add.problem.writes.back().bytes = touched;
  add.problem.reads.push_back(add.problem.writes.back());
}

/// sorted indices, gradient, positions -> table
void embedding_grad_sorted(Operands& add) {
  embedding_grad(add);
  const Index count = add.shape()[0];
  Index* const indices = add.problem.in[0].as<Index>();
  Index* const positions = add.input(Array(Type::i64, {count})).as<Index>();
  std::iota(positions, positions + count, 0);
  std::ranges::sort(positions, positions + count, {}, [=](Index at) { return std::pair(indices[at], at); });
  std::sort(indices, indices + count);
}

/// indices, gradient -> distinct rows, their sums
void embedding_grad_sparse(Operands& add) {
  const Index touched = tokens(add);
  add.data();
  add.output(Type::i64, {add.shape()[0]});
  add.output();
  add.problem.writes.back().bytes = touched;
}

/// indices, rows -> table. Peers leave the winner among duplicates open, so a batch within the table has
/// none.
void index_fill(Operands& add) {
  add.input(Array(Type::i64, {add.shape()[0]}).fill([&](Index i) {
    return static_cast<double>(scattered(add, i));
  }));
  add.data();
  add.output(add.type(), table_shape(add));
  Traffic& written = add.problem.writes.back();
  written.bytes = std::min(written.bytes, product(add.shape()) * element_bytes(add.type()));
}

/// keys or segments, values -> both, sorted
void sort(Operands& add) {
  add.integers(add.shape()[0], add.problem.number);
  add.data();
  add.output(Type::i64);
  add.output();
}

/// x -> values, indices
void top_k(Operands& add) {
  add.data();
  add.output(add.type(), {add.shape()[0], add.problem.number});
  add.output(Type::i64, {add.shape()[0], add.problem.number});
}

/// a, b -> c. Arithmetic bounds it, so it has no memory limit.
void batch_gemm(Operands& add) {
  add.data();
  add.input(Array(add.type(), {add.shape()[0], add.shape()[2], add.problem.number}).fill_noise(1, 0, 1));
  add.output(add.type(), {add.shape()[0], add.shape()[1], add.problem.number});
  add.problem.reads.clear();
  add.problem.writes.clear();
}

/// a transposed view of x -> y
void transpose(Operands& add) {
  add.data();
  Array& x = add.problem.in[0];
  std::ranges::reverse(x.shape);
  std::ranges::reverse(x.strides);
  add.output(add.type(), x.shape);
}

/// x, gate, h -> x + sigmoid(gate) * h
void gated_residual(Operands& add) {
  unary(add);
  add.data();
  add.data();
}

/// x -> uint8
void quantize(Operands& add) {
  add.data();
  add.output(Type::u8);
}

/// uint8 -> y
void dequantize(Operands& add) {
  add.noise(Type::u8, zero_point, 30);
  add.output();
}

}  // namespace

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all{
      {"group_norm", Form::groups, norm<2>},
      {"group_norm_silu", Form::groups, norm<2>},
      {"add_group_norm_silu", Form::groups, add_group_norm},
      {"group_norm_backward", Form::groups, norm_backward<2>},
      {"instance_norm", Form::channels, norm<2>},
      {"batch_norm", Form::channels, norm<4>},
      {"batch_norm_qs8", Form::channels, batch_norm_qs8},
      {"batch_norm_train", Form::channels, batch_norm_train},
      {"batch_norm_train_backward", Form::channels, norm_backward<2>},
      {"layer_norm", Form::last_axis, norm<2>},
      {"layer_norm_backward", Form::last_axis, norm_backward<2>},
      {"rms_norm", Form::last_axis, norm<1>},
      {"add_rms_norm", Form::last_axis, add_rms_norm},
      {"rms_norm_backward", Form::last_axis, norm_backward<1>},
      {"l2_normalize", Form::one_axis, unary},
      {"l2_normalize_backward", Form::one_axis, norm_backward<0>},
      {"softmax", Form::one_axis, unary},
      {"log_softmax", Form::one_axis, unary},
      {"masked_softmax", Form::last_axis, masked_softmax},
      {"softmax_backward", Form::one_axis, softmax_backward},
      {"log_softmax_backward", Form::one_axis, log_softmax_backward},
      {"softmax_grad", Form::last_axis, softmax_grad},
      {"cross_entropy", Form::last_axis, cross_entropy},
      {"sum", Form::any_axes, reduction},
      {"mean", Form::any_axes, reduction},
      {"mean_spatial", Form::spatial, reduction},
      {"prod", Form::any_axes, prod},
      {"asum", Form::any_axes, reduction},
      {"dot", Form::all_axes, reduction<2>},
      {"min", Form::any_axes, reduction},
      {"max", Form::any_axes, reduction},
      {"argmin", Form::one_axis, arg_reduction},
      {"argmax", Form::one_axis, arg_reduction},
      {"count_nonfinite", Form::any_axes, count_nonfinite},
      {"var", Form::any_axes, reduction},
      {"stddev", Form::any_axes, reduction},
      {"mean_var", Form::any_axes, reduction<1, 2>},
      {"moments", Form::any_axes, reduction<1, 2>},
      {"nrm2", Form::any_axes, reduction},
      {"distance", Form::any_axes, reduction<2>},
      {"logsumexp", Form::any_axes, reduction},
      {"embedding", Form::table, embedding},
      {"embedding_grad", Form::table, embedding_grad},
      {"embedding_grad_sorted", Form::table, embedding_grad_sorted},
      {"embedding_grad_sparse", Form::table, embedding_grad_sparse},
      {"index_fill", Form::table, index_fill},
      {"sort_by_key", Form::keys, sort},
      {"segmented_sort", Form::keys, sort},
      {"top_k", Form::top, top_k},
      {"batch_gemm", Form::matrices, batch_gemm},
      {"copy", Form::all_axes, unary},
      {"transpose", Form::last_axis, transpose},
      {"gated_residual", Form::all_axes, gated_residual},
      {"bias_gelu", Form::last_axis, norm<1>},
      {"quantize", Form::all_axes, quantize},
      {"dequantize", Form::all_axes, dequantize},
  };
  return all;
}

}  // namespace bench
