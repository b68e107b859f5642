# The benchmark. Each library's side is a set of objects that register themselves, so a peer that is not
# found is simply left out.

set(LANEWISE_BENCH_FLAGS "" CACHE STRING
    "Flags for lanewise's and Eigen's side of the benchmark in place of the host's, such as -march=x86-64-v3")
option(LANEWISE_BENCH_ALL_TYPES "Compile every operation for all four element types, for the sweep" OFF)

lanewise_require(benchmark Eigen3 dlpack)
lanewise_find_peers()
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(bench_common INTERFACE)
target_include_directories(bench_common INTERFACE .)
target_compile_features(bench_common INTERFACE cxx_std_20)
target_compile_options(bench_common INTERFACE ${LANEWISE_WARNINGS})
target_link_libraries(bench_common INTERFACE OpenMP::OpenMP_CXX)

add_library(bench_instruction_set INTERFACE)
if(LANEWISE_BENCH_FLAGS)
  separate_arguments(flags NATIVE_COMMAND "${LANEWISE_BENCH_FLAGS}")
  target_compile_options(bench_instruction_set INTERFACE ${flags})
else()
  target_link_libraries(bench_instruction_set INTERFACE lanewise::native)
endif()

# The harness always has the host's instruction set: the memory limit belongs to the machine.
file(GLOB harness CONFIGURE_DEPENDS harness/*.cpp)
add_executable(lanewise_bench main.cpp ${harness})
target_compile_definitions(lanewise_bench PRIVATE LANEWISE_BENCH_LISTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(lanewise_bench PRIVATE bench_common lanewise::native benchmark::benchmark)

function(add_side name)
  cmake_parse_arguments(side "" "" "SOURCES;LINK" ${ARGN})
  add_library(${name} OBJECT ${side_SOURCES})
  target_link_libraries(${name} PRIVATE bench_common ${side_LINK})
  target_link_libraries(lanewise_bench PRIVATE ${name})
endfunction()

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
add_side(bench_kernels SOURCES ${kernels} LINK lanewise::lanewise Eigen3::Eigen bench_instruction_set)
if(LANEWISE_BENCH_ALL_TYPES)
  target_compile_definitions(bench_kernels PRIVATE LANEWISE_BENCH_ALL_TYPES)
endif()

add_side(bench_eigen SOURCES peers/eigen.cpp LINK Eigen3::Eigen bench_instruction_set)
# batch_gemm builds on Eigen too, with other settings. A namespace of its own keeps the peer's copy apart.
target_compile_definitions(bench_eigen PRIVATE Eigen=PeerEigen)
# g++ 12 warns about its own AVX-512 intrinsics once Eigen inlines them.
target_compile_options(bench_eigen PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")

add_custom_target(run_bench
  COMMAND lanewise_bench --main --tsv main.tsv
  USES_TERMINAL)

if(TARGET peers::aten)
  add_side(bench_aten SOURCES peers/aten_norms.cpp peers/aten_others.cpp LINK peers::aten)
  add_side(bench_onednn SOURCES peers/onednn.cpp LINK peers::onednn)
  target_link_libraries(lanewise_bench PRIVATE peers::aten peers::onednn)

  add_executable(dlpack_check dlpack_check.cpp)
  target_link_libraries(dlpack_check PRIVATE bench_common lanewise::lanewise dlpack::dlpack peers::aten)
  add_custom_target(run_dlpack_check COMMAND dlpack_check)
  add_dependencies(run_bench run_dlpack_check)
endif()
