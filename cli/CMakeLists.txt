pkg_check_modules(HAUL_JANSSON REQUIRED IMPORTED_TARGET jansson)
# civetweb's own CMake package fails unless its stand-alone server is installed too.
find_path(HAUL_CIVETWEB_INCLUDE_DIR civetweb.h REQUIRED)
find_library(HAUL_CIVETWEB_LIBRARY civetweb REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(haul_cli ${sources})
set_target_properties(haul_cli PROPERTIES OUTPUT_NAME haul)
target_compile_definitions(haul_cli PRIVATE _XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64)
target_include_directories(haul_cli SYSTEM PRIVATE ${HAUL_CIVETWEB_INCLUDE_DIR})
target_link_libraries(haul_cli PRIVATE haul::haul PkgConfig::HAUL_JANSSON ${HAUL_CIVETWEB_LIBRARY} Threads::Threads)
