# A static and a shared build may be installed into one prefix: each has its own file of targets.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(BUILD_SHARED_LIBS)
  set(kind shared)
else()
  set(kind static)
endif()
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/haul)

install(TARGETS haul haul_locator EXPORT haul INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/haul TYPE INCLUDE)
install(EXPORT haul NAMESPACE haul:: FILE haul-${kind}-targets.cmake DESTINATION ${package_dir})
