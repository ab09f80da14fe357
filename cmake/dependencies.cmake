# What the library links. pkg-config searches CMAKE_PREFIX_PATH, which is where vcpkg and cross builds put theirs.
find_package(PkgConfig REQUIRED)
if(NOT HAUL_PLATFORM STREQUAL web)
  find_package(Threads REQUIRED)
endif()

# Links the pkg-config modules that follow `name` into haul, as PkgConfig::HAUL_<name>. They are recorded, because
# haul.pc and the CMake package of a static haul must ask for them again.
function(haul_link_modules name)
  pkg_check_modules(HAUL_${name} QUIET IMPORTED_TARGET GLOBAL ${ARGN})
  if(NOT HAUL_${name}_FOUND)
    list(JOIN ARGN ", " modules)
    if(DEFINED HAUL_WITH_${name})
      set(way_out ", or build without: -DHAUL_WITH_${name}=OFF")
    endif()
    message(FATAL_ERROR "haul needs ${modules}, and pkg-config does not find all of that. Install it${way_out}")
  endif()
  target_link_libraries(haul PRIVATE PkgConfig::HAUL_${name})
  list(JOIN ARGN " " modules)
  set_property(TARGET haul APPEND PROPERTY HAUL_MODULES ${ARGN})
  set_property(TARGET haul APPEND_STRING PROPERTY HAUL_FIND_CALLS "haul_find_modules(${name} ${modules})\n")
endfunction()

# The same for the target of a CMake package. `flags` is how haul.pc links it.
function(haul_link_package package target flags)
  find_package(${package} REQUIRED)
  target_link_libraries(haul PRIVATE ${target})
  set_property(TARGET haul APPEND PROPERTY HAUL_LINK_FLAGS ${flags})
  set_property(TARGET haul APPEND_STRING PROPERTY HAUL_FIND_CALLS "find_dependency(${package})\n")
endfunction()

# The same for libraries that come with the system, such as m or ws2_32.
function(haul_link_system)
  target_link_libraries(haul PRIVATE ${ARGN})
  list(TRANSFORM ARGN PREPEND -l)
  set_property(TARGET haul APPEND PROPERTY HAUL_LINK_FLAGS ${ARGN})
endfunction()
