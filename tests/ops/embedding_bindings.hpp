#pragma once

#include "support/binding.hpp"

namespace lanewise_test::bindings {

inline lw::OutOfRange out_of_range(const Problem& problem) {
  if (problem.bad_index == BadIndex::error) return lw::OutOfRange::error;
  return problem.bad_index == BadIndex::clip ? lw::OutOfRange::clip : lw::OutOfRange::wrap;
}

constexpr Binding embedding("embedding", [](const auto& c, const Problem& p) {
  lw::embedding(c.parameter("table"), c.indices("indices"), c.output("out"),
                {.out_of_range = out_of_range(p), .on = c.on});
});

constexpr Binding embedding_grad("embedding_grad", [](const auto& c, const Problem& p) {
  lw::embedding_grad(c.indices("indices"), c.input("x"), c.parameter_output("table"),
                     {.padding_index = p.ignore, .out_of_range = out_of_range(p), .on = c.on});
});

constexpr Binding embedding_grad_sorted("embedding_grad_sorted", [](const auto& c, const Problem& p) {
  lw::embedding_grad_sorted(c.indices("indices"), c.indices("positions"), c.input("x"),
                            c.parameter_output("table"), {.padding_index = p.ignore, .on = c.on});
});

constexpr Binding embedding_grad_sparse("embedding_grad_sparse", [](const auto& c, const Problem& p) {
  const Index count = lw::embedding_grad_sparse(c.indices("indices"), c.input("x"), c.index_output("rows"),
                                                c.output("sums"), {.padding_index = p.ignore, .on = c.on});
  c.returned("count", static_cast<double>(count));
});

constexpr Binding index_fill("index_fill", [](const auto& c, const Problem& p) {
  lw::index_fill(c.indices("indices"), c.input("x"), c.parameter_output("table"),
                 {.out_of_range = out_of_range(p), .on = c.on});
});

}  // namespace lanewise_test::bindings
