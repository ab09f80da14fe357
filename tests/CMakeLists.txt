pkg_check_modules(HAUL_CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(HAUL_ENCODERS REQUIRED IMPORTED_TARGET libpng libjpeg libwebp zlib)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC PkgConfig::HAUL_CMOCKA Threads::Threads m)
set(HAUL_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Public test files; tests that need them skip without")
target_compile_definitions(test_support PUBLIC _GNU_SOURCE HAUL_SHARED_DIR="${HAUL_SHARED_DIR}"
                           HAUL_FIXTURES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                           HAUL_DOCS_DIR="${PROJECT_SOURCE_DIR}/docs")

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  # The Locator tests link nothing else of haul, which shows that the Locator library stands alone.
  if(name MATCHES "^test_locator")
    target_link_libraries(${name} PRIVATE test_support haul::locator)
  else()
    haul_library_for_test(${source} library)
    target_link_libraries(${name} PRIVATE test_support ${library} PkgConfig::HAUL_CORE)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  endif()
  # The image tests make their files with the libraries' encoders.
  if(name MATCHES "^test_image")
    target_link_libraries(${name} PRIVATE PkgConfig::HAUL_ENCODERS)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT HAUL_COMMAND=${PROJECT_BINARY_DIR}/haul)
endforeach()

if(HAUL_BUILD_EXAMPLES AND HAUL_BUILD_SDL_EXAMPLES)
  add_subdirectory(sdl)
endif()
