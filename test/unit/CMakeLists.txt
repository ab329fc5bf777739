find_library(TK_CMOCKA cmocka REQUIRED)
find_program(TK_GLSLANG glslangValidator REQUIRED)
find_program(TK_SPIRV_LINK spirv-link REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kernels)

# Two CPU images that give different answers, to tell which one ran.
add_library(unit_cpu_kernels MODULE kernels/cpu.c)
add_library(unit_biased_cpu_kernels MODULE kernels/cpu.c)
target_compile_definitions(unit_cpu_kernels PRIVATE STORE_BIAS=0)
target_compile_definitions(unit_biased_cpu_kernels PRIVATE STORE_BIAS=1000)

# One SPIR-V module with an entry point for each kernel, as the compiler makes.
set(vulkan_kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.spv)
foreach(kernel add count store visit weigh)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${kernel}.comp)
  add_custom_command(OUTPUT ${kernel}.spv DEPENDS ${source} kernels/arguments.glsl
    COMMAND ${TK_GLSLANG} --quiet --target-env vulkan1.1 -e ${kernel} --source-entrypoint main
            -o ${kernel}.spv ${source})
  list(APPEND shaders ${kernel}.spv)
endforeach()
add_custom_command(OUTPUT ${vulkan_kernels} DEPENDS ${shaders}
  COMMAND ${TK_SPIRV_LINK} --target-env vulkan1.1 -o ${vulkan_kernels} ${shaders})

add_library(unit_support STATIC support/check.c support/modules.c ${vulkan_kernels})
add_dependencies(unit_support unit_cpu_kernels unit_biased_cpu_kernels)
target_link_libraries(unit_support PUBLIC tkrt ${TK_CMOCKA} Threads::Threads ${CMAKE_DL_LIBS} m)
target_compile_definitions(unit_support PRIVATE
  CPU_KERNELS="$<TARGET_FILE:unit_cpu_kernels>"
  BIASED_CPU_KERNELS="$<TARGET_FILE:unit_biased_cpu_kernels>"
  OPENCL_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels/opencl.cl"
  POCL_CACHE="${PROJECT_BINARY_DIR}/test/pocl"
  VULKAN_KERNELS="${vulkan_kernels}")

file(GLOB suites CONFIGURE_DEPENDS *_test.c)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_executable(${name} ${suite})
  target_link_libraries(${name} PRIVATE unit_support)
endforeach()
# The library does not export this choice.
target_sources(vulkan_memory_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime/drivers/vulkan/memory_types.c)
