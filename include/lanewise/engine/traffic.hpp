#pragma once

// What to do about data that outgrow the caches. None of this can change a result.

#include <lanewise/engine/call.hpp>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace lanewise::inline LANEWISE_ISA::detail {

inline constexpr Index own_cache_elements = 1 << 18;

/// Whether a call reads and writes more than so many `sixteenths` of the last-level cache.
inline bool fills_cache(const Call& call, Index sixteenths) {
  const Index elements = call.shape.product();  // Of the whole, if this is a slab.
  if (elements <= own_cache_elements) return false;
#ifdef _SC_LEVEL3_CACHE_SIZE
  static const Index cache_bytes = lesser(greater(sysconf(_SC_LEVEL3_CACHE_SIZE), 16 << 20), 32 << 20);
#else
  constexpr Index cache_bytes = 32 << 20;
#endif
  Index traffic = 0;
  for (int i = 0; i < call.count; ++i) {
    const Operand& operand = call.operands[i];
    traffic +=
        lesser(static_cast<Index>(operand.range.end - operand.range.begin), elements * operand.element_size);
  }
  return traffic > cache_bytes / 16 * sixteenths;
}

inline Residence residence_of(const Call& call) {
  if (call.shape.product() <= own_cache_elements) return Residence::own_cache;
  return fills_cache(call, 10) ? Residence::memory : Residence::shared_cache;
}

/// Whether a pass's output would leave the caches before anyone could read it.
inline bool should_stream(const Call& call, const Pass& pass) {
  if (pass.written == 0) return false;
  const Operand& output = call.operands[lowest_bit(pass.written)];
  if (output.role != Role::output || !fills_cache(call, 14)) return false;
  for (int i = 0; i < call.count; ++i) {
    // In place, the lines are in the cache anyway.
    if ((pass.written >> i & 1) == 0 && call.operands[i].address == output.address) return false;
  }
  return true;
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
