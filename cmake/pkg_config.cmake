# haul.pc. Its paths are relative to the file itself, so that a prefix can be moved.
get_property(modules TARGET haul PROPERTY HAUL_MODULES)
get_property(flags TARGET haul PROPERTY HAUL_LINK_FLAGS)

# As a module, libcurl would add a dozen libraries to --static that distributions do not install with it.
list(FILTER modules EXCLUDE REGEX "^libcurl")
if(TARGET PkgConfig::HAUL_CURL)
  list(TRANSFORM HAUL_CURL_LIBRARIES PREPEND -l OUTPUT_VARIABLE curl_flags)
  list(APPEND flags ${curl_flags})
endif()
list(TRANSFORM modules REPLACE "[<>=]+" " \\0 ")
list(JOIN modules ", " modules)
list(JOIN flags " " flags)

# A static haul needs its dependencies with or without --static.
if(BUILD_SHARED_LIBS)
  set(linking "Requires.private: ${modules}\nLibs: -L\${libdir} -lhaul\nLibs.private: ${flags}")
else()
  set(linking "Requires: ${modules}\nLibs: -L\${libdir} -lhaul ${flags}")
endif()
set(definitions "")
if(WIN32 AND BUILD_SHARED_LIBS)
  set(definitions " -DHAUL_DLL")
endif()
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

file(CONFIGURE OUTPUT ${made}/haul.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_headers@

Name: haul
Description: @summary@
Version: @HAUL_VERSION@
Cflags: -I${includedir}@definitions@
@linking@
]])
install(FILES ${made}/haul.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
