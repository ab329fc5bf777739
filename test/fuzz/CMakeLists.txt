# Every build compiles the fuzzers, so that they keep up. One with libFuzzer's coverage links them.
string(REGEX REPLACE "asan(.*)so$" "fuzzer\\1a" libfuzzer "${TK_ASAN_LIBRARY}")
add_custom_target(fuzzers DEPENDS tk-translate)

function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(fuzz_${name}_code OBJECT ${name}.c)
  target_link_libraries(fuzz_${name}_code PUBLIC ${arg_LIBRARIES})
  if(TK_SANITIZE MATCHES fuzzer-no-link)
    list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
    add_executable(fuzz_${name} ${arg_SOURCES} $<TARGET_OBJECTS:fuzz_${name}_code>)
    # -fsanitize=fuzzer would put libstdc++ ahead of AddressSanitizer's library.
    target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES} ${libfuzzer} stdc++ m)
    add_dependencies(fuzzers fuzz_${name})
  endif()
endfunction()

add_fuzzer(module LIBRARIES tkrt)
add_fuzzer(npy SOURCES tools/tk-run/arrays/npy.c tools/tk-run/arrays/array.c base/elements.c
  base/nibbles.c LIBRARIES tkrt)
add_fuzzer(shape SOURCES dialect/shape.c base/arena.c)
add_fuzzer(source LIBRARIES tkcompiler tk::mlir)
add_fuzzer(target SOURCES base/target.c base/cpus.c base/gpus.c base/arena.c)
