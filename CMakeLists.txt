cmake_minimum_required(VERSION 3.25)
project(tk VERSION 0.1.0 LANGUAGES C DESCRIPTION "A compiler of tensor kernels for CPUs and GPUs")

option(TK_RUNTIME_ONLY "Build libtkrt alone, which needs no MLIR" OFF)
option(TK_TESTS "Build the tests" OFF)
option(TK_WERROR "Treat warnings as errors" OFF)
set(TK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# Assertions guard the compiler's invariants, and a broken one must not become a wrong kernel.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_MINSIZEREL "-Os")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${TK_WERROR}>:-Werror>
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")
# The cache of compiled code knows the compiler by its build id.
add_link_options(LINKER:--build-id=sha1)
add_compile_definitions(_GNU_SOURCE TK_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

if(TK_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
include(cmake/dependencies.cmake)
# Each library and tool that knows element types has its own copy of their table.
set(TK_ELEMENT_SOURCES ${PROJECT_SOURCE_DIR}/base/elements.c ${PROJECT_SOURCE_DIR}/base/nibbles.c)

add_subdirectory(runtime)
if(TK_TESTS)
  add_subdirectory(test/unit)
endif()

if(NOT TK_RUNTIME_ONLY)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O1")
  # MLIR's headers would check things that its release libraries do not provide.
  add_compile_definitions($<$<COMPILE_LANGUAGE:CXX>:NDEBUG>)
  add_subdirectory(compiler)
  add_subdirectory(sim)
  add_subdirectory(tools)
  if(TK_TESTS)
    add_subdirectory(test/doubles)
    add_subdirectory(test/faults)
    add_subdirectory(test/fuzz)
  endif()
  configure_file(test/lit/lit.site.cfg.py.in test/lit/lit.site.cfg.py @ONLY)
endif()

include(cmake/tk_target_kernels.cmake)
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/deb.cmake)
endif()

option(TK_PYTHON "Build the Python package" OFF)
if(TK_PYTHON OR (TK_TESTS AND NOT TK_RUNTIME_ONLY))
  add_subdirectory(python)
endif()
