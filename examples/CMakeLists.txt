foreach(example load_level load_model sprite_sheet)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE haul::haul haul_utf8)
  haul_make_runnable(${example})
endforeach()

# The README's first block of C is a whole program. Building and running it keeps the README true.
set(readme_path ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${readme_path})
file(READ ${readme_path} readme)
if(NOT readme MATCHES "\n```c\n([^`]+)```")
  message(FATAL_ERROR "README.md has no block of C")
endif()
set(program "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT readme_example.c CONTENT "@program@" @ONLY)
add_executable(readme_example ${CMAKE_CURRENT_BINARY_DIR}/readme_example.c)
target_link_libraries(readme_example PRIVATE haul::haul haul_utf8)
haul_make_runnable(readme_example)

if(HAUL_BUILD_TESTS)
  add_test(NAME examples
           COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-examples ${HAUL_RUNNABLE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/sample)
  set_tests_properties(examples PROPERTIES TIMEOUT 300)
endif()

# Its bundle is packed during the build, by a command that must run here.
if(HAUL_BUILD_CLI AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_subdirectory(one_file)
endif()

if(HAUL_BUILD_SDL_EXAMPLES)
  find_package(SDL2 2.0.18 REQUIRED)
  add_subdirectory(viewer)
  add_library(sdl_rwops STATIC sdl_rwops/rwops.c)
  target_include_directories(sdl_rwops PUBLIC sdl_rwops)
  target_link_libraries(sdl_rwops PUBLIC haul::haul SDL2::SDL2)
endif()
