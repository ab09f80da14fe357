# Lends POSIX to the tests. They run under Wine, where tar, nginx and the other peers are the machine's own.
file(GLOB wine_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
target_sources(test_support PRIVATE ${wine_sources})
target_compile_definitions(test_support PUBLIC _FILE_OFFSET_BITS=64)
target_link_libraries(test_support PUBLIC ws2_32 haul_utf8)
target_link_options(test_support PUBLIC LINKER:--wrap=_cmocka_run_group_tests)
# The C library's read and write take an unsigned for a size, and the check of formats knows only Microsoft's old ones.
target_compile_options(test_support PUBLIC -include ${CMAKE_CURRENT_LIST_DIR}/posix.h -Wno-conversion -Wno-format)

set(stand_ins ${CMAKE_CURRENT_BINARY_DIR}/posix)
target_include_directories(test_support PUBLIC ${stand_ins})
foreach(header fnmatch poll sys/inotify sys/resource)
  file(CONFIGURE OUTPUT ${stand_ins}/${header}.h CONTENT "\n")
endforeach()
foreach(header arpa/inet netinet/in netinet/tcp sys/socket)
  file(CONFIGURE OUTPUT ${stand_ins}/${header}.h CONTENT "#include \"support/wine/sockets.h\"\n")
endforeach()
