# Linux, macOS and the other POSIX systems. src/CMakeLists.txt includes the file of one platform.
file(GLOB platform_sources CONFIGURE_DEPENDS platform/*_posix.c)
target_sources(haul PRIVATE ${platform_sources})
haul_link_package(Threads Threads::Threads -pthread)
haul_link_system(m)
