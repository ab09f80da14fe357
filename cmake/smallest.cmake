# For `cmake -C cmake/smallest.cmake`: turns off every optional library.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/../CMakeLists.txt switches REGEX "^option\\(HAUL_WITH_")
string(REGEX MATCHALL "HAUL_WITH_[A-Z0-9]+" switches "${switches}")
foreach(switch ${switches})
  set(${switch} OFF CACHE BOOL "" FORCE)
endforeach()
