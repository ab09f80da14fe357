# How haul's own targets are compiled. All of it is scoped to haul's folder, so none reaches a parent project.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
# Windows finds a DLL beside the program, so both go in one folder: the parent's, if it chose one.
if(NOT CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

if(MSVC)
  add_compile_options(/W3 /utf-8 $<$<BOOL:${HAUL_WERROR}>:/WX> $<$<COMPILE_LANG_AND_ID:C,MSVC>:/experimental:c11atomics>)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla $<$<BOOL:${HAUL_WERROR}>:-Werror>
                      $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes> $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
endif()
if(MINGW)
  add_compile_options(-Wno-float-conversion) # its own isnan and isfinite trip this
endif()
if(HAUL_SANITIZE)
  add_compile_options(-fsanitize=${HAUL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HAUL_SANITIZE})
endif()
