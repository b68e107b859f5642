// Compiled once per instruction set. Keep helpers in an anonymous namespace, so that each copy has its own,
// and define no global that runs code at start-up: that would run on every CPU.
#include "kernels.hpp"

namespace lw = lanewise;

template <lw::InstructionSet>
void norm_and_activate(lw::View<const float> x, lw::View<float> y) {
  lw::group_norm(x, 1, 0, lw::through(lw::silu, y), {.groups = 32});
}

template void norm_and_activate<lw::this_instruction_set>(lw::View<const float>, lw::View<float>);
