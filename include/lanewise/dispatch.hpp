// Opt-in: one binary for every x86-64 CPU. The CMake function lanewise_dispatch_sources compiles a kernel
// file once per instruction set, and `dispatch` calls the best copy that the CPU can run.
#pragma once

#include <concepts>
#include <type_traits>

#include <xsimd/xsimd.hpp>

namespace lanewise {

/// The four levels of the x86-64 ABI. Other processors have only `baseline`.
enum class InstructionSet { baseline, sse4_2, avx2, avx512 };

/// What `dispatch` passes to its function. It converts to a template argument: `kernel<set>(x, y)`.
template <InstructionSet Set>
using InstructionSetTag = std::integral_constant<InstructionSet, Set>;

#ifdef LANEWISE_DISPATCH_COPY
/// In a file given to lanewise_dispatch_sources: the instruction set that this copy is compiled for.
constexpr InstructionSet this_instruction_set = InstructionSet::LANEWISE_DISPATCH_COPY;
#endif

/// The highest level that this CPU and its operating system support.
inline InstructionSet best_instruction_set() {
#if defined(__x86_64__) || defined(_M_X64)
  const auto cpu = xsimd::available_architectures();
  if (cpu.avx512bw && cpu.avx512cd && cpu.avx512dq) return InstructionSet::avx512;
  if (cpu.fma3_avx2) return InstructionSet::avx2;
  if (cpu.sse4_2) return InstructionSet::sse4_2;
#endif
  return InstructionSet::baseline;
}

/// Returns `function(InstructionSetTag<best_instruction_set()>{})`. Exceptions reach the caller, which they
/// would not through `xsimd::dispatch`.
template <std::invocable<InstructionSetTag<InstructionSet::baseline>> Function>
decltype(auto) dispatch(Function&& function) {
#if defined(__x86_64__) || defined(_M_X64)
  switch (best_instruction_set()) {
    case InstructionSet::avx512: return function(InstructionSetTag<InstructionSet::avx512>{});
    case InstructionSet::avx2: return function(InstructionSetTag<InstructionSet::avx2>{});
    case InstructionSet::sse4_2: return function(InstructionSetTag<InstructionSet::sse4_2>{});
    case InstructionSet::baseline: break;
  }
#endif
  return function(InstructionSetTag<InstructionSet::baseline>{});
}

}  // namespace lanewise
