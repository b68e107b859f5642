// Overlap is safe: an output may lie anywhere on an input, but not on itself or another output.

#include <algorithm>
#include <vector>

#include "promises/every_operation.hpp"

namespace lanewise_test {
namespace {

bool is_output(const Operand& operand) {
  return !is_read_only(operand.role) && operand.role != Role::returned;
}
bool is_input(const Operand& operand) { return is_read_only(operand.role); }

template <class Predicate>
Operand* pick_operand(Call& call, Random& random, Predicate fits) {
  std::vector<Operand*> fitting;
  for (Operand& operand : call.operands) {
    if (fits(operand) && size_of(operand.array.shape()) > 0) fitting.push_back(&operand);
  }
  return fitting.empty() ? nullptr : fitting[random.bits() % fitting.size()];
}

/// A clone gives each operand memory of its own, with the same contents and strides.
Verdict same_as_separate(const Call& call, const Operand& output, const Operand& input) {
  const Call separate = call.clone();
  const Verdict verdict = same_outputs(call.run(), separate.run());
  if (verdict) return verdict;
  const auto distance =
      static_cast<std::byte*>(output.array.data()) - static_cast<std::byte*>(input.array.data());
  return {"with " + std::string(output.name) + " at " + std::string(input.name) + " + " +
          std::to_string(distance) + " bytes, " + verdict.fault};
}

Verdict in_place(Call& call, Random& random) {
  Operand* output = pick_operand(call, random, is_output);
  if (!output) return {};
  Operand* input = pick_operand(call, random, [&](const Operand& operand) {
    return is_input(operand) && operand.array.shape() == output->array.shape() &&
           format(operand.array.type()).bytes == format(output->array.type()).bytes;
  });
  if (!input) return {};
  const Array twin(input->array.type(), output->array.shape(), output->array.strides());
  twin.assign(input->array.values());
  input->array = twin.placed_at(output->array.footprint().data());
  return same_as_separate(call, *output, *input);
}

Verdict overlapped(Call& call, Random& random) {
  Operand* output = pick_operand(call, random, is_output);
  Operand* input = pick_operand(call, random, is_input);
  if (!output || !input) return {};
  // In words of 8 bytes, which suits every element type.
  const auto words = [](const Operand* operand) { return std::ssize(operand->array.footprint()) / 8; };
  const Index low = -words(input), high = words(output);
  const Index shift = std::clamp(random.pick<Index>({-1, 0, 1, random.integer(low, high)}), low, high);
  std::vector<double> memory(static_cast<std::size_t>(2 * (high - low + 1)));
  double* start = memory.data() - low;
  output->array = output->array.placed_at(reinterpret_cast<std::byte*>(start));
  input->array = input->array.placed_at(reinterpret_cast<std::byte*>(start + shift));
  return same_as_separate(call, *output, *input);
}

Verdict output_repeats_an_element(Call& call, Random& random) {
  Operand* output = pick_operand(call, random, is_output);
  if (!output || size_of(output->array.shape()) < 2) return {};
  const Shape shape = output->array.shape();
  Shape strides = strides_of(shape);
  strides[static_cast<std::size_t>(std::ranges::max_element(shape) - shape.begin())] = 0;
  output->array = Array(output->array.type(), shape, strides);
  return is_refused(call, "");
}

Verdict outputs_share_an_element(Call& call, Random& random) {
  Operand* first = pick_operand(call, random, is_output);
  Operand* second = pick_operand(call, random, [&](const Operand& o) { return is_output(o) && &o != first; });
  if (!second) return {};
  std::vector<double> memory(first->array.footprint().size() + second->array.footprint().size());
  for (Operand* output : {first, second}) {
    output->array = output->array.placed_at(reinterpret_cast<std::byte*>(memory.data()));
  }
  return is_refused(call, "");
}

TEST_CASE("in place equals out of place") {
  const Kernels kernels = each_operation();
  CHECK(holds_for(kernels, Size::small, 150, in_place));
  CHECK(holds_for(kernels, Size::large, regime_count, in_place));
}

TEST_CASE("overlapped equals separate") {
  const Kernels kernels = each_operation();
  CHECK(holds_for(kernels, Size::small, 200, overlapped));
  CHECK(holds_for(kernels, Size::large, 3, overlapped));
}

TEST_CASE("outputs that share elements are refused") {
  const Kernels kernels = each_operation();
  CHECK(holds_for(kernels, Size::small, 30, output_repeats_an_element));
  CHECK(holds_for(kernels, Size::small, 30, outputs_share_an_element));
}

}  // namespace
}  // namespace lanewise_test
