pkg_check_modules(HAUL_PORTER REQUIRED IMPORTED_TARGET libpng jansson)
add_executable(make_porter main.c motions.c robot.c textures.c)
target_link_libraries(make_porter PRIVATE PkgConfig::HAUL_PORTER $<$<BOOL:${UNIX}>:m>)

set(folder ${PROJECT_BINARY_DIR}/porter)
add_custom_command(OUTPUT ${folder}/porter.gltf
                   COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
                   COMMAND make_porter ${folder}
                   DEPENDS make_porter VERBATIM)
add_custom_target(porter ALL DEPENDS ${folder}/porter.gltf)
