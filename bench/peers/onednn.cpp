// oneDNN's side. Primitives are built and their arguments bound outside the timed call.

#include <oneapi/dnnl/dnnl.hpp>

#include <string_view>
#include <tuple>

#include "harness/library.hpp"

namespace bench {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Flags = dnnl::normalization_flags;

constexpr auto inference = dnnl::prop_kind::forward_inference;
constexpr auto training = dnnl::prop_kind::forward_training;
constexpr auto backward = dnnl::prop_kind::backward;
constexpr auto eps = static_cast<float>(norm_eps);
constexpr bool allow_empty = true;

const Flags affine = Flags::use_scale | Flags::use_shift;
const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);

memory::desc desc(const Array& array) {
  using enum memory::data_type;
  constexpr std::array types{f32, f64, f16, bf16, undef, s32, s8, u8, undef};
  return {array.shape, types.at(static_cast<std::size_t>(array.type)), array.strides};
}

Array filled(Type type, Index length, double value) {
  return Array(type, {length}).fill([=](Index) { return value; });
}

/// oneDNN takes parameters as `float`.
Array wide(const Array& parameter) { return parameter.converted(Type::f32); }

using Arguments = std::vector<std::pair<int, Array>>;

/// The way that runs a primitive, unless oneDNN has only a reference kernel for it, or none.
Ways execute(const dnnl::primitive_desc_base& plan, const Arguments& arguments, std::size_t outputs = 1) {
  if (!plan || std::string_view(plan.impl_info_str()).find("ref") != std::string_view::npos) return {};
  std::vector<memory> memories;
  std::vector<dnnl_exec_arg_t> bound;
  for (const auto& [role, array] : arguments)
    bound.push_back({role, memories.emplace_back(desc(array), cpu, array.data).get()});
  // The C call spares the copy of the argument list that the C++ wrapper makes each time.
  const auto run = [primitive = dnnl::primitive(plan.get()), stream = dnnl::stream(cpu), bound,
                    keep_alive = std::tuple(memories, arguments)] {
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(bound.size()), bound.data()),
        "could not execute a primitive");
  };
  return {{.run = run, .outputs = outputs}};
}

Arguments unary(const Problem& p, Arguments more = {}) {
  more.insert(more.end(), {{DNNL_ARG_SRC, p.in[0]}, {DNNL_ARG_DST, p.out[0]}});
  return more;
}

Arguments norm(const Problem& p, Arguments more = {}) {
  more.insert(more.end(), {{DNNL_ARG_SCALE, wide(p.in[1])}, {DNNL_ARG_SHIFT, wide(p.in[2])}});
  return unary(p, more);
}

Arguments statistics(Index count) {
  return {{DNNL_ARG_MEAN, filled(Type::f32, count, 0)}, {DNNL_ARG_VARIANCE, filled(Type::f32, count, 1)}};
}

Ways group_norm(const Problem& p, Index groups, const dnnl::primitive_attr& attributes = {}) {
  return execute(
      dnnl::group_normalization_forward::primitive_desc(cpu, inference, desc(p.in[0]), desc(p.out[0]), groups,
                                                        eps, affine, attributes, allow_empty),
      norm(p));
}

Ways group_norm_silu(const Problem& p) {
  dnnl::post_ops silu;
  silu.append_eltwise(algorithm::eltwise_swish, 1, 0);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(silu);
  return group_norm(p, p.number, attributes);
}

dnnl::batch_normalization_forward::primitive_desc batch_norm_plan(const Problem& p, dnnl::prop_kind kind,
                                                                  Flags flags) {
  return {cpu, kind, desc(p.in[0]), desc(p.out[0]), eps, flags, {}, allow_empty};
}

Ways batch_norm(const Problem& p) {
  return execute(batch_norm_plan(p, inference, affine | Flags::use_global_stats),
                 norm(p, {{DNNL_ARG_MEAN, wide(p.in[3])}, {DNNL_ARG_VARIANCE, wide(p.in[4])}}));
}

/// oneDNN's int8 kernel takes no scale, so beta and the mean are given in quanta.
Ways batch_norm_qs8(const Problem& p) {
  Problem scaled = p;
  for (const std::size_t at : {2U, 3U})
    scaled.in[at] = wide(p.in[at]).fill([&](Index i) { return p.in[at].get(i) / quantum; });
  return batch_norm(scaled);
}

Ways batch_norm_train(const Problem& p) {
  return execute(batch_norm_plan(p, training, affine), norm(p, statistics(p.spec.shape[1])));
}

dnnl::layer_normalization_forward::primitive_desc layer_norm_plan(const Problem& p, dnnl::prop_kind kind,
                                                                  Flags flags, float epsilon = eps) {
  // oneDNN accepts padded rows here, but its kernel then reads them as dense.
  if (p.in[0].span() != p.in[0].size()) return {};
  return {cpu, kind, desc(p.in[0]), desc(p.out[0]), epsilon, flags, {}, allow_empty};
}

Ways rms_norm(const Problem& p) {
  return execute(
      layer_norm_plan(p, inference, Flags::use_scale | Flags::rms_norm, static_cast<float>(rms_eps)),
      unary(p, {{DNNL_ARG_SCALE, wide(p.in[1])}}));
}

