#include "support/operation.hpp"

#include <algorithm>
#include <stdexcept>

namespace lanewise_test {
namespace {

Kernels& registry() {
  static Kernels kernels;
  return kernels;
}

}  // namespace

const Operation& find_operation(std::string_view name) {
  static const std::vector<Operations> families = {elementwise_operations(),   norm_operations(),
                                                   norm_backward_operations(), softmax_operations(),
                                                   reduction_operations(),     embedding_operations()};
  for (const Operations& family : families) {
    const auto found = std::ranges::find(family, name, &Operation::name);
    if (found != family.end()) return *found;
  }
  throw std::logic_error("no reference for " + std::string(name));
}

Registration::Registration(std::initializer_list<Kernels> lists) {
  for (const Kernels& kernels : lists) registry().insert(registry().end(), kernels.begin(), kernels.end());
}

std::vector<std::string> registered_operations() {
  std::vector<std::string> names;
  for (const Kernel& kernel : registry()) {
    const std::string name(kernel.operation->name);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

Kernels kernels_of(std::string_view operation) {
  Kernels kernels = registry();
  std::erase_if(kernels, [&](const Kernel& kernel) { return kernel.operation->name != operation; });
  if (kernels.empty()) throw std::logic_error("no kernel of " + std::string(operation) + " is linked in");
  return kernels;
}

Kernel kernel_of(std::string_view operation, Type input) {
  for (const Kernel& kernel : kernels_of(operation)) {
    if (kernel.types.input == input) return kernel;
  }
  throw std::logic_error("no kernel of " + std::string(operation) + " reads " +
                         std::string(format(input).name));
}

}  // namespace lanewise_test
