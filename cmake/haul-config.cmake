# find_package(haul [COMPONENTS static|shared]) gives haul::haul and haul::locator.
# Without a component they are shared if that kind is installed, and otherwise static.
include(CMakeFindDependencyMacro)

macro(haul_find_modules name)
  pkg_check_modules(HAUL_${name} QUIET IMPORTED_TARGET ${ARGN})
  if(NOT HAUL_${name}_FOUND)
    set(haul_NOT_FOUND_MESSAGE "The static haul needs ${ARGN}, and pkg-config does not find all of that.")
    set(haul_FOUND FALSE)
  endif()
endmacro()

if(haul_FIND_COMPONENTS)
  set(haul_KIND "${haul_FIND_COMPONENTS}")
elseif(EXISTS "${CMAKE_CURRENT_LIST_DIR}/haul-shared.cmake")
  set(haul_KIND shared)
else()
  set(haul_KIND static)
endif()

if(NOT haul_KIND MATCHES "^(static|shared)$")
  set(haul_NOT_FOUND_MESSAGE "Give one component, static or shared, and not '${haul_KIND}'.")
  set(haul_FOUND FALSE)
elseif(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/haul-${haul_KIND}.cmake")
  set(haul_NOT_FOUND_MESSAGE "No ${haul_KIND} haul is installed here. BUILD_SHARED_LIBS chooses the kind that is built.")
  set(haul_FOUND FALSE)
elseif(haul_KIND STREQUAL "static")
  find_dependency(PkgConfig)
  include("${CMAKE_CURRENT_LIST_DIR}/haul-dependencies.cmake")
endif()

if(NOT DEFINED haul_FOUND OR haul_FOUND)
  include("${CMAKE_CURRENT_LIST_DIR}/haul-${haul_KIND}.cmake")
endif()
