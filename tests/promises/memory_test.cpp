// What the operations ask of the heap, seen by replacing the program's `operator new`.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>

#include "promises/every_operation.hpp"

namespace {

std::atomic<std::size_t> bytes_allocated = 0;

void* try_allocate(std::size_t size, std::align_val_t alignment = std::align_val_t{16}) {
  const std::size_t unit = std::max<std::size_t>(static_cast<std::size_t>(alignment), 16);
  bytes_allocated += std::max<std::size_t>(size, 1);
  void* memory = nullptr;
  return posix_memalign(&memory, unit, size) == 0 ? memory : nullptr;
}

void* or_throw(void* memory) { return memory ? memory : throw std::bad_alloc(); }

}  // namespace

// clang-format off
void* operator new(std::size_t size) { return or_throw(try_allocate(size)); }
void* operator new(std::size_t size, std::align_val_t to) { return or_throw(try_allocate(size, to)); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return try_allocate(size); }
void* operator new(std::size_t size, std::align_val_t to, const std::nothrow_t&) noexcept { return try_allocate(size, to); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { operator delete(memory); }
// clang-format on

namespace lanewise_test {
namespace {

std::size_t bytes_allocated_by(const Call& call) {
  const std::size_t before = bytes_allocated;
  call.run();
  return bytes_allocated - before;
}

/// A new thread has no scratch memory left from earlier calls.
std::size_t scratch_of(Call& call) {
  std::size_t bytes = 0;
  call.execution = {.threads = 1};
  std::thread([&] { bytes = bytes_allocated_by(call); }).join();
  return bytes;
}

bool sorts_indices(const Kernels& kernels) {
  const std::string_view name = kernels.front().operation->name;
  return name.starts_with("embedding_grad") || name == "index_fill";
}

Verdict repeats_without_allocating(Call& call, Random&) {
  const Call again = call.clone();
  call.run();
  const std::size_t bytes = bytes_allocated_by(again);
  return {bytes == 0 ? "" : "the second call allocated " + std::to_string(bytes) + " bytes"};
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
  for (const Layout layout : {Layout::row_major, Layout::channels_last}) {
    Call call(kernel, {.shape = {64, 64, 512}, .groups = 8, .broadcast = Shape{512}}, layout);
    const auto output = std::ranges::find(call.operands, Role::output, &Operand::role);
    const Array& first = call.operands.front().array;
    if (first.shape() == output->array.shape() && first.type() == output->array.type()) output->array = first;
    INFO(to_string(call));
    CHECK(scratch_of(call) < 64 * 64 * 512 * sizeof(float) / 4);
  }
}

TEST_CASE("scratch memory follows the batch, not a table of ten million rows") {
  const Kernel kernel = each_operation().front();
  if (!sorts_indices({kernel})) return;
  constexpr Index rows = 10'000'000, batch = 1000;
  Call call(kernel, {.shape = {batch, 2}, .table_rows = rows});
  call.set("indices", count_up({batch}) * (rows / batch) + (rows / batch - 1)).set("x", 5);
  INFO(to_string(call));
  CHECK(scratch_of(call) < rows / 16);
  const bool is_sparse = kernel.operation->name == "embedding_grad_sparse";
  CHECK(holds(is_sparse ? call["sums"] : call["table"].slice(0, rows / batch - 1, rows, rows / batch), 5));
}

}  // namespace
}  // namespace lanewise_test