/// Runs the forward primitive once for its statistics, which the backward primitive is then given.
Ways norm_backward(const Problem& p, const dnnl::primitive_desc& forward_plan,
                   const dnnl::primitive_desc& plan, Index blocks) {
  Arguments arguments = statistics(blocks);
  arguments.insert(arguments.end(), {{DNNL_ARG_SRC, p.in[1]}, {DNNL_ARG_SCALE, wide(p.in[2])}});
  Arguments forward_arguments = arguments;
  forward_arguments.insert(forward_arguments.end(),
                           {{DNNL_ARG_SHIFT, wide(p.in[2])}, {DNNL_ARG_DST, p.out[0]}});
  const Ways forward = execute(forward_plan, forward_arguments);
  if (forward.empty()) return {};
  forward[0].run();
  arguments.insert(arguments.end(), {{DNNL_ARG_DIFF_DST, p.in[0]},
                                     {DNNL_ARG_DIFF_SRC, p.out[0]},
                                     {DNNL_ARG_DIFF_SCALE, wide(p.out[1])},
                                     {DNNL_ARG_DIFF_SHIFT, wide(p.out[2])}});
  return execute(plan, arguments);
}

Ways batch_norm_backward(const Problem& p) {
  const auto forward = batch_norm_plan(p, training, affine);
  if (!forward) return {};
  const dnnl::batch_normalization_backward::primitive_desc plan(
      cpu, backward, desc(p.out[0]), desc(p.in[0]), desc(p.in[1]), eps, affine, forward, {}, allow_empty);
  return norm_backward(p, forward, plan, p.spec.shape[1]);
}

Ways layer_norm_backward(const Problem& p) {
  const auto forward = layer_norm_plan(p, training, affine);
  if (!forward) return {};
  const dnnl::layer_normalization_backward::primitive_desc plan(
      cpu, backward, desc(p.out[0]), desc(p.in[0]), desc(p.in[1]), eps, affine, forward, {}, allow_empty);
  return norm_backward(p, forward, plan, p.spec.shape[0]);
}

dnnl::softmax_forward::primitive_desc softmax_plan(const Problem& p, dnnl::prop_kind kind, algorithm form) {
  return {cpu, kind, form, desc(p.in[0]), desc(p.out[0]), static_cast<int>(p.axes[0]), {}, allow_empty};
}

template <algorithm Form>
Ways softmax(const Problem& p) {
  return execute(softmax_plan(p, inference, Form), unary(p));
}

template <algorithm Form>
Ways softmax_backward(const Problem& p) {
  const auto forward = softmax_plan(p, training, Form);
  if (!forward) return {};
  return execute(
      dnnl::softmax_backward::primitive_desc(cpu, Form, desc(p.out[0]), desc(p.in[0]), desc(p.in[1]),
                                             static_cast<int>(p.axes[0]), forward, {}, allow_empty),
      {{DNNL_ARG_DIFF_DST, p.in[0]}, {DNNL_ARG_DST, p.in[1]}, {DNNL_ARG_DIFF_SRC, p.out[0]}});
}

template <algorithm Kind>
Ways reduction(const Problem& p) {
  return execute(
      dnnl::reduction::primitive_desc(cpu, Kind, desc(p.in[0]), desc(p.out[0]), 0, 0, {}, allow_empty),
      unary(p));
}

Ways batch_gemm(const Problem& p) {
  return execute(
      dnnl::matmul::primitive_desc(cpu, desc(p.in[0]), desc(p.in[1]), desc(p.out[0]), {}, allow_empty),
      unary(p, {{DNNL_ARG_WEIGHTS, p.in[1]}}));
}

Ways reorder(const Problem& p, const dnnl::primitive_attr& attributes, const Arguments& more) {
  const dnnl::reorder::primitive_desc plan(cpu, desc(p.in[0]), cpu, desc(p.out[0]), attributes, allow_empty);
  return execute(plan, unary(p, more));
}

Ways copy(const Problem& p) { return reorder(p, {}, {}); }

/// A copy in which `Side` is quantized.
template <int Side>
Ways quantized_copy(const Problem& p) {
  dnnl::primitive_attr attributes;
  attributes.set_scales_mask(Side, 0);
  attributes.set_zero_points_mask(Side, 0);
  return reorder(p, attributes,
                 {{DNNL_ARG_ATTR_SCALES | Side, filled(Type::f32, 1, quantum)},
                  {DNNL_ARG_ATTR_ZERO_POINTS | Side, filled(Type::i32, 1, zero_point)}});
}

const Registration onednn(
    Library::onednn,
    {
        {"group_norm", [](const Problem& p) { return group_norm(p, p.number); }},
        {"instance_norm", [](const Problem& p) { return group_norm(p, p.spec.shape[1]); }},
        {"group_norm_silu", group_norm_silu},
        {"batch_norm", batch_norm},
        {"batch_norm_qs8", batch_norm_qs8},
        {"batch_norm_train", batch_norm_train},
        {"batch_norm_train_backward", batch_norm_backward},
        {"layer_norm",
         [](const Problem& p) { return execute(layer_norm_plan(p, inference, affine), norm(p)); }},
        {"layer_norm_backward", layer_norm_backward},
        {"rms_norm", rms_norm},
        {"softmax", softmax<algorithm::softmax_accurate>},
        {"log_softmax", softmax<algorithm::softmax_log>},
        {"softmax_backward", softmax_backward<algorithm::softmax_accurate>},
        {"log_softmax_backward", softmax_backward<algorithm::softmax_log>},
        {"sum", reduction<algorithm::reduction_sum>},
        {"mean", reduction<algorithm::reduction_mean>},
        {"mean_spatial", reduction<algorithm::reduction_mean>},
        {"prod", reduction<algorithm::reduction_mul>},
        {"min", reduction<algorithm::reduction_min>},
        {"max", reduction<algorithm::reduction_max>},
        {"batch_gemm", batch_gemm},
        {"copy", copy},
        {"transpose", copy},
        {"quantize", quantized_copy<DNNL_ARG_DST>},
        {"dequantize", quantized_copy<DNNL_ARG_SRC>},
    });

}  // namespace
}  // namespace bench
