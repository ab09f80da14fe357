# Everything but the window, which is main.c here and the page in a browser.
add_library(viewer_core STATIC gl.c matrix.c model.c pose.c render.c shaders.c upload.c viewer.c)
target_include_directories(viewer_core PUBLIC .)
target_link_libraries(viewer_core PUBLIC haul::haul $<$<BOOL:${UNIX}>:m>)

if(NOT EMSCRIPTEN)
  target_link_libraries(viewer_core PUBLIC SDL2::SDL2)
  add_executable(viewer main.c)
  target_link_libraries(viewer PRIVATE SDL2::SDL2main viewer_core)
  add_subdirectory(sample)
endif()
