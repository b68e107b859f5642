// A libFuzzer target for views, overlap analysis and argument checks. From the root of the project:
//
//   clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
//       -Iinclude -Itests -I<xsimd>/include tests/fuzz/views_fuzz.cpp -o views_fuzz
//   ./views_fuzz -max_total_time=600

#include <lanewise/lanewise.hpp>

#include <cstdio>
#include <cstdlib>

#include "core/choices.hpp"

namespace {

using namespace lanewise_test;
using lw::Dims;
using lw::Index;
using lw::detail::footprint;

void expect(bool condition, const char* law) {
  if (condition) return;
  std::fprintf(stderr, "broken: %s\n", law);
  std::abort();
}

/// Mostly small, but also near each power of two and at both ends of the range.
Index any_integer(Choices& choices) {
  const Index kind = choices.below(16);
  if (kind < 13) return choices.between(0, 8) % 7 - choices.below(8) / 7 * 3;
  if (kind == 13) return choices.below(2) == 0 ? INT64_MAX : INT64_MIN;
  return ((Index{1} << choices.below(63)) + choices.between(-1, 1)) * (kind == 14 ? 1 : -1);
}

Dims any_dims(Choices& choices, Index rank) {
  Dims dims;
  while (rank-- > 0) dims.push_back(any_integer(choices));
  return dims;
}

lw::View<float> any_method(const lw::View<float>& x, Choices& choices) {
  const Dims n = any_dims(choices, 4);
  switch (choices.below(8)) {
    case 0: return x.slice(n[0], n[1], n[2], n[3]);
    case 1: return x.select(n[0], n[1]);
    case 2: return x.flip(n[0]);
    case 3: return x.transpose(n[0], n[1]);
    case 4: return x.unsqueeze(n[0]);
    case 5: return x.permute(any_dims(choices, x.rank()));
    case 6: return x.reshape(any_dims(choices, choices.below(10)));
    default: return x.broadcast_to(any_dims(choices, choices.below(10)));
  }
}

void check_overlap(float* middle, Choices& choices) {
  const auto a = scattered_view(middle, choices);
  const auto b = scattered_view(middle, choices);
  const auto narrow = scattered_view(reinterpret_cast<std::uint8_t*>(middle), choices);
  expect(overlap(footprint(a), footprint(b)) == share_a_byte(a, b), "overlap is exact");
  expect(overlap(footprint(a), footprint(narrow)) == share_a_byte(a, narrow), "overlap is exact to the byte");
  expect(overlaps_itself(footprint(a)) == repeats_an_element(a), "self-overlap is exact");
  expect(!same_elements(footprint(a), footprint(b)) || addresses_of(a) == addresses_of(b), "same elements");
}

/// Whatever is accepted must be safe to analyze, however large.
void check_extreme_view(float* middle, Choices& choices) {
  const Index rank = choices.below(10);
  const Dims shape = any_dims(choices, rank);
  const auto x = lw::view(middle, shape, any_dims(choices, rank));
  expect(x.size() >= 0, "a size is not negative");
  expect(!x.is_contiguous() || !overlaps_itself(footprint(x)), "a contiguous view does not overlap itself");
  overlaps_itself(footprint(x));
  const lw::detail::AddressRange range = address_range(footprint(x));
  if (range.end < range.begin) return;  // It reaches below address 0, so no memory can be behind it.
  expect(overlap(footprint(x), footprint(x)) == !x.empty(), "a view overlaps its copy");
}

void check_methods(float* middle, Choices& choices) {
  lw::View<float> x = scattered_view(middle, choices);
  const std::vector<std::uintptr_t> own = addresses_of(x);
  for (Index steps = choices.below(6); steps > 0; --steps) {
    x = any_method(x, choices);
    if (x.size() > 4096) continue;
    for (const std::uintptr_t address : addresses_of(x)) {
      expect(std::find(own.begin(), own.end(), address) != own.end(),
             "a derived view stays within its origin");
    }
  }
}

void any_operation(const lw::View<float>& x, const lw::View<float>& y, Choices& choices) {
  const Dims n = any_dims(choices, 2);
  lw::Tensor<Index> indices(y.shape());
  switch (choices.below(7)) {
    case 0: return lw::copy(x, y);
    case 1: return lw::softmax(x, y, {.axis = n[0]});
    case 2: return lw::sum(x, y, {.axes = any_dims(choices, choices.below(4))});
    case 3: return lw::group_norm(x, 1, 0, y, {.groups = n[0], .channel_axis = n[1]});
    case 4: return lw::top_k(x, y, indices, {.k = n[0], .axis = n[1]});
    case 5: return lw::sort_by_key(y, indices);
    default: return lw::layer_norm(x, 1, 0, y, {.axes = any_dims(choices, choices.below(4))});
  }
}

/// An operation writes only its output, and nothing at all if it fails.
void check_operation(std::vector<float>& memory, Choices& choices) {
  float* middle = memory.data() + scattered_reach;
  const auto x = scattered_view(middle, choices);
  auto y = scattered_view(middle, choices);
  if (y.rank() == x.rank() && choices.below(2) == 0) y = lw::view(y.data(), x.shape(), y.strides());
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<float>(i * 37 % 101);
  std::vector<float> expected = memory;
  try {
    any_operation(x, y, choices);
    for (const Dims& at : positions_of(y.shape()))
      expected[static_cast<std::size_t>(&y(at) - memory.data())] = y(at);
  } catch (const lw::Error&) {
  }
  expect(std::memcmp(memory.data(), expected.data(), memory.size() * sizeof(float)) == 0,
         "only the output is written");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static std::vector<float> memory(2 * scattered_reach);
  float* middle = memory.data() + scattered_reach;
  Choices choices({data, size});
  try {
    switch (choices.below(4)) {
      case 0: check_overlap(middle, choices); break;
      case 1: check_extreme_view(middle, choices); break;
      case 2: check_methods(middle, choices); break;
      default: check_operation(memory, choices);
    }
  } catch (const lw::Error&) {  // Refusing an argument is a right answer.
  }
  return 0;
}
