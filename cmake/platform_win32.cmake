# Windows 10 and later. src/CMakeLists.txt includes the file of one platform.
file(GLOB platform_sources CONFIGURE_DEPENDS platform/*_win32.c)
target_sources(haul PRIVATE ${platform_sources})
haul_link_system(advapi32 crypt32 ntdll)
