# Pack the assets, turn the bundle into C, and compile that in. Elsewhere, write haul in place of haul_cli.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS assets/*)
add_custom_command(OUTPUT bundle.c
                   BYPRODUCTS crates.tar.zst
                   COMMAND haul_cli pack ${CMAKE_CURRENT_SOURCE_DIR}/assets -o crates.tar.zst
                   COMMAND ${CMAKE_COMMAND} -DINPUT=crates.tar.zst -DOUTPUT=bundle.c -DNAME=game_bundle
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
                   DEPENDS ${assets} embed.cmake VERBATIM)
add_executable(crates crates.c bundle.c)
target_link_libraries(crates PRIVATE haul::haul)
haul_make_runnable(crates)
