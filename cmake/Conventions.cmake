# How every target of this project is compiled and where it lands.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(TENSORVET_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()

# Before glibc 2.34, these were no part of libc.
link_libraries(rt pthread)

# The build tree has the layout of an installation, so the command finds its files the same way in
# both: relative to itself.
set(TENSORVET_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(TENSORVET_LIB_DIR ${PROJECT_BINARY_DIR}/lib/tensorvet)
set(TENSORVET_SHARE_DIR ${PROJECT_BINARY_DIR}/share/tensorvet)

# Compiles a target's sources as one unit. Most of the time for each goes to the same few headers,
# so this builds and lints three times faster. Their private names must differ.
function(tensorvet_one_unit target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  get_target_property(is_exported ${target} EXPORT_COMPILE_COMMANDS)
  if(NOT is_exported OR NOT PROJECT_IS_TOP_LEVEL)
    return()
  endif()
  # This twin is never built. It gives each source an entry in compile_commands.json.
  get_target_property(sources ${target} SOURCES)
  add_library(${target}_alone OBJECT EXCLUDE_FROM_ALL ${sources})
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET ${target}_alone PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
  endforeach()
endfunction()

# Gives a binary its own private C++ runtime. A process that has the system's libstdc++ loaded
# cannot load a library under test that needs a newer one.
function(tensorvet_private_runtime target)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
endfunction()

# Adds the plug-in that `--impl NAME` finds, as the target tensorvet_plugin_NAME.
function(tensorvet_builtin_plugin name)
  set(target tensorvet_plugin_${name})
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE tensorvet::plugin)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${TENSORVET_LIB_DIR}/plugins)
  install(TARGETS ${target} LIBRARY DESTINATION lib/tensorvet/plugins)
endfunction()

# Adds a test that runs pytest on a file or folder, with the built command in $TENSORVET. With
# SLOW_PART, the tests that are marked `slow` become the test NAME.slow, with the label `slow`.
function(tensorvet_pytest name path)
  cmake_path(ABSOLUTE_PATH path)
  set(pytest ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${path})
  string(REGEX REPLACE "\\..*" "" label ${name})
  if("SLOW_PART" IN_LIST ARGN)
    add_test(NAME ${name} COMMAND ${pytest} -m "not slow")
    add_test(NAME ${name}.slow COMMAND ${pytest} -m slow)
    set(slow_part ${name}.slow)
  else()
    add_test(NAME ${name} COMMAND ${pytest})
    set(slow_part "")
  endif()
  set_tests_properties(${name} ${slow_part} PROPERTIES LABELS ${label} COST 50 ENVIRONMENT
    "TENSORVET=${TENSORVET_BIN_DIR}/tensorvet;CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
  set_property(TEST ${slow_part} APPEND PROPERTY LABELS slow)
endfunction()

# Puts files into share/tensorvet/FOLDER, in the build tree and in an installation.
function(tensorvet_share folder)
  set(copies "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file FILENAME name)
    set(copy ${TENSORVET_SHARE_DIR}/${folder}/${name})
    add_custom_command(OUTPUT ${copy} DEPENDS ${file} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E copy ${file} ${copy})
    list(APPEND copies ${copy})
  endforeach()
  string(MAKE_C_IDENTIFIER tensorvet_share_${folder} target)
  add_custom_target(${target} ALL DEPENDS ${copies})
  add_dependencies(tensorvet_runtime ${target})
  install(FILES ${ARGN} DESTINATION share/tensorvet/${folder})
endfunction()

# Sets `result` to whether a program with this body builds with these sanitizer flags.
function(tensorvet_check_sanitizer result flags source)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_FLAGS ${flags})
  set(CMAKE_REQUIRED_LINK_OPTIONS ${flags})
  check_cxx_source_compiles("${source}" ${result})
endfunction()
tensorvet_check_sanitizer(TENSORVET_HAVE_SANITIZERS -fsanitize=address,undefined "int main() {}")
