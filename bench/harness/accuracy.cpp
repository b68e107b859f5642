// A plain reference for the operations that a large offset puts at risk.

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "harness/result.hpp"

namespace bench {
namespace {

using Wide = long double;

/// The elements that share their statistics.
struct Block {
  Wide mean() const { return sum / count; }
  Wide variance() const { return squared_deviations / count; }

  Wide count = 0, sum = 0, squares = 0, max = -INFINITY;
  Wide squared_deviations = 0, exponentials = 0;
};

struct Element {
  Wide x;
  Index block;
  Index channel;
  Index output_offset;
};

/// Calls `visit` with every element of the first input.
template <class Visit>
void for_each_element(const Problem& problem, Visit visit) {
  const Array& x = problem.in[0];
  for (Index flat = 0, size = x.size(); flat < size; ++flat) {
    Index rest = flat, offset = 0, output_offset = 0, block = 0, blocks = 1, sample = 0, channel = 0;
    for (std::size_t axis = x.rank(); axis-- > 0; rest /= x.shape[axis]) {
      const Index at = rest % x.shape[axis];
      offset += at * x.strides[axis];
      output_offset += at % problem.out[0].shape[axis] * problem.out[0].strides[axis];
      sample = at;
      channel = axis == 1 ? at : channel;
      if (!problem.reduces(axis)) {
        block += at * blocks;
        blocks *= x.shape[axis];
      }
    }
    if (problem.spec.operation == "group_norm")
      block = sample * problem.number + channel / (x.shape[1] / problem.number);
    if (problem.spec.operation == "batch_norm_train") block = channel;
    visit(Element{x.get(offset), block, channel, output_offset});
  }
}

using Formula = std::function<Wide(const Element&, const Block&)>;

Formula formula(const Problem& problem) {
  const auto parameter = [&](std::size_t input, const Element& e) {
    return problem.in[input].get(e.channel);
  };
  const Formula norm = [=](auto& e, auto& b) {
    return (e.x - b.mean()) / std::sqrt(b.variance() + norm_eps) * parameter(1, e) + parameter(2, e);
  };
  const std::map<std::string, Formula> formulas{
      {"group_norm", norm},
      {"batch_norm_train", norm},
      {"layer_norm", norm},
      {"rms_norm",
       [=](auto& e, auto& b) { return e.x / std::sqrt(b.squares / b.count + rms_eps) * parameter(1, e); }},
      {"l2_normalize", [](auto& e, auto& b) { return e.x / std::sqrt(b.squares); }},
      {"softmax", [](auto& e, auto& b) { return std::exp(e.x - b.max) / b.exponentials; }},
      {"log_softmax", [](auto& e, auto& b) { return e.x - b.max - std::log(b.exponentials); }},
      {"logsumexp", [](auto&, auto& b) { return b.max + std::log(b.exponentials); }},
      {"sum", [](auto&, auto& b) { return b.sum; }},
      {"mean", [](auto&, auto& b) { return b.mean(); }},
      {"var", [](auto&, auto& b) { return b.variance(); }},
      {"nrm2", [](auto&, auto& b) { return std::sqrt(b.squares); }},
  };
  if (!formulas.contains(problem.spec.operation))
    throw std::invalid_argument("there is no reference for the accuracy of " + problem.spec.operation);
  return formulas.at(problem.spec.operation);
}

/// The first output, in `double`.
Array reference(const Problem& problem) {
  const Formula result = formula(problem);
  std::vector<Block> blocks;
  const auto block_of = [&](const Element& e) -> Block& {
    const auto at = static_cast<std::size_t>(e.block);
    blocks.resize(std::max(blocks.size(), at + 1));
    return blocks[at];
  };
  for_each_element(problem, [&](const Element& e) {
    Block& block = block_of(e);
    block.count += 1;
    block.sum += e.x;
    block.squares += e.x * e.x;
    block.max = std::max(block.max, e.x);
  });
  for_each_element(problem, [&](const Element& e) {
    Block& block = block_of(e);
    block.squared_deviations += (e.x - block.mean()) * (e.x - block.mean());
    block.exponentials += std::exp(e.x - block.max);
  });
  const Array expected = problem.out[0].converted(Type::f64);
  for_each_element(problem, [&](const Element& e) {
    expected.set(e.output_offset, static_cast<double>(result(e, block_of(e))));
  });
  return expected;
}

}  // namespace

Figures measure_errors(const Problem& problem, const std::vector<Entrant>& entrants) {
  const Array expected = reference(problem);
  Figures errors;
  for (const Entrant& entrant : entrants) {
    if (entrant.library == Library::limit) continue;
    entrant.solve(problem);
    const auto [largest, scale] = difference(expected, problem.out[0].converted(Type::f64));
    errors[entrant.library] = std::max(errors[entrant.library], largest / scale);
  }
  return errors;
}

}  // namespace bench
