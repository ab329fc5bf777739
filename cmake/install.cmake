# What `cmake --install` puts where. Every installed file finds the others by a relative path.
#
#   runtime   libtkrt, the headers, the CMake package and tkrt.pc
#   compiler  the tools, libtkcompiler, libtkbundle, libtksim, libtkplugin and tkcompiler.pc
#   manual    the documentation and the examples
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tk)
set(staging ${PROJECT_BINARY_DIR}/package)

# A target has the same name in the package as for a project that adds this one as a subdirectory.
function(tk_install component target name)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    add_executable(tk::${name} ALIAS ${target})
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries})
  else()
    add_library(tk::${name} ALIAS ${target})
    if(component STREQUAL compiler)
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
    endif()
  endif()
  # LLVM and isl stay where they were found.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} EXPORT tk-${component} COMPONENT ${component}
    LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

function(tk_install_descriptions component library)
  install(EXPORT tk-${component} NAMESPACE tk:: DESTINATION ${package_folder} COMPONENT ${component})

  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_headers ${folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  if(NOT TK_INCLUDE_dlpack STREQUAL /usr/include)
    set(dlpack_flags " -I${TK_INCLUDE_dlpack}")
  endif()
  configure_file(cmake/${library}.pc.in ${staging}/${library}.pc @ONLY)
  install(FILES ${staging}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
    COMPONENT ${component})
endfunction()

tk_install(runtime tkrt runtime)
tk_install(runtime tkrt-static runtime_static)
tk_install(runtime tkrt-cpu runtime_cpu)
tk_install_descriptions(runtime tkrt)
install(DIRECTORY include/tk TYPE INCLUDE COMPONENT runtime PATTERN compiler.h EXCLUDE)

configure_file(cmake/tk-config.cmake.in ${staging}/tk-config.cmake @ONLY)
write_basic_package_version_file(${staging}/tk-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${staging}/tk-config.cmake ${staging}/tk-config-version.cmake
  cmake/tk_target_kernels.cmake DESTINATION ${package_folder} COMPONENT runtime)
if(TK_RUNTIME_ONLY)
  return()
endif()

tk_install(compiler tk-opt opt)
tk_install(compiler tk-translate translate)
tk_install(compiler tk-run run)
tk_install(compiler tkcompiler compiler)
tk_install(compiler tkplugin plugin)
tk_install_descriptions(compiler tkcompiler)
install(FILES include/tk/compiler.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tk COMPONENT compiler)
install(FILES cmake/mlir.cmake DESTINATION ${package_folder} COMPONENT compiler)
# Only the tools link these, so the package has no targets for them.
foreach(library tksim tkbundle)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${library} COMPONENT compiler)
  endif()
endforeach()

install(FILES README.md TYPE DOC COMPONENT manual)
install(DIRECTORY docs examples TYPE DOC COMPONENT manual PATTERN __pycache__ EXCLUDE)
