#include <lanewise/engine/scratch.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstdint>

namespace {

using lw::Index;
using lw::detail::Scratch;
using lw::detail::thread_arena;

/// Nests ever larger buffers, and returns how many lie in the arena's block.
int nest(int depth) {
  if (depth == 10) return 0;
  const Index count = Index{depth} << 2 * depth;
  const Scratch<char> buffer(count);
  CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % 64 == 0);
  std::fill_n(buffer.data(), count, static_cast<char>(depth));
  const int inner = nest(depth + 1);
  CHECK(std::count(buffer.data(), buffer.data() + count, static_cast<char>(depth)) == count);
  const auto offset =
      reinterpret_cast<std::uintptr_t>(buffer.data()) - reinterpret_cast<std::uintptr_t>(thread_arena.block);
  return inner + (offset < static_cast<std::uintptr_t>(thread_arena.capacity));
}

}  // namespace

TEST_CASE("scratch buffers stay put, and come from one block when a call is repeated") {
  nest(0);
  const std::byte* block = thread_arena.block;
  CHECK(nest(0) == 10);
  CHECK(thread_arena.block == block);
  CHECK(thread_arena.used == 0);
}

TEST_CASE("a very large scratch buffer is not kept, and an impossible one is an error") {
  const Index capacity = thread_arena.capacity;
  {
    const Scratch<float> large(lw::detail::Arena::retained_limit);
  }
  CHECK(thread_arena.capacity == capacity);
  CHECK_THROWS_AS(Scratch<double>(INT64_MAX / 4), lw::Error);
  CHECK_THROWS_AS(Scratch<double>(-1), lw::Error);
  CHECK(thread_arena.used == 0);
}
