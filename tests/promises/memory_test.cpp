// What the operations ask of the heap, seen by replacing the program's `operator new`.

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>

#include "promises/every_operation.hpp"

namespace {

std::atomic<std::size_t> allocations = 0, live_bytes = 0, peak_bytes = 0;

void* try_allocate(std::size_t size, std::align_val_t alignment = std::align_val_t{16}) {
  const std::size_t unit = std::max<std::size_t>(static_cast<std::size_t>(alignment), 16);
  void* memory = nullptr;
  if (posix_memalign(&memory, unit, size) != 0) return nullptr;
  ++allocations;
  peak_bytes = std::max<std::size_t>(peak_bytes, live_bytes += malloc_usable_size(memory));
  return memory;
}

[[gnu::noinline]] void release(void* memory) {
  live_bytes -= malloc_usable_size(memory);
  std::free(memory);
}

void* or_throw(void* memory) { return memory ? memory : throw std::bad_alloc(); }

}  // namespace

void* operator new(std::size_t size) { return or_throw(try_allocate(size)); }
void* operator new(std::size_t size, std::align_val_t to) { return or_throw(try_allocate(size, to)); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return try_allocate(size); }
void* operator new(std::size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {
  return try_allocate(size, to);
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { release(memory); }

namespace lanewise_test {
namespace {

/// The most that the call holds at once. It runs on a new thread, which has no scratch left from earlier
/// calls.
std::size_t scratch_of(Call& call) {
  call.execution = {.threads = 1};
  const std::size_t before = peak_bytes = live_bytes.load();
  std::thread([&] { call.run(); }).join();
  return peak_bytes - before;
}

bool sorts_indices(const Kernels& kernels) {
  const std::string_view name = kernels.front().operation->name;
  return name.starts_with("embedding_grad") || name == "index_fill";
}

Verdict repeats_without_allocating(Call& call, Random&) {
  const Call again = call.clone();
  call.run();
  const std::size_t before = allocations;
  again.run();
  const std::size_t count = allocations - before;
  return {count == 0 ? "" : "the second call allocated " + std::to_string(count) + " times"};
}

TEST_CASE("a repeated call allocates nothing") {
  const Kernels kernels = each_operation();
  if (sorts_indices(kernels)) return;
  CHECK(holds_for(kernels, Size::small, 50, repeats_without_allocating));
  CHECK(holds_for(kernels, Size::large, regime_count, repeats_without_allocating));
}

TEST_CASE("scratch memory is far smaller than the input, also in place") {
  const Kernel kernel = each_operation().front();
  if (sorts_indices({kernel}) || kernel.operation->name == "mean_spatial") return;
  const std::pair<Shape, Layout> inputs[] = {{{64, 64, 512}, Layout::row_major},
                                             {{64, 64, 512}, Layout::channels_last},
                                             {{8192, 64, 4}, Layout::row_major}};
  for (const auto& [shape, layout] : inputs) {
    Call call(kernel, {.shape = shape, .groups = 8}, layout);
    const auto output = std::ranges::find(call.operands, Role::output, &Operand::role);
    const Array largest = std::ranges::max(call.operands, {}, [](const Operand& o) {
                            return o.array.footprint().size();
                          }).array;
    if (largest.shape() == output->array.shape() && largest.type() == output->array.type())
      output->array = largest;
    INFO(to_string(call));
    // Labels and indices may be copied, once checked, and each labelled row may have a loss.
    const auto labels = std::ranges::find_if(
        call.operands, [](const Operand& o) { return o.name == "labels" || o.name == "indices"; });
    const std::size_t per_label = labels == call.operands.end() ? 0 : labels->array.footprint().size();
    CHECK(scratch_of(call) < largest.footprint().size() / 4 + per_label);
  }
}

TEST_CASE("scratch memory follows the batch, not a table of ten million rows") {
  const Kernel kernel = each_operation().front();
  if (!sorts_indices({kernel})) return;
  constexpr Index rows = 10'000'000, batch = 1000, gap = rows / batch;
  Call call(kernel, {.shape = {batch, 2}, .table_rows = rows});
  call.set("indices", (count_up({batch}) + 1) * gap - 1).set("x", 5);
  INFO(to_string(call));
  CHECK(scratch_of(call) < rows / 16);
  const bool is_sparse = kernel.operation->name == "embedding_grad_sparse";
  CHECK(holds(is_sparse ? call["sums"] : call["table"].slice(0, gap - 1, rows, gap), 5));
}

}  // namespace
}  // namespace lanewise_test
