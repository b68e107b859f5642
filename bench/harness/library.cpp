#include "harness/library.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace bench {
namespace {

auto& registry() {
  static std::map<std::tuple<Library, std::string, Type>, Offer> offers;
  return offers;
}

}  // namespace

const char* name_of(Library library) {
  constexpr std::array names{"lanewise", "unfused", "aten", "onednn", "eigen", "limit"};
  return names.at(static_cast<std::size_t>(library));
}

Registration::Registration(Library library, std::initializer_list<Offer> offers) {
  for (const Offer& offer : offers)
    for (const Type type : offer.types) registry().insert({{library, offer.operation, type}, offer});
}

bool is_offered(Library library, const std::string& operation, Type type) {
  return registry().contains({library, operation, type});
}

Ways prepare(Library library, const Problem& problem) {
  if (library == Library::limit) return memory_limit(problem);
  const auto found = registry().find({library, problem.spec.operation, problem.spec.type});
  return found == registry().end() ? Ways{} : found->second.prepare(problem);
}

}  // namespace bench
