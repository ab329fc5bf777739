# Defines tk::tools_compiler and tk::tools_simulator, which tk-translate, tk-run and Python link.
#
# Where they can be, both are libtkbundle, which has its own copy of what they use of MLIR and LLVM. It
# loads in a third of the time of libMLIR and libLLVM, and exports only tk's functions, so it can
# share a process with any other LLVM. What must share MLIR with other code links libtkcompiler.
if(TK_STATIC_MLIR AND NOT TK_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/cmake/static_mlir.cmake)
endif()
if(NOT TARGET tk::static_mlir)
  add_library(tk::tools_compiler ALIAS tkcompiler)
  add_library(tk::tools_simulator ALIAS tksim)
  return()
endif()

# A pass of MLIR's that tk never runs would start every back end. With empty functions to start the
# unused ones, the linker leaves them out.
file(STRINGS ${TK_LLVM_ROOT}/include/llvm/Config/Targets.def unused REGEX "^LLVM_TARGET\\(")
list(FILTER unused EXCLUDE REGEX "\\((X86|AArch64|NVPTX|AMDGPU)\\)")
list(JOIN unused "\n" unused)
file(CONFIGURE OUTPUT unused_back_ends.c CONTENT [[
#define EMPTY(name) void LLVMInitialize##name(void); void LLVMInitialize##name(void) {}
#define LLVM_TARGET(name) \
  EMPTY(name##TargetInfo) EMPTY(name##Target) EMPTY(name##TargetMC) EMPTY(name##AsmPrinter)
@unused@
]] @ONLY)

add_library(tkbundle SHARED ${CMAKE_CURRENT_BINARY_DIR}/unused_back_ends.c
  "$<FILTER:$<TARGET_OBJECTS:tkcompiler>,EXCLUDE,/(bridge_)?opt\\.c(pp)?\\.o$>"
  "$<FILTER:$<TARGET_OBJECTS:tksim>,EXCLUDE,/base/[^/]+$>")
set_target_properties(tkbundle PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(tkbundle SYSTEM INTERFACE $<BUILD_INTERFACE:${TK_LLVM_ROOT}/include>)
target_link_libraries(tkbundle PRIVATE tk::static_mlir tk::isl tkrt m ${CMAKE_DL_LIBS})
# nodelete: the runtime keeps the simulator's driver for good.
target_link_options(tkbundle PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/bundle.map)
if(TARGET tk::static_spirv_cross)
  target_link_libraries(tkbundle PRIVATE tk::static_spirv_cross)
elseif(TARGET tk::spirv_cross)
  target_link_libraries(tkbundle PRIVATE tk::spirv_cross)
endif()
add_library(tk::tools_compiler ALIAS tkbundle)
add_library(tk::tools_simulator ALIAS tkbundle)
