// A libFuzzer target for the planner: random shapes, strides, axes, overlaps and thread counts, against plain
// loops. It is built and run like views_fuzz.cpp.

#include <lanewise/lanewise.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "core/choices.hpp"

namespace {

using namespace lanewise_test;
using lw::Dims;
using lw::Index;
using Values = std::vector<double>;
using Offsets = std::vector<Index>;

void expect(bool condition, const char* law) {
  if (condition) return;
  std::fprintf(stderr, "broken: %s\n", law);
  std::abort();
}

Offsets offsets_of(const Dims& shape, const Dims& strides) {
  Offsets result{0};
  for (int axis = 0; axis < shape.size(); ++axis) {
    Offsets longer;
    for (const Index offset : result) {
      for (Index i = 0; i < shape[axis]; ++i) longer.push_back(offset + i * strides[axis]);
    }
    result.swap(longer);
  }
  return result;
}

Values values_of(const lw::View<float>& x) {
  Values result;
  for (const Index offset : offsets_of(x.shape(), x.strides())) result.push_back(x.data()[offset]);
  return result;
}

/// Extents lie around the widths of batches, panels and tiles.
Dims any_shape(Choices& choices, Index least_rank) {
  constexpr Index scales[] = {2, 3, 5, 9, 20, 40, 140, 600, 20000};
  Index room = choices.below(16) == 15 ? 100000 : 6000;
  Dims shape;
  for (Index rank = choices.between(least_rank, 5); rank > 0; --rank) {
    const Index extent = choices.between(1, std::min(scales[choices.below(9)], room));
    room /= extent;
    shape.insert(static_cast<int>(choices.below(shape.size() + 1)), choices.below(64) == 63 ? 0 : extent);
  }
  return shape;
}

/// A view in a buffer that ends where it does, so that AddressSanitizer sees any access beyond.
struct Array {
  Array(const Dims& shape, Choices& choices, bool may_broadcast) {
    std::vector<int> order(static_cast<std::size_t>(shape.size()));
    std::iota(order.rbegin(), order.rend(), 0);
    for (std::size_t i = 1; i < order.size(); ++i) {
      if (choices.below(4) == 3) std::swap(order[i], order[static_cast<std::size_t>(choices.below(4)) % i]);
    }
    Dims strides = shape;
    Index pitch = 1, size = 1, first = 0;
    for (const int axis : order) {
      const Index kind = choices.below(12), steps = std::max<Index>(shape[axis] - 1, 0);
      if (kind == 9) pitch += choices.between(1, 3);
      strides[axis] = kind == 10 ? -pitch : kind == 11 && may_broadcast ? 0 : pitch;
      if (strides[axis] != 0)
        size += steps * pitch, first += kind == 10 ? steps * pitch : 0, pitch *= steps + 1;
    }
    Choices noise(static_cast<std::uint64_t>(choices.below(256) * 7919 + size));
    memory.resize(static_cast<std::size_t>(size));
    for (float& value : memory) value = static_cast<float>(noise.between(-20, 20));
    view = lw::view(memory.data() + first, shape, strides);
  }

  std::vector<float> memory;
  lw::View<float> view;
};

enum class Kind { copy, sum, max, layer_norm, group_norm, softmax };

struct Problem {
  explicit Problem(Choices& choices)
      : kind(static_cast<Kind>(choices.below(6))),
        shape(any_shape(choices, kind >= Kind::group_norm ? 2 : 0)) {
    result_shape = shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (kind == Kind::softmax ? !axes.empty() || (axis + 1 < shape.size() && choices.below(3) < 2)
                                : choices.below(2) == 0)
        continue;
      axes.push_back(axis);
      if (kind == Kind::sum || kind == Kind::max) result_shape[axis] = 1;
    }
    if (kind == Kind::group_norm) groups = std::gcd(shape[1], choices.between(1, 255));
  }

  void run(const lw::View<float>& a, const lw::View<float>& b, const lw::View<float>& gamma,
           const lw::View<float>& y, const lw::Executor& on) const {
    const std::vector<Index> list(axes.begin(), axes.end());
    switch (kind) {
      case Kind::copy: return lw::copy(a + b, y, {.on = on});
      case Kind::sum: return lw::sum(a * 0.1f, y, {.axes = list, .on = on});
      case Kind::max: return lw::max(a, y, {.axes = list, .on = on});
      case Kind::layer_norm: return lw::layer_norm(a, b, 0, y, {.axes = list, .on = on});
      case Kind::group_norm: return lw::group_norm(a, gamma, 0, y, {.groups = groups, .on = on});
      case Kind::softmax: return lw::softmax(a, y, {.axis = axes[0], .on = on});
    }
  }

  bool reduces(int axis) const {
    if (kind == Kind::group_norm) return axis > 0;
    return kind != Kind::copy && std::find(axes.begin(), axes.end(), axis) != axes.end();
  }

