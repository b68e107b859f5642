#include "harness/options.hpp"

#include <algorithm>
#include <regex>
#include <stdexcept>

#include "harness/report.hpp"
#include "harness/sweep.hpp"

namespace bench {

const char* const usage = R"(Times lanewise beside its peers and the memory limit.

usage: lanewise_bench [OPTION | FILE | 'CASE']...

Cases (default: --main)
  'CASE'           one case, as the lists and the output spell it: 'softmax f32 rows 384x197 1'
  FILE             a list of cases
  --main           cases.txt: the shapes of well-known models
  --more           more-cases.txt: all other operations
  --fused          fused-cases.txt: fused calls, also against the same steps unfused
  --accuracy       each library's error on data with a mean of 1000 (default: accuracy-cases.txt)
  --sweep COUNT    fresh cases, drawn at random
  --seed NUMBER    the sweep's seed (default: 1)
  --filter REGEX   only cases whose line matches; a sweep draws until it has COUNT of them

Running
  --quick          shorter and fewer turns
  --check          compare the results, and time nothing
  --list           print the cases, and run nothing
  --alone          run lanewise only
  --against FILE   run lanewise only, and take the other times from an earlier --tsv
  --tsv FILE       write the figures

The exit status is 1 if results differ, and 2 after an error.
)";

namespace {

std::uint64_t parse_count(const std::string& word) {
  if (!std::regex_match(word, std::regex("[0-9]{1,18}")))
    throw std::invalid_argument("'" + word + "' is not a whole number");
  return std::stoull(word);
}

std::vector<Case> bundled(const std::string& name) { return read_cases(LANEWISE_BENCH_LISTS "/" + name); }

/// Draws only what this build of the benchmark has lanewise's code for.
std::vector<Case> sweep(std::uint64_t count, std::uint64_t seed, const std::regex& filter) {
  constexpr int patience = 100'000;
  Random random(seed);
  std::vector<Case> cases;
  for (int misses = 0; cases.size() < count && misses < patience; ++misses) {
    const Case spec = draw_case(operations()[random.bits() % operations().size()], random);
    if (is_offered(Library::lanewise, spec.operation, spec.type) &&
        std::regex_search(to_string(spec), filter)) {
      cases.push_back(spec);
      misses = 0;
    }
  }
  return cases;
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  std::optional<std::uint64_t> sweep_count;
  std::uint64_t seed = 1;
  std::regex filter("");
  const auto add = [&](const std::vector<Case>& more) {
    options.cases.insert(options.cases.end(), more.begin(), more.end());
  };

  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string& word = *next++;
    const auto value = [&] {
      if (next == arguments.end()) throw std::invalid_argument(word + " needs a value");
      return *next++;
    };
    if (word == "--main")
      add(bundled("cases.txt"));
    else if (word == "--more")
      add(bundled("more-cases.txt"));
    else if (word == "--fused")
      add(bundled("fused-cases.txt"));
    else if (word == "--accuracy")
      options.accuracy = true;
    else if (word == "--sweep")
      sweep_count = parse_count(value());
    else if (word == "--seed")
      seed = parse_count(value());
    else if (word == "--filter")
      filter = value();
    else if (word == "--quick")
      options.effort = {12, 0.004};
    else if (word == "--check")
      options.effort = {0, 0};
    else if (word == "--list")
      options.list = true;
    else if (word == "--alone")
      options.entered = {Library::lanewise};
    else if (word == "--against") {
      options.entered = {Library::lanewise};
      options.earlier_times = read_times(value());
    } else if (word == "--tsv")
      options.tsv_path = value();
    else if (word == "--help")
      options.help = true;
    else if (word.starts_with("-"))
      throw std::invalid_argument("there is no option " + word + "; see --help");
    else if (word.find(' ') != std::string::npos && word.find('/') == std::string::npos)
      add({parse_case(word)});
    else
      add(read_cases(word));
  }

  if (sweep_count)
    add(sweep(*sweep_count, seed, filter));
  else if (options.cases.empty())
    add(bundled(options.accuracy ? "accuracy-cases.txt" : "cases.txt"));
  std::erase_if(options.cases, [&](const Case& spec) { return !std::regex_search(to_string(spec), filter); });
  if (options.cases.empty()) throw std::invalid_argument("no case matches");
  return options;
}

}  // namespace bench
