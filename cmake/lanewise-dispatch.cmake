# lanewise_dispatch_sources(<target> <source>...)
#
# Adds each source to the target once per instruction set, with lanewise::this_instruction_set naming the
# copy; lanewise::dispatch (<lanewise/dispatch.hpp>) picks among them at run time. On x86-64 the sets are the
# four levels of its ABI. Elsewhere there is only the baseline.
#
# Call it once per target, after the target's other sources are listed. A linker keeps the first copy of an
# inline function that it meets, so the copies for the oldest CPU have to come first.
function(lanewise_dispatch_sources target)
  set(instruction_sets baseline)
  set(flags_baseline "")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    list(APPEND instruction_sets sse4_2 avx2 avx512)
    set(flags_baseline -march=x86-64)
    set(flags_sse4_2 -march=x86-64-v2)
    set(flags_avx2 -march=x86-64-v3)
    set(flags_avx512 -march=x86-64-v4)
  endif()

  foreach(instruction_set IN LISTS instruction_sets)
    foreach(source IN LISTS ARGN)
      cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
      string(MAKE_C_IDENTIFIER "${source}" name)
      set(copy "${CMAKE_CURRENT_BINARY_DIR}/${target}.dispatch/${instruction_set}/${name}.cpp")
      file(CONFIGURE OUTPUT "${copy}" CONTENT "#include \"@path@\"\n" @ONLY)
      target_sources(${target} PRIVATE "${copy}")
      set_source_files_properties("${copy}" TARGET_DIRECTORY ${target} PROPERTIES
        COMPILE_OPTIONS "${flags_${instruction_set}}"
        COMPILE_DEFINITIONS LANEWISE_DISPATCH_COPY=${instruction_set}
        SKIP_PRECOMPILE_HEADERS ON
        SKIP_UNITY_BUILD_INCLUSION ON)
    endforeach()
  endforeach()
endfunction()
