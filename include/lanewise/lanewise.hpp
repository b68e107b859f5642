#pragma once

// Everything but the opt-in headers: gemm.hpp, graph.hpp, dispatch.hpp and interop/.

#include <lanewise/core/tensor.hpp>
#include <lanewise/expr/functions.hpp>
#include <lanewise/expr/quantize.hpp>
#include <lanewise/expr/sinks.hpp>
#include <lanewise/expr/sources.hpp>
#include <lanewise/ops/batch_norm.hpp>
#include <lanewise/ops/copy.hpp>
#include <lanewise/ops/cross_entropy.hpp>
#include <lanewise/ops/embedding.hpp>
#include <lanewise/ops/embedding_grad.hpp>
#include <lanewise/ops/extrema.hpp>
#include <lanewise/ops/group_norm.hpp>
#include <lanewise/ops/layer_norm.hpp>
#include <lanewise/ops/moments.hpp>
#include <lanewise/ops/segmented_sort.hpp>
#include <lanewise/ops/softmax.hpp>
#include <lanewise/ops/sort_by_key.hpp>
#include <lanewise/ops/sum.hpp>
#include <lanewise/ops/top_k.hpp>
#include <lanewise/ops/variance.hpp>
