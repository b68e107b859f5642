# cmake -DCOMPILER=... -DINCLUDES=... -DSOURCE=... -P check.cmake
#
# SOURCE must compile as it stands. With MISUSE defined, and the flags of its "// flags:" line, it must give
# exactly one error, which matches its "// expect:" line.

function(read_directive name)
  file(STRINGS ${SOURCE} line REGEX "^// ${name}: ")
  string(REPLACE "// ${name}: " "" value "${line}")
  set(${name} "${value}" PARENT_SCOPE)
endfunction()
read_directive(expect)
read_directive(flags)

list(TRANSFORM INCLUDES PREPEND -I)
set(compile ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 -fsyntax-only ${INCLUDES} ${SOURCE})
execute_process(COMMAND ${compile} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${compile} -DMISUSE ${flags} ERROR_VARIABLE output)

string(REGEX MATCHALL ": error: " errors "${output}")
list(LENGTH errors count)
if(NOT count EQUAL 1 OR NOT output MATCHES ": error: [^\n]*${expect}")
  message(FATAL_ERROR "Expected one error that matches \"${expect}\", and got ${count}:\n${output}")
endif()
