# Puts an implementation under ctest. docs/plugins.md describes these functions.

include(${CMAKE_CURRENT_LIST_DIR}/TensorvetInstrument.cmake)

# For plugin.hpp. A project in C alone knows no features of C++.
function(_tensorvet_require_cxx17 target)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${target} PRIVATE cxx_std_17)
  endif()
endfunction()

# Gives `target` the SOURCES. Under EMULATE_CUDA the command compiles those in CUDA, with the
# target's include folders and definitions, and with `sanitize` if that is --sanitize.
function(_tensorvet_add_sources target sanitize)
  if(NOT arg_EMULATE_CUDA)
    target_sources(${target} PRIVATE ${arg_SOURCES})
    return()
  endif()
  if(NOT TARGET tensorvet::emulation)
    message(FATAL_ERROR "${target}: this tensorvet was built without Boost.Context, and so has no CUDA emulation")
  endif()
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "${target}: the project must enable CXX for EMULATE_CUDA")
  endif()
  target_link_libraries(${target} PRIVATE tensorvet::emulation)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  if(TARGET tensorvet_runtime)
    add_dependencies(${target} tensorvet_emulation_object)
  endif()
  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(standard 17)
  foreach(wanted IN ITEMS ${CMAKE_CXX_STANDARD} ${CMAKE_CUDA_STANDARD})
    if(wanted GREATER standard AND NOT wanted EQUAL 98)
      set(standard ${wanted})
    endif()
  endforeach()
  foreach(source IN LISTS arg_SOURCES)
    if(NOT source MATCHES "\\.cu$")
      target_sources(${target} PRIVATE ${source})
      continue()
    endif()
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    string(MD5 digest "${source}")
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}-${stem}-${digest}.o")
    add_custom_command(OUTPUT ${object} VERBATIM COMMAND_EXPAND_LISTS
      COMMAND ${CMAKE_COMMAND} -E env "CXX=${CMAKE_CXX_COMPILER}" $<TARGET_FILE:tensorvet::tensorvet>
              build ${source} --emulate-cuda --object ${sanitize} -o ${object}
              -- -std=gnu++${standard} "-I$<JOIN:${folders},;-I>" "-D$<JOIN:${definitions},;-D>"
              -MD -MF ${object}.d -MQ${object}
      DEPENDS ${source} tensorvet::tensorvet DEPFILE ${object}.d
      COMMENT "Compiling ${stem}.cu for the CUDA emulation")
    target_sources(${target} PRIVATE ${object})
  endforeach()
endfunction()

