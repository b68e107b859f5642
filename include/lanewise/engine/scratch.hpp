#pragma once

#include <lanewise/core/error.hpp>
#include <lanewise/core/memory.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// A thread's stack of temporary memory. A request that does not fit goes to the heap, and the block grows to
/// the peak demand once the stack is empty again. So live buffers never move, and a repeated call allocates
/// nothing. Having no destructor keeps the thread-local instance as cheap to reach as a global.
struct Arena {
  /// Memory beyond this is returned to the system after each use.
  static constexpr Index retained_limit = Index{64} << 20;

  std::byte* block = nullptr;
  Index capacity = 0;
  Index used = 0;
  Index peak = 0;
  bool closed = false;  // The thread is exiting, and nothing would free a new block.
};

inline constinit thread_local Arena thread_arena;

LANEWISE_COLD inline void grow_arena() noexcept {
  struct Owner {
    ~Owner() {
      free_aligned(thread_arena.block);
      thread_arena = Arena{.closed = true};
    }
  };
  Arena& arena = thread_arena;
  if (arena.closed) return;
  thread_local Owner owner;
  // Growing by half at least keeps a slowly rising demand from allocating on every call.
  const Index size = lesser(greater(arena.peak, arena.capacity + arena.capacity / 2), Arena::retained_limit);
  free_aligned(arena.block);
  arena.block = static_cast<std::byte*>(try_allocate_aligned(size));
  arena.capacity = arena.block != nullptr ? size : 0;
  arena.peak = 0;
}

/// The untyped part of `Scratch`.
class ScratchBytes {
 public:
  LANEWISE_INLINE ScratchBytes(Index count, Index element_size) : mark_(thread_arena.used) {
    Arena& arena = thread_arena;
    Index bytes = 0;
    if (count >= 0 && multiply_fits(count, element_size, bytes) &&
        bytes <= arena.capacity - mark_ - memory_alignment) [[likely]] {
      data_ = arena.block + mark_;
      arena.used = mark_ + padded(bytes);
    } else {
      data_ = spill(count, element_size);
      spilled_ = true;
    }
  }

  ScratchBytes(const ScratchBytes&) = delete;
  ScratchBytes& operator=(const ScratchBytes&) = delete;

  LANEWISE_INLINE ~ScratchBytes() {
    thread_arena.used = mark_;
    if (spilled_) [[unlikely]]
      free_aligned(data_);
    if (mark_ == 0 && thread_arena.peak != 0) [[unlikely]]
      grow_arena();
  }

  LANEWISE_INLINE void* data() const { return data_; }

 private:
  /// The next multiple of the alignment above `bytes`: even an empty buffer shows that the stack is in use.
  LANEWISE_INLINE static Index padded(Index bytes) { return (bytes | (memory_alignment - 1)) + 1; }

  LANEWISE_COLD static void* spill(Index count, Index element_size) {
    Index bytes = 0;
    require(count >= 0 && multiply_fits(count, element_size, bytes) && bytes < INT64_MAX / 2, "scratch",
            "cannot hold ", count, " elements of ", element_size, " bytes");
    void* memory = allocate_aligned(bytes);
    Arena& arena = thread_arena;
    if (arena.used + padded(bytes) + memory_alignment <= Arena::retained_limit) {
      arena.used += padded(bytes);
      arena.peak = greater(arena.peak, arena.used + memory_alignment);
    }
    return memory;
  }

  void* data_;
  Index mark_;
  bool spilled_ = false;
};

/// `count` uninitialized elements, 64-byte aligned, from the calling thread's arena. Buffers must be
/// destroyed in reverse order of creation, as local variables are. Any thread may use the elements.
template <class T>
class Scratch {
  static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= memory_alignment);

 public:
  LANEWISE_INLINE explicit Scratch(Index count) : bytes_(count, sizeof(T)) {}

  LANEWISE_INLINE T* data() const { return static_cast<T*>(bytes_.data()); }
  LANEWISE_INLINE T& operator[](Index position) const { return data()[position]; }

 private:
  ScratchBytes bytes_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
