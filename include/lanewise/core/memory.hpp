#pragma once

#include <lanewise/core/integer.hpp>

#include <cstddef>
#include <new>

namespace lanewise::inline LANEWISE_ISA::detail {

/// The alignment of all memory that the library allocates: a cache line, and the widest SIMD register.
inline constexpr Index memory_alignment = 64;

inline void* allocate_aligned(Index bytes) {
  return ::operator new(static_cast<std::size_t>(bytes), std::align_val_t{memory_alignment});
}

/// Gives null where `allocate_aligned` would throw.
inline void* try_allocate_aligned(Index bytes) noexcept {
  return ::operator new(static_cast<std::size_t>(bytes), std::align_val_t{memory_alignment}, std::nothrow);
}

inline void free_aligned(void* memory) noexcept {
  ::operator delete(memory, std::align_val_t{memory_alignment});
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
