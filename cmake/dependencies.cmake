# Finds every third-party library, for lanewise itself and for a project that pulls it in.
#
#   lanewise_require(xsimd Eigen3 ...)
#
# defines each package's usual target in the calling directory, by the first route that works:
#
#   installed  find_package, with a suitable version
#   conda      conda-forge, into the build folder, where micromamba, mamba or conda is on PATH
#   fetch      the upstream repository at a pinned commit, through FetchContent
#
# LANEWISE_DEPENDENCIES names a single route to use, or is "auto". "installed" downloads nothing.

include(FetchContent)

# Sets the caller's package_* variables. HEADERS marks a header-only package and gives its include folder in
# a conda prefix, then in its repository. Such a package's own CMake code never runs after a download, so
# it adds no targets, options or install rules to the build.
macro(_lanewise_describe name)
  if("${name}" STREQUAL "xsimd")
    set(facts TARGET xsimd VERSIONS 14.2 CONDA xsimd=14.2 HEADERS include include
        GIT https://github.com/xtensor-stack/xsimd.git
        COMMIT 80c23624ce008d937da7e845e528e82ce0cbf4e0) # 14.2.0
  elseif("${name}" STREQUAL "Eigen3")
    set(facts TARGET Eigen3::Eigen VERSIONS 5 3.4 CONDA eigen=5.0 HEADERS include/eigen3 .
        GIT https://gitlab.com/libeigen/eigen.git
        COMMIT bc3b39870ecb690a623a3f49149a358b95c5781d) # 5.0.1
  elseif("${name}" STREQUAL "dlpack")
    # DLPack's CMake package calls itself 0.6 in later releases too.
    set(facts TARGET dlpack::dlpack VERSIONS 0.6 1 CONDA dlpack=1.3 HEADERS include include
        GIT https://github.com/dmlc/dlpack.git
        COMMIT 3ea601bb413074c49a77c4ce3218bc08f8c4703c) # v1.1
  elseif("${name}" STREQUAL "mdspan")
    set(facts TARGET std::mdspan VERSIONS 0.6 CONDA mdspan=0.6 HEADERS include include
        GIT https://github.com/kokkos/mdspan.git
        COMMIT 9ceface91483775a6c74d06ebf717bbb2768452f) # mdspan-0.6.0
  elseif("${name}" STREQUAL "Catch2")
    # conda-forge's builds of 3.8 and later need a newer libstdc++ than g++ 12 has.
    set(facts TARGET Catch2::Catch2WithMain VERSIONS 3.5 CONDA catch2=3.5.4
        GIT https://github.com/catchorg/Catch2.git
        COMMIT b5373dadca40b7edc8570cf9470b9b1cb1934d40) # v3.5.4
  elseif("${name}" STREQUAL "benchmark")
    set(facts TARGET benchmark::benchmark VERSIONS 1.9 CONDA benchmark=1.9.5
        GIT https://github.com/google/benchmark.git
        COMMIT 192ef10025eb2c4cdd392bc502f0c852196baa48 # v1.9.5
        OFF BENCHMARK_ENABLE_TESTING BENCHMARK_ENABLE_INSTALL BENCHMARK_ENABLE_WERROR)
  else()
    message(FATAL_ERROR "lanewise_require: unknown package ${name}")
  endif()
  cmake_parse_arguments(package "" "TARGET;CONDA;GIT;COMMIT" "VERSIONS;HEADERS;OFF" ${facts})
endmacro()

