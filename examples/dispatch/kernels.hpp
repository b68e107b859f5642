#pragma once

#include <lanewise/dispatch.hpp>
#include <lanewise/lanewise.hpp>

/// Group normalization in 32 groups, then SiLU. kernels.cpp provides one copy per instruction set.
template <lanewise::InstructionSet>
void norm_and_activate(lanewise::View<const float> x, lanewise::View<float> y);
