# Defines tk::static_mlir, if lld can make a shared library from the archives of MLIR, LLVM and the
# C++ library; and then tk::static_spirv_cross, if that has such archives too.
include(CheckCXXSourceCompiles)
include(CheckSymbolExists)

# lld finds a symbol in any archive, whatever their order. libgcc stays shared, since the reference of
# --check finds its helpers, such as those for f16 on a chip with no F16C, in the process.
set(tk_static_options -fuse-ld=lld -B${TK_LLVM_ROOT}/bin -static-libstdc++
  -Wl,-z,defs,--gc-sections,--as-needed,--exclude-libs,ALL)
check_symbol_exists(DT_RELR elf.h TK_HAS_RELR)
if(TK_HAS_RELR)
  list(APPEND tk_static_options -Wl,-z,pack-relative-relocs)
endif()

# Defines tk::static_NAME as the libraries that follow, if they give the C functions all they need.
function(tk_try_archives name functions)
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared -s ${tk_static_options})
  set(CMAKE_REQUIRED_LIBRARIES ${ARGN} ${CMAKE_DL_LIBS})
  list(JOIN functions "(), " calls)
  check_cxx_source_compiles("extern \"C\" void ${calls}(); int main() { ${calls}(); }"
    TK_HAS_STATIC_${name})
  if(TK_HAS_STATIC_${name})
    add_library(tk::static_${name} INTERFACE IMPORTED)
    target_link_libraries(tk::static_${name} INTERFACE ${ARGN})
    target_link_options(tk::static_${name} INTERFACE ${tk_static_options})
  endif()
endfunction()

file(GLOB archives ${TK_LLVM_ROOT}/lib/libMLIR*.a ${TK_LLVM_ROOT}/lib/libLLVM*.a)
# Debian has the plain names of these two only in packages that LLVM's do not require.
foreach(name z zstd)
  find_library(TK_LIBRARY_${name} NAMES ${name} lib${name}.so.1 HINTS ${TK_LLVM_ROOT}/lib)
  mark_as_advanced(TK_LIBRARY_${name})
  if(TK_LIBRARY_${name})
    list(APPEND archives ${TK_LIBRARY_${name}})
  endif()
endforeach()
set(roots mlirRegisterAllDialects mlirRegisterAllPasses mlirRegisterAllLLVMTranslations
  mlirTranslateModuleToLLVMIR LLVMRunPasses LLVMOrcCreateLLJIT)
tk_try_archives(mlir "${roots}" ${archives})

# Its shared library would bring the shared C++ library with it.
if(TARGET tk::static_mlir AND TARGET tk::spirv_cross)
  cmake_path(GET TK_LIBRARY_spirv_cross PARENT_PATH folder)
  file(GLOB archives ${folder}/libspirv-cross-*.a)
  tk_try_archives(spirv_cross spvc_context_create ${archives})
endif()