# Runs once all targets are complete. A plug-in that would be built just as an earlier one is left
# out of the build, and its tests use the earlier one.
function(_tensorvet_share_build plugin)
  set(recipe "")
  foreach(key IN ITEMS BINARY_DIR SOURCES COMPILE_DEFINITIONS COMPILE_FEATURES
                       COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES PRECOMPILE_HEADERS
                       LINK_DIRECTORIES LINK_FLAGS LINK_LIBRARIES LINK_OPTIONS C_STANDARD
                       CXX_STANDARD CUDA_STANDARD CUDA_ARCHITECTURES INTERPROCEDURAL_OPTIMIZATION)
    get_property(values TARGET ${plugin} PROPERTY ${key})
    if(key STREQUAL "SOURCES")
      # The objects of EMULATE_CUDA are named after their target.
      string(REPLACE "/${plugin}-" "/" values "${values}")
      list(SORT values)
    endif()
    string(APPEND recipe "${key}=${values}\n")
  endforeach()
  string(MD5 recipe "${recipe}")
  get_property(earlier GLOBAL PROPERTY TENSORVET_PLUGIN_${recipe})
  if(earlier)
    set_target_properties(${plugin} PROPERTIES
      TENSORVET_BUILT_AS ${earlier} EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
    add_dependencies(${plugin} ${earlier})
  else()
    set_property(GLOBAL PROPERTY TENSORVET_PLUGIN_${recipe} ${plugin})
  endif()
endfunction()

# Turns the name of a target or a file in `variable` into a path. An adapter's name stays as it is.
function(_tensorvet_resolve variable)
  set(name "${${variable}}")
  if(TARGET "${name}")
    set(shared "$<TARGET_PROPERTY:${name},TENSORVET_BUILT_AS>")
    set(name "$<TARGET_FILE:$<IF:$<BOOL:${shared}>,${shared},${name}>>")
  elseif(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${name}"
         AND NOT IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
    cmake_path(ABSOLUTE_PATH name)
  endif()
  set(${variable} "${name}" PARENT_SCOPE)
endfunction()

# Parses the shared arguments. Sets `flags` for the command, and builds a plug-in from SOURCES.
macro(_tensorvet_parse name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EMULATE_CUDA" "IMPL;BASELINE;OP;KNOWN;LIKE;CASES;SEED"
                        "SOURCES;LIBRARIES;OPTIONS;ARGS;REGRESSIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${name}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if((arg_IMPL AND arg_SOURCES) OR NOT (arg_IMPL OR arg_SOURCES))
    message(FATAL_ERROR "${name}: give either SOURCES or IMPL")
  endif()
  if(arg_EMULATE_CUDA AND NOT arg_SOURCES)
    message(FATAL_ERROR "${name}: EMULATE_CUDA needs SOURCES, not IMPL")
  endif()
  if(arg_SOURCES)
    set(arg_IMPL ${name}_plugin)
    add_library(${arg_IMPL} MODULE)
    _tensorvet_add_sources(${arg_IMPL} "")
    target_link_libraries(${arg_IMPL} PRIVATE tensorvet::plugin ${arg_LIBRARIES})
    _tensorvet_require_cxx17(${arg_IMPL})
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
                                             CALL _tensorvet_share_build [[${arg_IMPL}]])")
  endif()
  if(TARGET "${arg_IMPL}" AND TARGET tensorvet_runtime)
    add_dependencies(${arg_IMPL} tensorvet_runtime)
  endif()
  _tensorvet_resolve(arg_IMPL)
  _tensorvet_resolve(arg_BASELINE)
  if(arg_KNOWN)
    cmake_path(ABSOLUTE_PATH arg_KNOWN)
  endif()

  set(flags ${arg_ARGS})
  foreach(key IN ITEMS OP KNOWN BASELINE LIKE)
    string(TOLOWER --${key} flag)
    if(arg_${key})
      list(APPEND flags ${flag} "${arg_${key}}")
    endif()
  endforeach()
  foreach(option IN LISTS arg_OPTIONS)
    list(APPEND flags --option "${option}")
  endforeach()
endmacro()

# Adds a test that runs the command's `verb` on `impl`, with the remaining arguments.
function(_tensorvet_add_test name label verb impl)
  add_test(NAME ${name} COMMAND tensorvet::tensorvet ${verb} --impl "${impl}"
                                --out "${CMAKE_CURRENT_BINARY_DIR}/${name}-findings" ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
endfunction()

# Adds NAME.regressions. The command reads the folders when the test runs, so a finding that is
# added later needs no new configuring. OP does not apply, or it would leave findings out unseen.
function(_tensorvet_add_regressions name impl)
  set(paths "")
  foreach(path IN LISTS arg_REGRESSIONS)
    cmake_path(ABSOLUTE_PATH path)
    list(APPEND paths "${path}")
  endforeach()
  if(paths)
    _tensorvet_judging_flags(judging WITHOUT_OP ${flags})
    _tensorvet_add_test(${name}.regressions regressions replay "${impl}" ${judging} --allow-empty
                        -- ${paths})
  endif()
endfunction()

function(tensorvet_add_conformance_test name)
  _tensorvet_parse(${name})
  _tensorvet_add_test(${name} conformance check "${arg_IMPL}" ${flags})
  _tensorvet_add_regressions(${name} "${arg_IMPL}")
endfunction()

function(tensorvet_add_fuzzer name)
  _tensorvet_parse(${name})
  if(NOT DEFINED arg_CASES)
    set(arg_CASES 100000)
  endif()
  if(NOT DEFINED arg_SEED)
    set(arg_SEED 1)
  endif()
  _tensorvet_add_test(${name} fuzz fuzz "${arg_IMPL}" ${flags} --cases ${arg_CASES} --seed ${arg_SEED})
  _tensorvet_add_regressions(${name} "${arg_IMPL}")
  _tensorvet_add_libfuzzer_target(${name})
endfunction()

# Sets `result` to why there can be no libFuzzer target, or to nothing.
function(_tensorvet_why_no_libfuzzer result sanitizers)
  set(${result} "" PARENT_SCOPE)
  if(NOT arg_SOURCES)
    set(${result} "it needs SOURCES, not IMPL" PARENT_SCOPE)
  elseif(arg_SOURCES MATCHES "\\.cu(;|$)" AND NOT arg_EMULATE_CUDA)
    set(${result} "libFuzzer takes coverage from CUDA sources only with EMULATE_CUDA" PARENT_SCOPE)
  elseif(NOT CMAKE_CXX_COMPILER_LOADED)
    set(${result} "the project must enable CXX to link it" PARENT_SCOPE)
  else()
    include(CheckCXXSourceCompiles)
    set(CMAKE_REQUIRED_FLAGS ${sanitizers})
    set(CMAKE_REQUIRED_LINK_OPTIONS ${sanitizers})
    check_cxx_source_compiles(
      "extern \"C\" int LLVMFuzzerTestOneInput(const char*, unsigned long) { return 0; }"
      TENSORVET_HAVE_LIBFUZZER)
    if(NOT TENSORVET_HAVE_LIBFUZZER)
      set(${result} "${CMAKE_CXX_COMPILER} has no libFuzzer; use clang" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets `result` to those of the command's flags that say how a call is made and judged. The others
# name outputs and budgets, which two tests cannot share. WITH_OP keeps --op too.
function(_tensorvet_judging_flags result mode)
  set(names "option|python|known|baseline|baseline-python|like|precision|timeout|startup-timeout")
  if(mode STREQUAL "WITH_OP")
    string(APPEND names "|op")
  endif()
  set(kept "")
  set(is_value FALSE)
  foreach(flag IN LISTS ARGN)
    if(is_value)
      list(APPEND kept "${flag}")
      set(is_value FALSE)
    elseif(flag MATCHES "^--(${names})(=.*)?$")
      list(APPEND kept "${flag}")
      string(COMPARE EQUAL "${CMAKE_MATCH_2}" "" is_value)
    endif()
  endforeach()
  set(${result} "${kept}" PARENT_SCOPE)
endfunction()

function(_tensorvet_add_libfuzzer_target name)
  set(sanitizers -fsanitize=fuzzer,address,undefined)
  _tensorvet_why_no_libfuzzer(why ${sanitizers})
  if(why)
    message(STATUS "tensorvet: the test ${name}.libfuzzer is left out: ${why}")
    return()
  endif()

  add_executable(${name})
  _tensorvet_add_sources(${name} --sanitize)
  list(FILTER arg_SOURCES EXCLUDE REGEX "\\.cu$")
  _tensorvet_require_cxx17(${name})
  if(arg_OP)
    get_property(selector GLOBAL PROPERTY TENSORVET_SELECT_OPERATION)
    target_sources(${name} PRIVATE ${selector})
    target_compile_definitions(${name} PRIVATE TENSORVET_FUZZ_OPERATION="${arg_OP}")
  endif()
  _tensorvet_instrument(${name} ${name} "${arg_SOURCES}")
  target_link_libraries(${name} PRIVATE tensorvet::fuzz_driver ${sanitizers})
  set_property(TARGET ${name} PROPERTY TENSORVET_LIBRARIES ${arg_LIBRARIES})
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _tensorvet_link_instrumented [[${name}]])")

  math(EXPR runs "${arg_CASES} / 10 + 1")
  _tensorvet_judging_flags(judging WITH_OP ${flags})
  if(judging MATCHES "(^|;)--(known|baseline|precision)")
    # On its own, libFuzzer stops at the first failure, known or not. The command goes on.
    _tensorvet_add_test(${name}.libfuzzer fuzz fuzz $<TARGET_FILE:${name}> --engine libfuzzer
                        ${judging} --cases ${runs} --seed ${arg_SEED})
  else()
    list(JOIN arg_OPTIONS " " options)
    add_test(NAME ${name}.libfuzzer COMMAND ${name} -runs=${runs} -seed=${arg_SEED})
    set_tests_properties(${name}.libfuzzer PROPERTIES LABELS fuzz
      ENVIRONMENT "TENSORVET_OPTIONS=${options};TENSORVET_LIKE=${arg_LIKE}")
  endif()
  # A finding that only a sanitizer shows would pass on the plain plug-in.
  _tensorvet_add_regressions(${name}.libfuzzer $<TARGET_FILE:${name}>)
endfunction()
