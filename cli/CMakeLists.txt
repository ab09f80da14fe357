pkg_check_modules(HAUL_JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(haul_cli ${sources})
set_target_properties(haul_cli PROPERTIES OUTPUT_NAME haul)
target_compile_definitions(haul_cli PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(haul_cli PRIVATE haul::haul PkgConfig::HAUL_JANSSON)
