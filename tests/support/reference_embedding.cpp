#include <algorithm>
#include <map>

#include "support/call.hpp"

namespace lanewise_test {
namespace {

using enum Role;
using Slots = std::vector<Slot>;
using Results = std::vector<Expected>;

Index width(const Problem& p) { return p.shape.back(); }
Shape index_shape(const Problem& p) { return without(p.shape, {-1}); }
Shape table_shape(const Problem& p) { return {p.table_rows, width(p)}; }

Problem pose_in_range(Draw& draw) {
  Problem problem{.shape = draw.over_axes().shape};
  const Index most_rows = draw.size == Size::large ? 100000 : 3000;
  const Index rows = draw.size == Size::tail ? 4 : draw.random.pick<Index>({1, 3, 10, 300, 70000});
  problem.table_rows = std::clamp<Index>(most_rows / std::max<Index>(width(problem), 1), 1, rows);
  return problem;
}

Problem pose(Draw& draw) {
  Problem problem = pose_in_range(draw);
  problem.bad_index = draw.random.pick({BadIndex::error, BadIndex::error, BadIndex::clip, BadIndex::wrap});
  return problem;
}

Problem with_padding(Problem problem, Draw& draw) {
  if (problem.bad_index == BadIndex::error && draw.random.chance(0.4)) {
    problem.ignore = draw.random.integer(0, problem.table_rows - 1);
  }
  return problem;
}

Problem pose_grad(Draw& draw) { return with_padding(pose(draw), draw); }
Problem pose_sparse(Draw& draw) { return with_padding(pose_in_range(draw), draw); }

Problem pose_sorted(Draw& draw) {
  Problem problem = pose_sparse(draw);
  problem.shape = {size_of(index_shape(problem)), width(problem)};
  return problem;
}

Slots lookup_slots(const Problem& p) {
  return {{"table", parameter, table_shape(p), Content::data},
          {"indices", input, index_shape(p), Content::indices},
          {"out", output, p.shape}};
}

template <Content indices = Content::indices>
Slots scatter_slots(const Problem& p) {
  Slots all = {{"indices", input, index_shape(p), indices},
               {"x", input, p.shape, Content::data},
               {"table", parameter_output, table_shape(p), Content::bias}};
  if (indices == Content::sorted_indices)
    all.push_back({"positions", input, index_shape(p), Content::positions});
  return all;
}

Slots sparse_slots(const Problem& p) {
  const Index room = size_of(index_shape(p));
  return {{"indices", input, index_shape(p), Content::indices},
          {"x", input, p.shape, Content::data},
          {"rows", output, {room}, Content::indices},
          {"sums", output, {room, width(p)}},
          {"count", returned, {}}};
}

/// The table's row for each index.
Shape rows_of(const Call& call) {
  const Index rows = call.problem.table_rows;
  Shape result;
  for (const Real value : call.values("indices").data) {
    const auto index = static_cast<Index>(value);
    const bool wraps = call.problem.bad_index == BadIndex::wrap;
    result.push_back(wraps ? (index % rows + rows) % rows : std::clamp<Index>(index, 0, rows - 1));
  }
  return result;
}

void copy_row(const Values& from, Index from_row, Values& to, Index to_row, Index length) {
  std::copy_n(from.data.begin() + from_row * length, length, to.data.begin() + to_row * length);
}

Values take_rows(const Values& from, const Shape& rows, Index length) {
  Values taken = broadcast_to(0, {rank_of(rows), length});
  Index next = 0;
  for (const Index row : rows) copy_row(from, row, taken, next++, length);
  return taken;
}

/// For each row of the table but the padding, the rows of the gradient that go to it.
std::map<Index, Shape> contributions(const Call& call, const Values& positions) {
  std::map<Index, Shape> result;
  Index next = 0;
  for (const Index row : rows_of(call)) {
    const auto source = static_cast<Index>(positions[next++]);
    if (row != call.problem.ignore) result[row].push_back(source);
  }
  return result;
}

/// The sums for each row of the table, and the sums of their terms' magnitudes.
std::pair<Values, Values> totals(const Call& call, const std::map<Index, Shape>& sources) {
  const Values x = call.values("x");
  const Index length = width(call.problem);
  Values sums = broadcast_to(0, table_shape(call.problem)), sizes = sums;
  for (const auto& [row, rows] : sources) {
    const Values terms = take_rows(x, rows, length);
    copy_row(sum(terms, {0}), 0, sums, row, length);
    copy_row(sum(abs(terms), {0}), 0, sizes, row, length);
  }
  return {sums, sizes};
}

Results accumulate(const Call& call, const Values& positions) {
  const auto [sums, sizes] = totals(call, contributions(call, positions));
  const Values old = call.values("table");
  return {{old + sums, where(equal(sizes, 0), 0, call.slack(sizes + abs(old)))}};
}

Results embedding(const Call& call) {
  return {{take_rows(call.values("table"), rows_of(call), width(call.problem))}};
}

Results embedding_grad(const Call& call) { return accumulate(call, count_up(index_shape(call.problem))); }
Results embedding_grad_sorted(const Call& call) { return accumulate(call, call.values("positions")); }

/// Nothing is promised about the outputs past the returned count.
Results embedding_grad_sparse(const Call& call) {
  const auto sources = contributions(call, count_up(index_shape(call.problem)));
  const auto [all_sums, sizes] = totals(call, sources);
  const Values slack = call.slack(sizes);
  const auto open = [](const Shape& shape) {
    return Expected{broadcast_to(0, shape), broadcast_to(infinity, shape)};
  };
  Expected rows = open(call["rows"].shape()), sums = open(call["sums"].shape());
  Index count = 0;
  for (const auto& [row, unused] : sources) {
    rows.value[count] = static_cast<Real>(row);
    rows.slack[count] = 0;
    copy_row(all_sums, row, sums.value, count, width(call.problem));
    copy_row(slack, row, sums.slack, count++, width(call.problem));
  }
  return {rows, sums, {static_cast<Real>(count)}};
}

Results index_fill(const Call& call) {
  const Values x = call.values("x");
  Values table = call.values("table");
  Index next = 0;
  for (const Index row : rows_of(call)) copy_row(x, next++, table, row, width(call.problem));
  return {{table}};
}

}  // namespace

Operations embedding_operations() {
  return {
      {"embedding", pose, lookup_slots, embedding},
      {"embedding_grad", pose_grad, scatter_slots, embedding_grad},
      {"embedding_grad_sorted", pose_sorted, scatter_slots<Content::sorted_indices>, embedding_grad_sorted},
      {"embedding_grad_sparse", pose_sparse, sparse_slots, embedding_grad_sparse},
      {"index_fill", pose, scatter_slots, index_fill},
  };
}

}  // namespace lanewise_test
