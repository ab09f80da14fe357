# What haul's own programs need on Windows, and to be run by tests on another kind of machine.

# Linking this makes argv and the C library's paths UTF-8, as haul's are.
add_library(haul_utf8 INTERFACE)
if(MSVC)
  target_sources(haul_utf8 INTERFACE ${CMAKE_CURRENT_LIST_DIR}/utf8.manifest)
elseif(WIN32)
  enable_language(RC)
  file(CONFIGURE OUTPUT utf8.rc CONTENT "1 24 \"${CMAKE_CURRENT_LIST_DIR}/utf8.manifest\"\n")
  add_library(haul_manifest OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/utf8.rc)
  target_link_libraries(haul_utf8 INTERFACE $<TARGET_OBJECTS:haul_manifest>)
  add_dependencies(haul_utf8 haul_manifest)
endif()

# HAUL_RUNNABLE_DIR holds each target that is passed here, under a name that this machine can run.
set(HAUL_RUNNABLE_DIR ${PROJECT_BINARY_DIR})
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(HAUL_RUNNABLE_DIR ${PROJECT_BINARY_DIR}/emulated)
endif()
function(haul_make_runnable target)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
    file(GENERATE OUTPUT ${HAUL_RUNNABLE_DIR}/$<TARGET_FILE_BASE_NAME:${target}>
         CONTENT "#!/bin/sh\nexec '${emulator}' '$<TARGET_FILE:${target}>' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
endfunction()
