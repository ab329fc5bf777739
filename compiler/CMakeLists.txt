# libtkcompiler holds every layer from base/ up. Each C file in those folders is part of it.
set(layers base capi dialect passes compiler)
list(TRANSFORM layers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.c" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns} ${PROJECT_SOURCE_DIR}/capi/*.cpp)
list(FILTER sources EXCLUDE REGEX "/compiler/plugin\\.c$")
if(TARGET tk::spirv_cross)
  list(FILTER sources EXCLUDE REGEX "/compiler/backends/metal/metal_left_out\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/compiler/backends/metal/metal(_guide)?\\.c$")
endif()

find_package(Threads REQUIRED)
add_library(tkcompiler SHARED ${sources})
target_link_libraries(tkcompiler PRIVATE tk::mlir tk::isl $<TARGET_NAME_IF_EXISTS:tk::spirv_cross> m
  Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(tkcompiler INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(tkcompiler SYSTEM INTERFACE $<BUILD_INTERFACE:${TK_LLVM_ROOT}/include>)
target_compile_definitions(tkcompiler PRIVATE TK_LLVM_ROOT="${TK_LLVM_ROOT}")
target_link_options(tkcompiler PRIVATE LINKER:-z,defs LINKER:--exclude-libs,ALL)

add_library(tkplugin MODULE plugin.c)
target_link_libraries(tkplugin PRIVATE tkcompiler)