# Creates the conda environment `prefix` from the remaining arguments, unless it already holds them.
# Sets `failure` to the reason if it cannot.
function(_lanewise_conda_create prefix)
  set(failure "" PARENT_SCOPE)
  string(MD5 request "${ARGN}")
  if(EXISTS "${prefix}/${request}.stamp")
    return()
  endif()
  find_program(lanewise_conda NAMES micromamba mamba conda PATHS ENV PATH NO_DEFAULT_PATH NO_CACHE)
  if(NOT lanewise_conda)
    set(failure "none of micromamba, mamba and conda is on PATH" PARENT_SCOPE)
    return()
  endif()
  list(JOIN ARGN " " packages)
  message(STATUS "lanewise: installing from conda-forge: ${packages}")
  file(REMOVE_RECURSE "${prefix}")
  execute_process(
    COMMAND "${lanewise_conda}" create --yes --prefix "${prefix}" --override-channels -c conda-forge ${ARGN}
    RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(status EQUAL 0)
    file(TOUCH "${prefix}/${request}.stamp")
  else()
    file(WRITE "${prefix}.log" "${log}")
    set(failure "${lanewise_conda} failed, see ${prefix}.log" PARENT_SCOPE)
  endif()
endfunction()

# The LANEWISE_LICENSE property tells install.cmake that these headers were downloaded and must be shipped.
function(_lanewise_import_headers target folder license)
  add_library(${target} INTERFACE IMPORTED)
  set_target_properties(${target} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${folder}" LANEWISE_LICENSE "${license}")
endfunction()

# Each route defines ${package_TARGET}, or sets `failure` to the reason why not.

function(_lanewise_route_installed name)
  # A search for one version would otherwise discard a user's ${name}_DIR that holds the other.
  if(${name}_DIR)
    set(only_there PATHS "${${name}_DIR}" NO_DEFAULT_PATH)
  endif()
  foreach(version IN LISTS package_VERSIONS)
    if(NOT TARGET ${package_TARGET})
      find_package(${name} ${version} CONFIG QUIET ${only_there})
    endif()
  endforeach()
  set(failure "find_package(${name}) found no suitable version" PARENT_SCOPE)
endfunction()

function(_lanewise_route_conda name)
  if(CMAKE_CROSSCOMPILING AND NOT package_HEADERS)
    set(failure "its binaries would be for the build machine" PARENT_SCOPE)
    return()
  endif()
  # A prefix per package, without conda's C++ and OpenMP runtimes: programs keep those of their compiler.
  set(prefix "${lanewise_BINARY_DIR}/conda/${name}")
  _lanewise_conda_create("${prefix}" ${package_CONDA} --no-deps)
  if(failure)
    set(failure "${failure}" PARENT_SCOPE)
  elseif(package_HEADERS)
    file(GLOB record "${prefix}/conda-meta/*.json")
    file(READ "${record}" record)
    string(JSON extracted GET "${record}" extracted_package_dir)
    list(GET package_HEADERS 0 headers)
    _lanewise_import_headers(${package_TARGET} "${prefix}/${headers}" "${extracted}/info/licenses/LICENSE")
  else()
    include("${prefix}/lib/cmake/${name}/${name}Config.cmake")
  endif()
endfunction()

function(_lanewise_route_fetch name)
  # FetchContent ends the configuration when a clone fails, so ask first whether one can succeed.
  string(TOUPPER ${name} upper)
  string(TOLOWER ${name} lower)
  if(NOT FETCHCONTENT_SOURCE_DIR_${upper} AND NOT EXISTS "${FETCHCONTENT_BASE_DIR}/${lower}-src/.git")
    execute_process(COMMAND git ls-remote ${package_GIT} HEAD
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET TIMEOUT 60)
    if(NOT status EQUAL 0)
      set(failure "git cannot reach ${package_GIT}" PARENT_SCOPE)
      return()
    endif()
    message(STATUS "lanewise: cloning ${package_GIT}")
  endif()
  if(package_HEADERS)
    set(skip_its_build SOURCE_SUBDIR no-cmake-project)
  endif()
  foreach(option IN LISTS package_OFF)
    set(${option} OFF)
  endforeach()
  FetchContent_Declare(${name} GIT_REPOSITORY ${package_GIT} GIT_TAG ${package_COMMIT} GIT_SUBMODULES ""
                       ${skip_its_build})
  FetchContent_MakeAvailable(${name})
  if(NOT package_HEADERS)
    set_target_properties(${name} PROPERTIES SYSTEM ON)
  elseif(NOT TARGET ${package_TARGET})
    set(source "${${lower}_SOURCE_DIR}")
    list(GET package_HEADERS 1 headers)
    _lanewise_import_headers(${package_TARGET} "${source}/${headers}" "${source}/LICENSE")
  endif()
endfunction()

function(_lanewise_require_one name)
  _lanewise_describe(${name})
  set(routes installed conda fetch)
  if(LANEWISE_DEPENDENCIES IN_LIST routes)
    set(routes ${LANEWISE_DEPENDENCIES})
  elseif(NOT LANEWISE_DEPENDENCIES STREQUAL "auto")
    message(FATAL_ERROR
      "LANEWISE_DEPENDENCIES is \"${LANEWISE_DEPENDENCIES}\"; it must be auto, installed, conda or fetch.")
  endif()
  if(TARGET ${package_TARGET})
    return()
  endif()

  set(attempts "")
  foreach(route IN LISTS routes)
    cmake_language(CALL _lanewise_route_${route} ${name})
    if(TARGET ${package_TARGET})
      message(STATUS "lanewise: ${name}: ${route}")
      return()
    endif()
    string(APPEND attempts "  ${route}: ${failure}\n")
  endforeach()
  list(JOIN package_VERSIONS " or " versions)
  message(FATAL_ERROR
    "lanewise needs ${name} ${versions}. With LANEWISE_DEPENDENCIES=${LANEWISE_DEPENDENCIES} it tried\n"
    "${attempts}"
    "Install it from ${package_GIT} or as conda-forge's ${package_CONDA}, "
    "and add its prefix to CMAKE_PREFIX_PATH.")
endfunction()

function(lanewise_require)
  foreach(name IN LISTS ARGN)
    _lanewise_require_one(${name})
  endforeach()
endfunction()

# Defines peers::aten and peers::onednn for the benchmark, or says why it runs without them.
function(lanewise_find_peers)
  set(prefix "${LANEWISE_PEERS_PREFIX}")
  set(failure "")
  if(NOT LANEWISE_BENCH_PEERS)
    set(failure "LANEWISE_BENCH_PEERS is off")
  elseif(NOT prefix AND NOT LANEWISE_DEPENDENCIES MATCHES "^(auto|conda)$")
    set(failure "they come from conda-forge, and LANEWISE_DEPENDENCIES is ${LANEWISE_DEPENDENCIES}")
  elseif(NOT prefix)
    set(prefix "${lanewise_BINARY_DIR}/conda/peers")
    _lanewise_conda_create("${prefix}" "libtorch=2.14.*=cpu_mkl*" "onednn=3.13.*=omp*")
  endif()
  if(failure)
    message(STATUS "lanewise: the benchmark runs without PyTorch and oneDNN: ${failure}")
    return()
  endif()

  # The prefix goes on the program's run-time search path, where its libgomp.so.1 is LLVM's OpenMP runtime.
  # All libraries then share one thread pool; two pools would spin against each other.
  add_library(peers::aten INTERFACE IMPORTED)
  add_library(peers::onednn INTERFACE IMPORTED)
  target_link_libraries(peers::aten INTERFACE torch_cpu c10)
  target_link_libraries(peers::onednn INTERFACE dnnl)
  set_target_properties(peers::aten peers::onednn PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_LINK_OPTIONS "-L${prefix}/lib;LINKER:-rpath,${prefix}/lib")
endfunction()
