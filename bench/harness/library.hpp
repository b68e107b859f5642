#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "harness/problem.hpp"

namespace bench {

/// The columns of a result. `unfused` is lanewise with one call for each step of a fused case.
enum class Library { lanewise, unfused, aten, onednn, eigen, limit };

inline constexpr std::array libraries{Library::lanewise, Library::unfused, Library::aten,
                                      Library::onednn,   Library::eigen,   Library::limit};
inline constexpr std::array peers{Library::aten, Library::onednn, Library::eigen};

const char* name_of(Library library);

/// One way to solve a problem. Where a library has several, its fastest counts.
struct Way {
  /// The call that is timed.
  std::function<void()> run;
  /// Moves results that `run` left elsewhere into the problem's outputs. Not timed.
  std::function<void()> finish = [] {};
  /// How many of the leading outputs are checked, at most.
  std::size_t outputs = SIZE_MAX;
};
using Ways = std::vector<Way>;

/// A library's code for an operation. `prepare` does all that can be done outside the timed loop, and
/// returns no way for a problem that the library has no kernel for.
struct Offer {
  std::string operation;
  std::function<Ways(const Problem&)> prepare;
  std::vector<Type> types = {Type::f32, Type::f64, Type::f16, Type::bf16};
};

/// Defined at namespace scope, enters offers: the benchmark times whichever files are linked in.
struct Registration {
  Registration(Library library, std::initializer_list<Offer> offers);
};

bool is_offered(Library library, const std::string& operation, Type type);
Ways prepare(Library library, const Problem& problem);

/// Single passes that move the problem's unavoidable bytes and compute nothing.
Ways memory_limit(const Problem& problem);

}  // namespace bench
