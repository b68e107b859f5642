// For each case: makes the data, checks that all libraries agree, times them in turns and prints a row.

#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <exception>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "harness/options.hpp"
#include "harness/report.hpp"

namespace bench {
namespace {

/// Keeps freed memory in the process, so that a peer that allocates its results pays for no page faults.
void reuse_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
}

Result run_case(const Case& spec, const Options& options) {
  constexpr double large_offset = 1000;
  const Problem problem = make_problem(spec, options.accuracy ? large_offset : 0);
  Result result{spec};
  try {
    std::vector<Entrant> entrants;
    for (const Library library : options.entered)
      for (const Way& way : prepare(library, problem)) entrants.push_back({library, way});
    for (const Array& output : problem.out) output.clear();

    if (options.accuracy)
      result.errors = measure_errors(problem, entrants);
    else
      result.fault = check_agreement(problem, entrants);
    if (options.effort.rounds > 0) result.microseconds = measure_times(entrants, options.effort);
  } catch (const std::exception& error) {
    result.fault = split(error.what(), '\n').front();
  }

  if (const auto earlier = options.earlier_times.find(to_string(spec));
      earlier != options.earlier_times.end())
    for (const auto& [library, time] : earlier->second)
      if (library != Library::lanewise) result.microseconds[library] = time;
  return result;
}

int run(const Options& options) {
  if (options.help) {
    std::fputs(usage, stdout);
    return 0;
  }
  if (options.list) {
    for (const Case& spec : options.cases) std::puts(to_string(spec).c_str());
    return 0;
  }

  reuse_freed_memory();
  std::printf("%d threads\n", omp_get_max_threads());
  print_head();
  std::vector<Result> results;
  for (const Case& spec : options.cases) print_row(results.emplace_back(run_case(spec, options)));
  print_summary(results);
  if (!options.tsv_path.empty()) write_tsv(options.tsv_path, results);

  const auto failures =
      std::ranges::count_if(results, [](const Result& each) { return !each.fault.empty(); });
  if (failures > 0) std::printf("%td of %zu cases FAILED their check\n", failures, results.size());
  return failures > 0 ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run(bench::parse_options({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanewise_bench: %s\n", error.what());
    return 2;
  }
}
