# Every *_test.cpp below this folder is one Catch2 program and one CTest test, named after its path.
# Cases tagged [large] need gigabytes of memory: they form a second test, labelled "large".

lanewise_require(Catch2 Eigen3 dlpack mdspan)
find_package(Threads REQUIRED)

add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE lanewise::lanewise Threads::Threads)
target_compile_options(test_settings INTERFACE ${LANEWISE_WARNINGS})
if(LANEWISE_TEST_ARCH)
  target_compile_options(test_settings INTERFACE -march=${LANEWISE_TEST_ARCH})
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "_test\\.cpp$")
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC
  test_settings Catch2::Catch2WithMain Eigen3::Eigen dlpack::dlpack std::mdspan)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER test_sources INCLUDE REGEX "${LANEWISE_TEST_FILTER}")
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "_test\\.cpp$" "" test ${source})
  string(MAKE_C_IDENTIFIER ${test}_test program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support)

  add_test(NAME ${test} COMMAND ${program} "~[large]" --allow-running-no-tests)
  file(STRINGS ${source} large_cases REGEX "\\[\\.?large\\]")
  if(large_cases)
    add_test(NAME ${test}/large COMMAND ${program} "[large]")
    set_tests_properties(${test}/large PROPERTIES LABELS large)
  endif()
endforeach()
