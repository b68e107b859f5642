// expect: lanewise.*-fno-finite-math-only
// flags: -ffast-math
#include <lanewise/lanewise.hpp>
