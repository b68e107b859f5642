#include "harness/report.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <stdexcept>

namespace bench {
namespace {

constexpr std::array columns{Library::lanewise, Library::aten, Library::onednn, Library::eigen,
                             Library::limit};

std::optional<double> find(const Figures& figures, Library library) {
  return figures.contains(library) ? std::optional(figures.at(library)) : std::nullopt;
}

void print_figure(std::optional<double> figure) {
  if (figure)
    std::printf(" %8.*f", *figure < 1 ? 3 : *figure < 100 ? 2 : 0, *figure);
  else
    std::printf(" %8s", "-");
}

/// A figure that only some results have, for those that do.
template <class Figure>
std::vector<std::pair<double, const Result*>> collect(const std::vector<Result>& results, Figure figure) {
  std::vector<std::pair<double, const Result*>> found;
  for (const Result& result : results)
    if (const std::optional<double> value = std::invoke(figure, result)) found.emplace_back(*value, &result);
  return found;
}

template <class Figure, class Order>
void print_worst(const char* title, const std::vector<Result>& results, Figure figure, Order worse) {
  constexpr std::size_t shown = 10;
  auto ranked = collect(results, figure);
  if (ranked.size() <= 2 * shown) return;
  std::ranges::sort(ranked, worse);
  std::printf("\nWorst against %s\n", title);
  for (std::size_t i = 0; i < shown; ++i) print_row(*ranked[i].second);
}

template <class Figure>
void print_mean(const char* title, const std::vector<Result>& results, Figure figure) {
  const auto found = collect(results, figure);
  double logarithms = 0;
  for (const auto& [value, result] : found) logarithms += std::log(value);
  if (!found.empty())
    std::printf("Geometric mean over %3zu cases, %-28s %.2fx\n", found.size(), title,
                std::exp(logarithms / static_cast<double>(found.size())));
}

}  // namespace

void print_head() {
  std::printf("%-54s", "microseconds a call");
  for (const Library library : columns) std::printf(" %8s", name_of(library));
  std::printf(" %8s %8s\n", "speed-up", "to limit");
}

void print_row(const Result& result) {
  std::printf("%-54s", to_string(result.spec).c_str());
  for (const Library library : columns) print_figure(find(result.microseconds, library));
  print_figure(result.speed_up());
  print_figure(result.to_limit());
  if (const auto gain = result.ratio(Library::unfused, Library::lanewise))
    std::printf("  %.2fx unfused", *gain);
  if (!result.errors.empty()) {
    std::printf("\n%54s", "error");
    for (const Library library : columns)
      result.errors.contains(library) ? std::printf(" %8.1e", result.errors.at(library))
                                      : std::printf("%9s", "");
  }
  if (!result.fault.empty()) std::printf("\n  FAILED: %s", result.fault.c_str());
  std::printf("\n");
  std::fflush(stdout);
}

void print_summary(const std::vector<Result>& results) {
  print_worst("the best peer", results, &Result::speed_up, std::less<>());
  print_worst("the memory limit", results, &Result::to_limit, std::greater<>());
  std::printf("\n");
  print_mean("best peer over the limit:", results,
             [](const Result& r) { return r.ratio(r.best_peer(), Library::limit); });
  print_mean("lanewise over the limit:", results, &Result::to_limit);
  print_mean("speed-up over unfused calls:", results,
             [](const Result& r) { return r.ratio(Library::unfused, Library::lanewise); });
  print_mean("speed-up over the best peer:", results, &Result::speed_up);
}

void write_tsv(const std::string& path, const std::vector<Result>& results) {
  std::ofstream file(path);
  file << "case";
  for (const char* suffix : {"", "_error"})
    for (const Library library : libraries) file << '\t' << name_of(library) << suffix;
  for (const Result& result : results) {
    file << '\n' << to_string(result.spec);
    for (const Figures* figures : {&result.microseconds, &result.errors})
      for (const Library library : libraries)
        figures->contains(library) ? file << '\t' << figures->at(library) : file << "\t-";
  }
  if (!(file << std::endl)) throw std::runtime_error("cannot write " + path);
}

std::map<std::string, Figures> read_times(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line) || !line.starts_with("case\t"))
    throw std::invalid_argument("cannot read times from " + path);
  std::map<std::string, Figures> times;
  while (std::getline(file, line)) {
    const std::vector<std::string> fields = split(line, '\t');
    for (std::size_t i = 0; i < libraries.size() && i + 1 < fields.size(); ++i)
      if (fields[i + 1] != "-") times[fields[0]][libraries[i]] = std::stod(fields[i + 1]);
  }
  return times;
}

}  // namespace bench
