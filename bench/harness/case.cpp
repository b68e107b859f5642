#include "harness/case.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

constexpr std::array type_names{"f32", "f64", "f16", "bf16"};
constexpr std::array layout_names{"rows", "nchw", "nhwc", "sliced", "stepped", "transposed"};

template <class Enum>
Enum parse_name(const auto& names, const std::string& word) {
  const auto found = std::find(names.begin(), names.end(), word);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string message = "'" + word + "' is none of";
  for (const char* name : names) message.append(" ").append(name);
  throw std::invalid_argument(message);
}

Shape parse_numbers(const std::string& text, char separator, Index least) {
  Shape numbers;
  for (const std::string& word : split(text, separator)) {
    Index number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error != std::errc() || *end != '\0' || number < least)
      throw std::invalid_argument("'" + word + "' is not an integer from " + std::to_string(least) + " up");
    numbers.push_back(number);
  }
  return numbers;
}

std::string join(const Shape& numbers, const char* separator) {
  std::string text;
  for (const Index number : numbers)
    text.append(text.empty() ? "" : separator).append(std::to_string(number));
  return text;
}

}  // namespace

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

Case parse_case(const std::string& line) {
  std::istringstream stream(line);
  std::string operation, type, layout, shape, parameters, excess;
  if (!(stream >> operation >> type >> layout >> shape) || stream >> parameters >> excess)
    throw std::invalid_argument("'" + line + "' is not 'operation type layout shape [parameters]'");
  return {operation, parse_name<Type>(type_names, type), parse_name<Layout>(layout_names, layout),
          parse_numbers(shape, 'x', 1), parse_numbers(parameters, ',', 0)};
}

std::vector<Case> read_cases(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::invalid_argument("cannot read " + path);
  std::vector<Case> cases;
  for (std::string line; std::getline(file, line);)
    if (!line.empty() && line[0] != '#') cases.push_back(parse_case(line));
  return cases;
}

std::string to_string(const Case& spec) {
  return spec.operation + " " + type_names.at(static_cast<std::size_t>(spec.type)) + " " +
         layout_names.at(static_cast<std::size_t>(spec.layout)) + " " + join(spec.shape, "x") +
         (spec.parameters.empty() ? "" : " " + join(spec.parameters, ","));
}

}  // namespace bench
