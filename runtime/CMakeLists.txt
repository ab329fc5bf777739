# libtkrt.so and libtkrt.a have every driver; libtkrt-cpu.a has the CPU's alone.
find_package(Threads REQUIRED)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

file(GLOB core CONFIGURE_DEPENDS *.c call/*.c device/*.c interop/*.c module/*.c
  drivers/cpu*.c drivers/library.c)
list(FILTER core EXCLUDE REGEX "/module/(tensor_maps|lazy)\\.c$")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(APPEND core ${TK_ELEMENT_SOURCES})
list(APPEND sources ${TK_ELEMENT_SOURCES})

# The runtime is built for size, but for the files that a warm call on the CPU goes through. Nothing
# unwinds through it, and debuggers have the tables that -g writes.
add_compile_options(-ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables
  -fno-unwind-tables -fno-plt)
set(cold ${sources})
list(FILTER cold EXCLUDE REGEX "/runtime/(call/(call|plain_arguments|interpreter)|drivers/cpu)\\.c$")
include(CheckCCompilerFlag)
check_c_compiler_flag(-Oz TK_HAS_OZ)
set_source_files_properties(${cold} PROPERTIES
  COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:$<IF:$<BOOL:${TK_HAS_OZ}>,-Oz,-Os>>)
# A long run of indirect jumps is predicted badly: with them, an instruction takes three times as long.
set_source_files_properties(call/interpreter.c PROPERTIES COMPILE_OPTIONS -fno-jump-tables)

add_library(tkrt_objects OBJECT ${sources})
set(objects $<TARGET_OBJECTS:tkrt_objects>)

add_library(tkrt SHARED ${objects})
# nodelete: the pool's threads and the open devices outlive a dlclose.
target_link_options(tkrt PRIVATE LINKER:-z,defs LINKER:-z,nodelete LINKER:-Bsymbolic-functions
  LINKER:--gc-sections LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# One object, so that the drivers' own names (gpu_alloc) can be hidden from the program's.
add_custom_command(OUTPUT tkrt.o DEPENDS tkrt_objects ${objects} COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${objects} -o tkrt.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden tkrt.o)
add_library(tkrt-static STATIC tkrt.o)
set_target_properties(tkrt-static PROPERTIES OUTPUT_NAME tkrt LINKER_LANGUAGE C)

add_library(tkrt-cpu STATIC ${core})
target_compile_definitions(tkrt-cpu PRIVATE TK_CPU_ONLY)

foreach(library tkrt tkrt-static tkrt-cpu)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_include_directories(${library} SYSTEM INTERFACE $<BUILD_INTERFACE:${TK_INCLUDE_dlpack}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
