cmake_minimum_required(VERSION 3.21)
project(game C)
find_package(haul 0.2 REQUIRED ${KIND})
find_package(haul 0.2 REQUIRED ${KIND}) # as when two parts of a project both ask

add_executable(game ../game.c)
target_link_libraries(game PRIVATE haul::haul)
add_executable(locate ../locate.c)
target_link_libraries(locate PRIVATE haul::locator)

# An engine that is itself a shared library.
add_library(engine SHARED ../game.c)
target_link_libraries(engine PRIVATE haul::haul)
