# The package tkernel, which the build tree has in python/. Its extensions use Python's stable ABI.
# They are two, so that only compiling needs MLIR.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${CMAKE_CURRENT_BINARY_DIR}/tkernel)

function(add_extension name library)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
  target_compile_definitions(${name} PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
  target_link_libraries(${name} PRIVATE ${library} Python::Module)
  # In a wheel, the package's folder is the prefix of the whole installation.
  if(SKBUILD)
    install(TARGETS ${name} DESTINATION . COMPONENT runtime)
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS runtime/*.c)
add_extension(_runtime tkrt ${sources} ${TK_ELEMENT_SOURCES})
if(NOT TK_RUNTIME_ONLY)
  add_extension(_compiler tk::tools_compiler compiler/compile.c)
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tkernel
  tkernel/*.py tkernel/*.pyi tkernel/py.typed)
foreach(file IN LISTS files ITEMS frontend)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tkernel/${file} ${package}/${file} SYMBOLIC)
endforeach()
