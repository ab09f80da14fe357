pkg_check_modules(HAUL_PEERS REQUIRED IMPORTED_TARGET libzip physfs libarchive libcurl)

add_executable(haul_bench main.c cases.c measure.c peers.c subject.c)
target_compile_definitions(haul_bench PRIVATE _GNU_SOURCE)
target_link_libraries(haul_bench PRIVATE haul::haul PkgConfig::HAUL_PEERS)
