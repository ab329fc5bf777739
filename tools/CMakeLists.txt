add_library(tktools STATIC common/cli.c common/input.c common/output.c)
target_link_libraries(tktools PUBLIC tkcompiler tkrt)

add_executable(tk-translate tk-translate/main.c)
target_link_libraries(tk-translate PRIVATE tktools)

file(GLOB_RECURSE run_sources CONFIGURE_DEPENDS tk-run/*.c)
add_executable(tk-run ${run_sources} ${TK_ELEMENT_SOURCES})
target_link_libraries(tk-run PRIVATE tktools tksim m)

add_executable(tk-opt tk-opt/main.c)
target_link_libraries(tk-opt PRIVATE tktools)
