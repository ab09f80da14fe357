# The browser, through Emscripten, whose file system is POSIX enough for the same files. HTTP is the browser's own.
file(GLOB platform_sources CONFIGURE_DEPENDS platform/files*_posix.c platform/watch_polling.c platform/*_web.c)
target_sources(haul PRIVATE ${platform_sources} protocols/http_fetch.c protocols/http_headers.c protocols/http_rules.c)
set(HAUL_PLATFORM_HAS_HTTP ON)

option(HAUL_WEB_FILES "Emscripten's file system: preloaded files, stdio://, cache_dir and watch" ON)
if(NOT HAUL_WEB_FILES)
  target_compile_definitions(haul PRIVATE HAUL_NO_FILES)
endif()

# Packing needs the zstd encoder, and belongs on the machine that publishes.
get_target_property(sources haul SOURCES)
list(FILTER sources EXCLUDE REGEX "/src/pack/")
set_target_properties(haul PROPERTIES SOURCES "${sources}")

include(GNUInstallDirs)
foreach(library fetch_web.js storage_web.js)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/platform/${library})
  set(installed ${CMAKE_INSTALL_DATADIR}/haul/${library})
  target_link_options(haul INTERFACE $<BUILD_INTERFACE:--js-library=${source}>
                                     $<INSTALL_INTERFACE:--js-library=$<INSTALL_PREFIX>/${installed}>)
  set_property(TARGET haul APPEND PROPERTY INTERFACE_LINK_DEPENDS $<BUILD_INTERFACE:${source}>)
  set_property(TARGET haul APPEND PROPERTY HAUL_LINK_FLAGS "--js-library=\${prefix}/${installed}")
  if(HAUL_INSTALL)
    install(FILES ${source} DESTINATION ${CMAKE_INSTALL_DATADIR}/haul)
  endif()
endforeach()
