# Each source file here is one example. dispatch/ and mpi/ are projects of their own.

lanewise_require(Eigen3)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(run_examples "")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM example)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE lanewise::native Eigen3::Eigen)
  target_compile_options(${example} PRIVATE ${LANEWISE_WARNINGS})

  set(run COMMAND ${CMAKE_COMMAND} -E echo "" COMMAND ${CMAKE_COMMAND} -E echo "== examples/${example}.cpp"
          COMMAND ${example})
  if(example STREQUAL "tour")
    list(PREPEND run_examples ${run})
  else()
    list(APPEND run_examples ${run})
  endif()
endforeach()

# In the source folder, where next_character finds its default text, README.md.
add_custom_target(demo ${run_examples} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} USES_TERMINAL VERBATIM)
