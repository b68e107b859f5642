cmake_minimum_required(VERSION 3.25)

file(STRINGS include/lanewise/core/version.hpp version_lines
     REGEX "^#define LANEWISE_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version_numbers "${version_lines}")
list(JOIN version_numbers . version)
project(lanewise VERSION ${version} DESCRIPTION "Fused, vectorized CPU tensor kernels" LANGUAGES CXX)

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/lanewise-dispatch.cmake)

add_library(lanewise INTERFACE)
add_library(lanewise::lanewise ALIAS lanewise)
target_compile_features(lanewise INTERFACE cxx_std_20)
target_include_directories(lanewise INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# An installed lanewise looks for its dependencies again, in lanewise-config.cmake.
lanewise_require(xsimd)
target_link_libraries(lanewise INTERFACE $<BUILD_INTERFACE:xsimd>)
if(LANEWISE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(lanewise INTERFACE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
  endif()
endif()

add_library(lanewise_native INTERFACE)
add_library(lanewise::native ALIAS lanewise_native)
set_target_properties(lanewise_native PROPERTIES EXPORT_NAME native)
target_link_libraries(lanewise_native INTERFACE lanewise)
target_compile_options(lanewise_native INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang,IntelLLVM>:-march=native>)

if(LANEWISE_INSTALL)
  include(cmake/install.cmake)
endif()
if(LANEWISE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(LANEWISE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LANEWISE_BUILD_BENCH)
  add_subdirectory(bench)
endif()
