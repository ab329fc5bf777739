file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tksim SHARED ${sources} ../base/arena.c ../base/map.c)
target_include_directories(tksim SYSTEM PRIVATE ${TK_LLVM_ROOT}/include)
target_link_libraries(tksim PUBLIC tkrt PRIVATE ${TK_LIBRARY_LLVM} m)
# nodelete: the runtime keeps the driver for good.
target_link_options(tksim PRIVATE LINKER:-z,defs LINKER:-z,nodelete)
# -O3 takes the tests of an instruction's type out of the loops over lanes.
set_source_files_properties(access.c floats.c integers.c order.c shadow.c wgmma.c
  PROPERTIES COMPILE_OPTIONS -O3)
