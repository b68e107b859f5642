// What a host program may do around a call: fork, call from many threads, or limit OpenMP.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <catch2/catch_test_macros.hpp>

#include "support/property.hpp"

namespace lanewise_test {
namespace {

/// A call that is large enough for threads, and what it gives on one.
struct Threaded {
  Call call;
  Call serial = call;

  explicit Threaded(std::string_view name) : call(kernel_of(name), {.shape = {2, 4, 40001}, .axes = {1, 2}}) {
    Random random = seeded("hosts");
    serial = call.randomize(random).clone();
    serial.execution = {.threads = 1};
    serial.run();
    call.execution = {.threads = 8};
  }

  bool gives_same_bits() const { return static_cast<bool>(same_outputs(call.clone().run(), serial)); }
};

constexpr std::string_view operations[] = {"sum", "group_norm", "layer_norm_backward", "softmax",
                                           "embedding_grad"};

TEST_CASE("a forked child can run operations") {
  const Threaded sum("sum");
  REQUIRE(sum.gives_same_bits());
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(60);  // Turns a hang into a failure.
    _exit(sum.gives_same_bits() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("calls from several threads at once give the same bits") {
  for (const std::string_view name : operations) {
    const Threaded threaded(name);
    std::atomic<int> right = 0;
    host_parallel_for(6, [&](Index) { right += threaded.gives_same_bits(); });
    CAPTURE(name);
    CHECK(right == 6);
  }
}

#ifdef _OPENMP
TEST_CASE("calls that get fewer threads than they ask for give the same bits") {
  for (const std::string_view name : operations) {
    const Threaded threaded(name);
    std::atomic<int> wrong = 0;
    const auto run = [&] { wrong += !threaded.gives_same_bits(); };
#pragma omp parallel num_threads(2)
    run();
#pragma omp teams num_teams(1) thread_limit(2)
    run();
    CAPTURE(name);
    CHECK(wrong == 0);
  }
}
#endif

}  // namespace
}  // namespace lanewise_test
