file(GLOB locator_sources CONFIGURE_DEPENDS locator/*.c)
add_library(haul_locator ${locator_sources})
add_library(haul::locator ALIAS haul_locator)
target_include_directories(haul_locator PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)

pkg_check_modules(HAUL_CORE REQUIRED IMPORTED_TARGET GLOBAL libzstd libxxhash jansson)
file(GLOB sources CONFIGURE_DEPENDS
     base/*.c platform/*_posix.c jobs/*.c protocols/*.c archive/*.c sources/*.c assets/*.c loaders/*.c pack/*.c)
if(HAUL_WITH_CURL)
  list(FILTER sources EXCLUDE REGEX "/protocols/http_absent\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/protocols/http(_exchange)?\\.c$")
endif()
add_library(haul ${sources})
add_library(haul::haul ALIAS haul)
target_include_directories(haul PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(haul PUBLIC haul_locator PRIVATE PkgConfig::HAUL_CORE Threads::Threads)

if(HAUL_WITH_CURL)
  pkg_check_modules(HAUL_CURL REQUIRED IMPORTED_TARGET libcurl>=7.85)
  target_link_libraries(haul PRIVATE PkgConfig::HAUL_CURL)
endif()

# On x86, xxHash can pick AVX2 or AVX-512 at run time, which makes verifying several times faster.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::HAUL_CORE)
check_symbol_exists(XXH3_128bits_dispatch xxh_x86dispatch.h HAUL_XXH_DISPATCH)
target_compile_definitions(haul PRIVATE $<$<BOOL:${HAUL_XXH_DISPATCH}>:HAUL_XXH_DISPATCH>)
