# Synchronized batch normalization across MPI ranks.
#   cmake -S examples/mpi -B build/mpi -DCMAKE_BUILD_TYPE=Release
#   cmake --build build/mpi && mpiexec -n 3 build/mpi/sync_batch_norm
cmake_minimum_required(VERSION 3.25)
project(sync_batch_norm LANGUAGES CXX)

add_subdirectory(../.. lanewise)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(sync_batch_norm sync_batch_norm.cpp)
target_link_libraries(sync_batch_norm PRIVATE lanewise::native MPI::MPI_CXX)
