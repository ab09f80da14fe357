# A static and a shared build may be installed into one prefix: each has its own file of targets.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(summary "Loads a game's assets by name, from loose files or bundles, on disk or over HTTP")
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/haul)
set(made ${PROJECT_BINARY_DIR}/package)
if(BUILD_SHARED_LIBS)
  set(kind shared)
else()
  set(kind static)
endif()

install(TARGETS haul haul_locator EXPORT haul INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/haul TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/haul RENAME copyright)

# find_package(haul)
install(EXPORT haul NAMESPACE haul:: FILE haul-${kind}.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${made}/haul-config-version.cmake VERSION ${HAUL_VERSION} COMPATIBILITY SameMajorVersion)
install(FILES cmake/haul-config.cmake ${made}/haul-config-version.cmake DESTINATION ${package_dir})
if(NOT BUILD_SHARED_LIBS)
  get_property(find_calls TARGET haul PROPERTY HAUL_FIND_CALLS)
  file(CONFIGURE OUTPUT ${made}/haul-dependencies.cmake CONTENT "@find_calls@" @ONLY)
  install(FILES ${made}/haul-dependencies.cmake DESTINATION ${package_dir})
endif()

include(cmake/pkg_config.cmake)

if(HAUL_BUILD_CLI)
  install(TARGETS haul_cli)
  # The command finds its library wherever the prefix is, unless the system does that already.
  if(BUILD_SHARED_LIBS AND NOT CMAKE_INSTALL_PREFIX STREQUAL /usr AND NOT DEFINED CMAKE_INSTALL_RPATH)
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    if(APPLE)
      set_target_properties(haul_cli PROPERTIES INSTALL_RPATH @loader_path/${to_libraries})
    else()
      set_target_properties(haul_cli PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
    endif()
  endif()
  # The manual is made of the command's own help, so it needs a command that runs here.
  if(UNIX AND NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT ${made}/haul.1
                       COMMAND sh ${PROJECT_SOURCE_DIR}/scripts/make-manual $<TARGET_FILE:haul_cli> ${made}/haul.1
                       DEPENDS haul_cli scripts/make-manual VERBATIM)
    add_custom_target(haul_manual ALL DEPENDS ${made}/haul.1)
    install(FILES ${made}/haul.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  include(cmake/deb.cmake)
endif()
