# The browser has its own example, tests and benchmark, which take the place of the others.

# An ES module that exports a function, which starts the program.
function(haul_add_web_program target)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES SUFFIX .mjs)
  target_link_libraries(${target} PRIVATE haul::haul)
  target_link_options(${target} PRIVATE -sALLOW_MEMORY_GROWTH -sENVIRONMENT=web)
endfunction()

if(HAUL_BUILD_EXAMPLES)
  add_subdirectory(examples/viewer)
endif()
if(HAUL_BUILD_TESTS)
  add_subdirectory(tests/web)
endif()
if(HAUL_BUILD_BENCH)
  add_subdirectory(bench/web)
endif()
foreach(kind CLI EXAMPLES TESTS BENCH)
  set(HAUL_BUILD_${kind} OFF)
endforeach()
