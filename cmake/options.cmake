# Build settings. They are cache entries only where lanewise is the top-level project: a parent project sets
# the ones it wants as ordinary variables, and its cache gains nothing.

function(lanewise_setting name type default help)
  if(PROJECT_IS_TOP_LEVEL)
    set(${name} "${default}" CACHE ${type} "${help}")
  elseif(NOT DEFINED ${name})
    set(${name} "${default}" PARENT_SCOPE)
  endif()
endfunction()

lanewise_setting(LANEWISE_DEPENDENCIES STRING auto "Source of dependencies: auto, installed, conda or fetch")
lanewise_setting(LANEWISE_OPENMP BOOL ON "Run on OpenMP threads where the compiler has them")
lanewise_setting(LANEWISE_INSTALL BOOL ${PROJECT_IS_TOP_LEVEL} "Generate install rules")
lanewise_setting(LANEWISE_BUILD_EXAMPLES BOOL OFF "Build the examples")
lanewise_setting(LANEWISE_BUILD_TESTS BOOL OFF "Build the tests")
lanewise_setting(LANEWISE_BUILD_BENCH BOOL OFF "Build the benchmark")
lanewise_setting(LANEWISE_TEST_ARCH STRING native "The tests' -march value, or empty for none")
lanewise_setting(LANEWISE_TEST_FILTER STRING "." "Build the tests whose path matches this regular expression")
lanewise_setting(LANEWISE_BENCH_PEERS BOOL ON "Time PyTorch and oneDNN too, where conda-forge provides them")
lanewise_setting(LANEWISE_PEERS_PREFIX PATH "" "A conda prefix that already holds PyTorch and oneDNN")

set(CMAKE_CXX_EXTENSIONS OFF)

# For this project's own programs. Nothing that users link carries them.
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  set(LANEWISE_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wpedantic)
endif()
