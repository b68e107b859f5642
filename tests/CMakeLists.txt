# Every *_test.cpp below this folder goes into one Catch2 program, and each is one CTest test named after its
# path. Cases tagged [large] need gigabytes of memory: they form one more test, labelled "large".

lanewise_require(Catch2 Eigen3 dlpack mdspan)
find_package(Threads REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "_test\\.cpp$")
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER test_sources INCLUDE REGEX "${LANEWISE_TEST_FILTER}")

add_executable(lanewise_tests ${test_sources} ${support_sources})
target_include_directories(lanewise_tests PRIVATE .)
target_link_libraries(lanewise_tests PRIVATE
  lanewise::lanewise Catch2::Catch2WithMain Eigen3::Eigen dlpack::dlpack std::mdspan Threads::Threads)
target_compile_options(lanewise_tests PRIVATE ${LANEWISE_WARNINGS})
if(LANEWISE_TEST_ARCH)
  target_compile_options(lanewise_tests PRIVATE -march=${LANEWISE_TEST_ARCH})
endif()

foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "_test\\.cpp$" "" test ${source})
  cmake_path(GET source STEM file_tag)
  # Some files only register kernels for the cases of other files.
  add_test(NAME ${test}
           COMMAND lanewise_tests --filenames-as-tags "[#${file_tag}]~[large]" --allow-running-no-tests)
endforeach()
add_test(NAME large COMMAND lanewise_tests "[large]")
set_tests_properties(large PROPERTIES LABELS large)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  file(GLOB misuses CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} compile_fail/*.cpp)
  list(FILTER misuses INCLUDE REGEX "${LANEWISE_TEST_FILTER}")
  foreach(source IN LISTS misuses)
    cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE test)
    add_test(NAME ${test}
             COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DSOURCE=${source}
                     "-DINCLUDES=$<TARGET_PROPERTY:lanewise,INTERFACE_INCLUDE_DIRECTORIES>"
                     -P compile_fail/check.cmake
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endforeach()
endif()
