# Tests of what the library shows from outside, and the way in for tests of what it hides.

# haul's objects again, as the other kind of library, so that nothing is compiled twice.
function(haul_relink target kind)
  add_library(${target} ${kind} $<TARGET_OBJECTS:haul>)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE $<TARGET_PROPERTY:haul,LINK_LIBRARIES>)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
endfunction()

if(BUILD_SHARED_LIBS)
  haul_relink(haul_internals STATIC)
  set(shared_haul haul)
elseif(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT HAUL_SANITIZE)
  haul_relink(haul_as_shared SHARED)
  set(shared_haul haul_as_shared)
endif()

# A shared haul hides the haul__ names, so a test that calls one links the objects themselves.
function(haul_library_for_test source result)
  file(STRINGS ${source} internal_calls REGEX "haul__")
  if(BUILD_SHARED_LIBS AND internal_calls)
    set(${result} haul_internals PARENT_SCOPE)
  else()
    set(${result} haul::haul PARENT_SCOPE)
  endif()
endfunction()

if(shared_haul AND NOT MSVC AND NOT APPLE)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/haul/*.h)
  add_test(NAME exports COMMAND sh ${PROJECT_SOURCE_DIR}/scripts/check-exports $<TARGET_FILE:${shared_haul}> ${headers})
  set_tests_properties(exports PROPERTIES ENVIRONMENT "CC=${CMAKE_C_COMPILER};NM=${CMAKE_NM};OBJDUMP=${CMAKE_OBJDUMP}")
endif()
