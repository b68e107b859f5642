# A user's project. ROUTE says how it gets lanewise: find_package, add_subdirectory or FetchContent.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

set(ROUTE find_package CACHE STRING "How to get lanewise")
set(CHECKOUT "" CACHE PATH "A lanewise checkout, for add_subdirectory and FetchContent")
set(LINK lanewise::lanewise CACHE STRING "The target to link")
option(EXPECT_OPENMP "The target should bring OpenMP" ON)
option(WITH_EIGEN "The target should bring Eigen" OFF)

# Fails if the project in `folder` has added anything to this one but its two library targets.
function(expect_no_leaks folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(tests DIRECTORY ${folder} TESTS)
  get_directory_property(subdirectories DIRECTORY ${folder} SUBDIRECTORIES)
  get_directory_property(options CACHE_VARIABLES)
  list(REMOVE_ITEM targets lanewise lanewise_native)
  list(FILTER options INCLUDE REGEX "^(LANEWISE_|BUILD_|CPACK_|XSIMD_)")
  set(leaks ${targets} ${tests} ${subdirectories} ${options}
      ${CMAKE_BUILD_TYPE} ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} ${CMAKE_CXX_EXTENSIONS})
  if(NOT "${leaks}" STREQUAL "")
    message(FATAL_ERROR "lanewise leaks into its parent: ${leaks}")
  endif()
endfunction()

if(ROUTE STREQUAL "find_package")
  find_package(lanewise 0.1 REQUIRED)
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory(${CHECKOUT} lanewise)
  expect_no_leaks(${CHECKOUT})
else()
  include(FetchContent)
  FetchContent_Declare(lanewise GIT_REPOSITORY file://${CHECKOUT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(lanewise)
  expect_no_leaks(${lanewise_SOURCE_DIR})
endif()

if(NOT COMMAND lanewise_dispatch_sources)
  message(FATAL_ERROR "lanewise_dispatch_sources is missing")
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ${LINK})
target_compile_definitions(consumer PRIVATE
  EXPECT_OPENMP=$<BOOL:${EXPECT_OPENMP}>
  EXPECT_NATIVE=$<STREQUAL:${LINK},lanewise::native>
  $<$<BOOL:${WITH_EIGEN}>:WITH_EIGEN>)
