# The doubles go in build/test/doubles, and in old/ as libraries that lack the newer functions.
find_package(Threads REQUIRED)
add_library(double_engine OBJECT calls.c code.c memory.c streams.c)

function(add_double target source file folder)
  add_library(${target} SHARED ${source} $<TARGET_OBJECTS:double_engine>)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder}
    BUILD_RPATH_USE_ORIGIN OFF)  # tests open them through symbolic links
  target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__ ${ARGN})
  target_link_libraries(${target} PRIVATE tksim Threads::Threads)
  target_link_options(${target} PRIVATE LINKER:-z,defs LINKER:-z,nodelete)
  add_dependencies(doubles_support ${target})
endfunction()

add_library(doubles_support STATIC suites/support.c)
target_link_libraries(doubles_support PUBLIC unit_support tkcompiler)
target_compile_definitions(doubles_support PRIVATE DOUBLES="${CMAKE_CURRENT_BINARY_DIR}"
  KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/suites/kernels.mlir")

add_double(cuda_double cuda.c libcuda.so.1 "")
add_double(hip_double hip.c libamdhip64.so.7 "")
add_double(old_cuda_double cuda.c libcuda.so.1 old OLD_LIBRARY)
add_double(old_hip_double hip.c libamdhip64.so.5 old OLD_LIBRARY)

# lit checks it against CUDA's header too, where the toolkit is installed.
add_library(hip_declarations OBJECT declarations.c)
target_compile_definitions(hip_declarations PRIVATE CHECK_HIP __HIP_PLATFORM_AMD__)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit)
file(GLOB suites CONFIGURE_DEPENDS suites/*_test.c)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_executable(${name} ${suite})
  target_link_libraries(${name} PRIVATE doubles_support)
endforeach()
