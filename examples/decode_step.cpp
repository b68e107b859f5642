// One decode step of a one-layer Llama-style model with random weights: from a token to the likeliest next
// ones. A step has only matrix-vector products, and `dot` does those, so this needs no Eigen.

#include <lanewise/lanewise.hpp>

#include <cmath>
#include <cstdio>

#include "common.hpp"

namespace {

using lw::Index;
using Tensor = lw::Tensor<float>;

constexpr Index vocabulary = 4096, heads = 8, head_width = 32, width = heads * head_width, inner = 688;
constexpr Index capacity = 64;  // Of the cache, in tokens.
constexpr Index choices = 5;

Tensor weights(const lw::Dims& shape) {
  return noise(shape, 0, 1 / std::sqrt(static_cast<float>(shape.back())));
}

/// Sums `a * b` over one axis, where `b` broadcasts.
void contract(lw::View<const float> a, lw::View<const float> b, lw::View<float> out, int axis = -1) {
  lw::dot(a, b, out, {.axes = {axis}});
}

/// The rotary position embedding: element `i` of each head's first half turns with element `i` of its second.
void rotate(lw::View<float> x, Index position) {
  constexpr Index half = head_width / 2;
  Tensor cosines({half}), sines({2, half});
  for (Index i = 0; i < half; ++i) {
    const float angle = static_cast<float>(position) * std::pow(10000.0f, -static_cast<float>(i) / half);
    cosines(i) = std::cos(angle);
    sines(1, i) = std::sin(angle);
    sines(0, i) = -sines(1, i);
  }
  const auto halves = x.reshape({-1, 2, half});
  lw::copy(halves * cosines + halves.flip(1) * sines,
           halves);  // An output may overlap the inputs in any way.
}

struct Model {
  const Tensor table = noise({vocabulary, width});
  const Tensor to_qkv = weights({3, heads, head_width, width}), from_heads = weights({width, width});
  const Tensor to_inner = weights({2, inner, width}), from_inner = weights({width, inner});
  const Tensor to_logits = weights({vocabulary, width});
  const Tensor gammas = noise({3, width}, 1, 0.1f);
  Tensor cache{lw::Dims{2, heads, capacity, head_width}};  // Keys and values.

  void attend(const Tensor& x, Index position, Tensor& out) {
    Tensor qkv({3, heads, head_width}), scores({heads, capacity}), mixed({heads, head_width});
    contract(to_qkv, x, qkv);
    rotate(qkv.slice(0, 0, 2), position);
    lw::copy(qkv.slice(0, 1, 3), cache.select(2, position));
    contract(cache.select(0, 0), qkv.select(0, 0).unsqueeze(1), scores);

    // Scale, mask and softmax in one call, in place. The cache's unused slots get exactly 0.
    const auto filled = lw::generate({capacity}, [=](const lw::Dims& at) { return at[0] <= position; });
    lw::softmax(lw::where(filled, scores / std::sqrt(float{head_width}), -INFINITY), scores);

    contract(cache.select(0, 1), scores.unsqueeze(2), mixed, 1);
    contract(from_heads, mixed.reshape({width}), out);
  }

  void feed_forward(const Tensor& x, Tensor& out) const {
    Tensor both({2, inner});
    contract(to_inner, x, both);
    const auto gate = both.select(0, 0), up = both.select(0, 1);
    lw::copy(lw::silu(gate) * up, up);
    contract(from_inner, up, out);
  }

  /// Writes the likeliest next tokens, best first, and their chances among themselves.
  void step(Index token, Index position, lw::View<Index> candidates, lw::View<float> chances) {
    Tensor residual({width}), branch({width}), x({width}), logits({vocabulary});
    // Adds a branch to the residual stream and normalizes the sum, in one call.
    const auto add_and_normalize = [&](lw::View<const float> added, Index layer) {
      lw::rms_norm(lw::tee(residual + added, residual), gammas.select(0, layer), x);
    };
    add_and_normalize(table.select(0, token), 0);
    attend(x, position, branch);
    add_and_normalize(branch, 1);
    feed_forward(x, branch);
    add_and_normalize(branch, 2);
    contract(to_logits, x, logits);
    lw::top_k(logits, chances, candidates, {.k = choices});
    lw::softmax(chances, chances);
  }
};

}  // namespace

int main() {
  Model model;
  lw::Tensor<Index> candidates({choices});
  Tensor chances({choices});
  std::printf("Greedy decoding with random weights. Each token, then the top %d that may follow:\n",
              int{choices});
  Index token = 1;
  for (Index position = 0; position < 6; ++position, token = candidates(0)) {
    model.step(token, position, candidates, chances);
    std::printf("%5d ->", static_cast<int>(token));
    for (Index i = 0; i < choices; ++i)
      std::printf(" %5d (%2.0f%%)", static_cast<int>(candidates(i)), 100 * chances(i));
    std::printf("\n");
  }
}