  /// For each element, the block that it belongs to.
  Offsets blocks() const {
    Dims strides = shape;
    Index stride = groups;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      strides[axis] = reduces(axis) ? 0 : stride;
      if (!reduces(axis)) stride *= shape[axis];
    }
    Offsets result = offsets_of(shape, strides);
    if (kind != Kind::group_norm) return result;
    const Offsets channel = channels();
    for (std::size_t i = 0; i < result.size(); ++i) result[i] += channel[i] / (shape[1] / groups);
    return result;
  }

  Offsets channels() const {
    Dims strides = Dims::filled(shape.size(), 0);
    strides[1] = 1;
    return offsets_of(shape, strides);
  }

  Values reference(const Values& a, Values b, const Values& gamma) const {
    const std::size_t size = std::max(a.size(), static_cast<std::size_t>(result_shape.product()));
    Values count(size), sum(size), tenths(size), squares(size), powers(size), result(a.size());
    Values largest(size, std::numeric_limits<float>::lowest());
    const Offsets block = blocks(), channel = kind == Kind::group_norm ? channels() : Offsets{};
    for (std::size_t i = 0; i < a.size(); ++i) {
      const auto j = static_cast<std::size_t>(block[i]);
      count[j] += 1, sum[j] += a[i], squares[j] += a[i] * a[i], powers[j] += std::exp(a[i]);
      tenths[j] += static_cast<float>(a[i]) * 0.1f;
      largest[j] = std::max(largest[j], a[i]);
    }
    if (kind == Kind::sum || kind == Kind::max) return kind == Kind::sum ? tenths : largest;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const auto j = static_cast<std::size_t>(block[i]);
      const double mean = sum[j] / count[j], variance = squares[j] / count[j] - mean * mean;
      if (kind == Kind::group_norm) b[i] = gamma[static_cast<std::size_t>(channel[i])];
      result[i] = kind == Kind::copy      ? a[i] + b[i]
                  : kind == Kind::softmax ? std::exp(a[i]) / powers[j]
                                          : (a[i] - mean) / std::sqrt(variance + 1e-5) * b[i];
    }
    return result;
  }

  Kind kind;
  Dims shape, result_shape, axes;
  Index groups = 1;
};

/// Takes the parts of a loop last to first on the calling thread, so that every finding repeats.
lw::Executor backwards(Index threads) {
  return lw::Executor(static_cast<int>(threads), [](Index parts, auto part) {
    while (parts-- > 0) part(parts);
  });
}

void check_refusal(Problem problem, const Array& a, const Array& b, const Array& gamma, Choices& choices) {
  const Index fault = choices.below(3);
  if (fault == 0 && problem.kind == Kind::group_norm) {
    problem.groups = problem.shape[1] > 0 ? problem.shape[1] + 1 : 0;
  } else if (fault == 0 && problem.kind != Kind::copy) {
    problem.axes.insert(0, problem.shape.size() + 1);
  } else if (fault == 1 && !problem.shape.empty()) {
    problem.result_shape[static_cast<int>(choices.below(problem.shape.size()))] += 2;
    if (problem.kind == Kind::copy) return;  // The source may broadcast to it.
  } else {
    return;
  }
  Array y(problem.result_shape, choices, false);
  const std::vector<float> before = y.memory;
  try {
    problem.run(a.view, b.view, gamma.view, y.view, lw::serial);
    expect(false, "a bad argument is refused");
  } catch (const lw::Error&) {
    expect(y.memory == before, "a refused call writes nothing");
  }
}

void check(Choices& choices) {
  const Problem problem(choices);
  Array a(problem.shape, choices, true), y(problem.result_shape, choices, false);
  const Array b(problem.shape, choices, true);
  const Array gamma({problem.kind == Kind::group_norm ? problem.shape[1] : 1}, choices, true);
  if (choices.below(16) == 15) return check_refusal(problem, a, b, gamma, choices);

  const Values expected = problem.reference(values_of(a.view), values_of(b.view), values_of(gamma.view));
  std::vector<float> around = y.memory;
  problem.run(a.view, b.view, gamma.view, y.view, lw::serial);
  const Values result = values_of(y.view);
  const double tolerance = problem.kind == Kind::layer_norm || problem.kind == Kind::group_norm ? 1e-4 : 1e-5;
  for (std::size_t i = 0; i < result.size(); ++i)
    expect(std::abs(result[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])),
           "the result is right");
  for (const Index offset : offsets_of(y.view.shape(), y.view.strides()))
    around[static_cast<std::size_t>(y.view.data() + offset - y.memory.data())] = y.view.data()[offset];
  expect(around == y.memory, "only the output is written");

  // A part of the batch, on other threads, into another layout.
  if (!problem.shape.empty() && problem.shape[0] > 0 && !problem.reduces(0)) {
    const Index begin = choices.below(problem.shape[0]), end = choices.between(begin + 1, problem.shape[0]);
    const auto part = [&](const lw::View<float>& x) { return x.slice(0, begin, end); };
    const Array z(part(y.view).shape(), choices, false);
    problem.run(part(a.view), part(b.view), gamma.view, z.view, backwards(choices.between(1, 5)));
    expect(values_of(z.view) == values_of(part(y.view)), "bits do not depend on the batch");
  }

  // Onto the input, if there is room.
  if (y.memory.size() <= a.memory.size() && choices.below(2) == 1) {
    const Index shift = choices.below(static_cast<Index>(a.memory.size() - y.memory.size()) + 1);
    y.view = lw::view(a.memory.data() + shift + (y.view.data() - y.memory.data()), y.view.shape(),
                      y.view.strides());
  } else {
    std::fill(y.memory.begin(), y.memory.end(), 99.0f);
  }
  problem.run(a.view, b.view, gamma.view, y.view, backwards(choices.between(1, 5)));
  expect(values_of(y.view) == result, "bits do not depend on threads or overlap");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Choices choices({data, size});
  check(choices);
  return 0;
}
