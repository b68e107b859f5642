#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "harness/result.hpp"

namespace bench {
namespace {

/// An entrant's seconds per call in each of its turns.
struct Record {
  double median() const {
    std::vector<double> sorted = seconds;
    std::ranges::sort(sorted);
    return sorted[(sorted.size() - 1) / 2];
  }

  const Entrant* entrant;
  std::vector<double> seconds = {};
  bool retired = false;
};

class Recorder : public benchmark::BenchmarkReporter {
 public:
  explicit Recorder(Record& record) : record_(record) {}

  bool ReportContext(const Context&) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs)
      record_.seconds.push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
  }

 private:
  Record& record_;
};

void take_turn(Record& record, double seconds) {
  const auto& run = record.entrant->way.run;
  const double calls = record.seconds.empty() ? 0 : std::ceil(seconds / record.median());
  auto* const turn = benchmark::RegisterBenchmark("turn", [&](benchmark::State& state) {
    // Untimed calls first replace what the previous entrant left in the caches.
    for (int warming = 1 + static_cast<int>(calls / 3); warming > 0; --warming) run();
    for ([[maybe_unused]] auto iteration : state) run();
  });
  turn->UseRealTime();
  if (calls == 0)
    turn->MinTime(seconds / 4);
  else
    turn->Iterations(static_cast<benchmark::IterationCount>(calls));
  Recorder recorder(record);
  benchmark::RunSpecifiedBenchmarks(&recorder);
  benchmark::ClearRegisteredBenchmarks();
}

/// Whether even the best turn of a way is far behind its library's other ways or, for a peer, the other
/// peers.
bool is_outrun(const Record& record, const std::vector<Record>& records) {
  const auto is_peer = [](const Record& each) {
    return std::ranges::count(peers, each.entrant->library) > 0;
  };
  return std::ranges::any_of(records, [&](const Record& other) {
    const bool rivals =
        other.entrant->library == record.entrant->library || (is_peer(record) && is_peer(other));
    return rivals && std::ranges::min(record.seconds) > 1.4 * other.median();
  });
}

}  // namespace

Figures measure_times(const std::vector<Entrant>& entrants, Effort effort) {
  std::vector<Record> records;
  for (const Entrant& entrant : entrants) records.push_back({&entrant});

  std::minstd_rand random;
  for (int round = 1; round <= effort.rounds; ++round) {
    // No entrant always inherits the caches of the same other.
    std::ranges::shuffle(records, random);
    for (Record& record : records)
      if (!record.retired) take_turn(record, effort.seconds_per_turn);
    if (round == effort.rounds / 3)
      for (Record& record : records) record.retired = is_outrun(record, records);
  }

  Figures microseconds;
  for (const Record& record : records) {
    const double time = record.median() * 1e6;
    double& best = microseconds.try_emplace(record.entrant->library, time).first->second;
    best = std::min(best, time);
  }
  return microseconds;
}

}  // namespace bench
