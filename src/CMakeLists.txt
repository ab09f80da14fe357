# BUILD_SHARED_LIBS chooses between static and shared. Either way, only what is marked HAUL_API is visible.
function(haul_add_library target exported_name)
  add_library(${target} ${ARGN})
  add_library(haul::${exported_name} ALIAS ${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
  # Structs of options grow from one minor version to the next, so a program must be compiled again.
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" abi ${HAUL_VERSION})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported_name} VERSION ${HAUL_VERSION} SOVERSION ${abi}
                                             C_VISIBILITY_PRESET hidden)
  if(WIN32 AND BUILD_SHARED_LIBS)
    target_compile_definitions(${target} PRIVATE HAUL_BUILDING_DLL INTERFACE HAUL_DLL)
  endif()
  # So that a program's --gc-sections drops what it does not call.
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
  endif()
  # A static haul can then go into an engine that is itself a shared library.
  if(HAUL_PLATFORM STREQUAL posix AND NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
endfunction()

file(GLOB locator_sources CONFIGURE_DEPENDS locator/*.c)
haul_add_library(haul_locator locator ${locator_sources})

# haul holds the Locator code too, so that a program links and ships one file.
file(GLOB sources CONFIGURE_DEPENDS
     base/*.c platform/allocator.c platform/paths.c platform/walk.c
     jobs/*.c cache/*.c protocols/*.c archive/*.c sources/*.c assets/*.c loaders/*.c pack/*.c)
list(FILTER sources EXCLUDE REGEX "/(protocols/http|archive/deflate)[^/]*$|/loaders/image_(png|jpeg|webp)\\.c$")
haul_add_library(haul haul ${sources} ${locator_sources})
haul_link_modules(CORE libzstd libxxhash jansson>=2.14)

# It adds the platform's sources and libraries, and sets HAUL_PLATFORM_HAS_HTTP if those speak HTTP without libcurl.
include(${PROJECT_SOURCE_DIR}/cmake/platform_${HAUL_PLATFORM}.cmake)

if(HAUL_PLATFORM_HAS_HTTP)
elseif(HAUL_WITH_CURL)
  haul_link_modules(CURL libcurl>=7.85)
  target_sources(haul PRIVATE protocols/http.c protocols/http_exchange.c protocols/http_headers.c protocols/http_rules.c)
else()
  target_sources(haul PRIVATE protocols/http_absent.c)
endif()

if(HAUL_WITH_DEFLATE)
  haul_link_modules(DEFLATE libdeflate zlib)
  target_sources(haul PRIVATE archive/deflate.c)
else()
  target_sources(haul PRIVATE archive/deflate_absent.c)
endif()

foreach(format png jpeg webp)
  string(TOUPPER ${format} name)
  if(HAUL_WITH_${name})
    haul_link_modules(${name} lib${format})
    target_sources(haul PRIVATE loaders/image_${format}.c)
    target_compile_definitions(haul PRIVATE HAUL_WITH_${name})
  endif()
endforeach()

if(HAUL_MEDIA_LOADERS)
  set_property(SOURCE loaders/open.c PROPERTY COMPILE_DEFINITIONS HAUL_MEDIA_LOADERS)
endif()

if(HAUL_WITH_UTF8PROC)
  haul_link_modules(UTF8PROC libutf8proc)
  target_compile_definitions(haul PRIVATE HAUL_WITH_UTF8PROC)
endif()

if(HAUL_WITH_MESHOPT)
  haul_link_package(meshoptimizer meshoptimizer::meshoptimizer -lmeshoptimizer)
  target_compile_definitions(haul PRIVATE HAUL_WITH_MESHOPT)
endif()

# On x86, xxHash can pick AVX2 or AVX-512 at run time, which makes verifying several times faster.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::HAUL_CORE)
check_symbol_exists(XXH3_128bits_dispatch xxh_x86dispatch.h HAUL_XXH_DISPATCH)
target_compile_definitions(haul PRIVATE $<$<BOOL:${HAUL_XXH_DISPATCH}>:HAUL_XXH_DISPATCH>)

if(HAUL_BUILD_TESTS)
  include(${PROJECT_SOURCE_DIR}/cmake/test_interface.cmake)
endif()
