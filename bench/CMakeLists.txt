pkg_check_modules(HAUL_PEERS REQUIRED IMPORTED_TARGET libzip physfs libarchive libcurl)

add_library(bench_support STATIC command.c disk.c figures.c measure.c peers.c relay.c subject.c workload.c)
target_compile_definitions(bench_support PUBLIC _GNU_SOURCE)
target_link_libraries(bench_support PUBLIC haul::haul Threads::Threads PkgConfig::HAUL_PEERS)

add_executable(haul_bench main.c contest.c counting.c
  cases.c containers.c frames.c graph.c mounts.c ranges.c scale.c traffic.c ways.c)
target_link_libraries(haul_bench PRIVATE bench_support)

# Row 11's peers are C++.
enable_language(CXX)
pkg_check_modules(HAUL_MODEL_PEERS REQUIRED IMPORTED_TARGET tinygltf assimp)
add_library(model_peers OBJECT model_peers.cpp)
target_link_libraries(model_peers PUBLIC PkgConfig::HAUL_MODEL_PEERS)
target_sources(haul_bench PRIVATE model.c)
target_link_libraries(haul_bench PRIVATE model_peers)

pkg_check_modules(HAUL_IMAGE_PEERS REQUIRED IMPORTED_TARGET stb libpng)
target_sources(haul_bench PRIVATE images.c packing.c)
target_link_libraries(haul_bench PRIVATE PkgConfig::HAUL_IMAGE_PEERS)

add_executable(haul_make_model make_model.c)
target_compile_definitions(haul_make_model PRIVATE _GNU_SOURCE)

add_executable(haul_bench_link slow_link.c)
target_link_libraries(haul_bench_link PRIVATE bench_support)
