pkg_check_modules(HAUL_PEERS REQUIRED IMPORTED_TARGET libzip physfs libarchive libcurl)

add_executable(haul_bench main.c cases.c measure.c peers.c subject.c workload.c)
target_compile_definitions(haul_bench PRIVATE _GNU_SOURCE)
target_link_libraries(haul_bench PRIVATE haul::haul Threads::Threads PkgConfig::HAUL_PEERS)

# Row 11's peers are C++.
enable_language(CXX)
pkg_check_modules(HAUL_MODEL_PEERS REQUIRED IMPORTED_TARGET tinygltf assimp)
add_library(model_peers OBJECT model_peers.cpp)
target_link_libraries(model_peers PUBLIC PkgConfig::HAUL_MODEL_PEERS)
target_sources(haul_bench PRIVATE model.c)
target_link_libraries(haul_bench PRIVATE model_peers)

add_executable(haul_make_model make_model.c)
target_compile_definitions(haul_make_model PRIVATE _GNU_SOURCE)

add_executable(haul_bench_graph graph.c measure.c)
target_compile_definitions(haul_bench_graph PRIVATE _GNU_SOURCE)
target_link_libraries(haul_bench_graph PRIVATE haul::haul)

add_executable(haul_bench_link slow_link.c relay.c measure.c peers.c subject.c workload.c)
target_compile_definitions(haul_bench_link PRIVATE _GNU_SOURCE)
target_link_libraries(haul_bench_link PRIVATE haul::haul Threads::Threads PkgConfig::HAUL_PEERS)
