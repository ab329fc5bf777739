include(bundle.cmake)

add_library(tktools STATIC common/cli.c common/input.c common/output.c)
target_link_libraries(tktools PUBLIC tkrt)
target_include_directories(tktools SYSTEM PUBLIC ${TK_LLVM_ROOT}/include)

add_executable(tk-translate tk-translate/main.c)
target_link_libraries(tk-translate PRIVATE tktools tk::tools_compiler)

file(GLOB_RECURSE run_sources CONFIGURE_DEPENDS tk-run/*.c)
add_executable(tk-run ${run_sources} ${TK_ELEMENT_SOURCES})
target_link_libraries(tk-run PRIVATE tktools tk::tools_compiler tk::tools_simulator m)

# It takes mlir-opt's plugins, which need the shared libMLIR.
add_executable(tk-opt tk-opt/main.c)
target_link_libraries(tk-opt PRIVATE tktools tkcompiler)
