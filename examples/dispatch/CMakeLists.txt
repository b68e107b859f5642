# One binary for every x86-64 CPU.
#   cmake -S examples/dispatch -B build/dispatch -DCMAKE_BUILD_TYPE=Release
#   cmake --build build/dispatch && build/dispatch/dispatch
cmake_minimum_required(VERSION 3.25)
project(dispatch LANGUAGES CXX)

add_subdirectory(../.. lanewise)

add_executable(dispatch main.cpp)
target_link_libraries(dispatch PRIVATE lanewise::lanewise)
lanewise_dispatch_sources(dispatch kernels.cpp)
