#include "harness/problem.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "harness/operands.hpp"

namespace bench {
namespace {

void require(bool condition, const Case& spec, const std::string& rule) {
  if (!condition) throw std::invalid_argument("'" + to_string(spec) + "' needs " + rule);
}

Shape axes_between(Index begin, Index end) {
  Shape axes(static_cast<std::size_t>(end - begin));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

/// Checks the case against its form, and sets the problem's `axes` and `number`.
void read_parameters(Problem& problem, Form form) {
  const Case& spec = problem.spec;
  const Shape& given = spec.parameters;
  const auto rank = std::ssize(spec.shape);
  const auto expect = [&](Index least_rank, Index most_rank, bool takes_number) {
    require(rank >= least_rank, spec, "rank " + std::to_string(least_rank) + " or more");
    require(rank <= most_rank, spec, "rank " + std::to_string(most_rank) + " or less");
    require(takes_number ? given.size() == 1 && given[0] > 0 : given.empty(), spec,
            takes_number ? "one positive parameter" : "no parameter");
    problem.number = takes_number ? given[0] : 0;
  };
  switch (form) {
    case Form::groups:
      expect(2, 5, true);
      require(spec.shape[1] % problem.number == 0, spec, "groups that divide the channels");
      break;
    case Form::channels: expect(2, 5, false); break;
    case Form::table: expect(2, 2, true); break;
    case Form::keys: expect(1, 1, true); break;
    case Form::matrices: expect(3, 3, true); break;
    case Form::last_axis:
      expect(2, 2, false);
      problem.axes = {1};
      break;
    case Form::top:
      expect(2, 2, true);
      require(problem.number <= spec.shape[1], spec, "k within the row");
      break;
    case Form::spatial:
      expect(4, 4, false);
      problem.axes = {1, 2};
      break;
    case Form::all_axes:
      expect(1, 8, false);
      problem.axes = axes_between(0, rank);
      break;
    case Form::one_axis: require(given.size() == 1 || rank == 1, spec, "one axis"); [[fallthrough]];
    case Form::any_axes:
      problem.axes = given.empty() ? axes_between(0, rank) : given;
      require(std::ranges::adjacent_find(given, std::greater_equal<>()) == given.end() &&
                  problem.axes.back() < rank,
              spec, "ascending axes within its rank");
  }
}

Traffic traffic_of(const Array& array, Layout layout) {
  // The gaps of a stepped view share its cache lines, so they move too.
  const Index elements = layout == Layout::stepped ? array.span() : array.size();
  return {array.data, elements * element_bytes(array.type)};
}

}  // namespace

bool Problem::reduces(std::size_t axis) const {
  return std::ranges::binary_search(axes, static_cast<Index>(axis));
}

Shape Operands::reduced_shape() const {
  Shape extents = shape();
  for (const Index axis : problem.axes) extents[static_cast<std::size_t>(axis)] = 1;
  return extents;
}

Array Operands::noise(Type element, double mean, double deviation) {
  return input(Array(element, shape(), problem.spec.layout).fill_noise(random.bits(), mean, deviation));
}

void Operands::parameter(std::size_t axis) {
  input(Array(type(), {shape()[axis]}).fill_noise(random.bits(), 1, 0.125));
}

Array Operands::integers(Index count, Index range) {
  const auto draw = [&](Index) { return static_cast<double>(random.between(0, range - 1)); };
  return input(Array(Type::i64, {count}).fill(draw));
}

Array Operands::input(const Array& array) {
  problem.reads.push_back(traffic_of(array, problem.spec.layout));
  return problem.in.emplace_back(array);
}

void Operands::output(Type element) {
  output(Array(element, shape(), problem.spec.layout == Layout::nhwc ? Layout::nhwc : Layout::rows));
}

void Operands::output(Type element, const Shape& extents) { output(Array(element, extents)); }

void Operands::output(const Array& array) {
  problem.writes.push_back(traffic_of(array, Layout::rows));
  problem.out.push_back(array);
}

Problem make_problem(const Case& spec, double offset) {
  const auto operation = std::ranges::find(operations(), spec.operation, &Operation::name);
  if (operation == operations().end())
    throw std::invalid_argument("there is no operation '" + spec.operation + "'");
  Problem problem{spec};
  read_parameters(problem, operation->form);
  Operands operands(problem, offset);
  operation->declare(operands);
  return problem;
}

}  // namespace bench
