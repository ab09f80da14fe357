pkg_check_modules(HAUL_SDL_IMAGE REQUIRED IMPORTED_TARGET SDL2_image)
find_package(SDL2 REQUIRED)

add_executable(test_rwops test_rwops.c)
target_link_libraries(test_rwops PRIVATE test_support sdl_rwops PkgConfig::HAUL_SDL_IMAGE)
add_test(NAME sdl_rwops COMMAND test_rwops)
set_tests_properties(sdl_rwops PROPERTIES TIMEOUT 300)

add_executable(test_viewer test_viewer.c)
target_link_libraries(test_viewer PRIVATE test_support viewer_core PkgConfig::HAUL_SDL_IMAGE)
target_compile_definitions(test_viewer PRIVATE SAMPLE_DIR="${PROJECT_BINARY_DIR}/porter")

# Each has a display of its own. OpenGL ES refuses whatever WebGL 2 lacks.
set(display xvfb-run --auto-servernum --server-args=-screen\ 0\ 1280x800x24)
add_test(NAME sdl_viewer_gl COMMAND ${display} $<TARGET_FILE:test_viewer> gl)
add_test(NAME sdl_viewer_gles COMMAND ${display} $<TARGET_FILE:test_viewer> gles)
add_test(NAME sdl_viewer_window COMMAND ${display} ${CMAKE_CURRENT_SOURCE_DIR}/viewer-window ${PROJECT_BINARY_DIR})
set_tests_properties(sdl_viewer_gl sdl_viewer_gles sdl_viewer_window
                     PROPERTIES TIMEOUT 300 RESOURCE_LOCK display
                                ENVIRONMENT "SDL_VIDEODRIVER=x11;MESA_GLES_VERSION_OVERRIDE=3.0")

add_custom_target(sdl_tests)
add_dependencies(sdl_tests test_rwops test_viewer viewer porter haul_cli)
