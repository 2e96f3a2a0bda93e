# CUDA source on the host: the headers that stand in for the toolkit's, the runtime that is linked
# into a plug-in, and the translation that `tensorvet build` applies.

file(GLOB translate_sources CONFIGURE_DEPENDS translate/*.cpp)
tensorvet_layer(translate ${translate_sources})
target_link_libraries(tensorvet_translate PUBLIC tensorvet_core)
target_compile_options(tensorvet_translate PRIVATE -O1)

find_path(TENSORVET_BOOST_INCLUDE boost/context/fiber.hpp)
find_library(TENSORVET_BOOST_CONTEXT libboost_context.a)
if(NOT TENSORVET_BOOST_INCLUDE OR NOT TENSORVET_BOOST_CONTEXT)
  set(level WARNING)
  if(TENSORVET_BUILD_TESTS)
    set(level FATAL_ERROR)
  endif()
  message(${level} "Without Boost.Context (Debian's libboost-context-dev), there is no CUDA emulation.")
  return()
endif()

set(include ${PROJECT_BINARY_DIR}/include/tensorvet/emulation)
file(GLOB headers CONFIGURE_DEPENDS include/*)
foreach(header IN LISTS headers)
  cmake_path(GET header FILENAME name)
  configure_file(${header} ${include}/${name} COPYONLY)
endforeach()
set(aliases builtin_types cuda_device_runtime_api device_atomic_functions device_functions
            device_launch_parameters driver_types math_functions sm_20_atomic_functions
            sm_30_intrinsics sm_60_atomic_functions vector_functions)
foreach(name IN LISTS aliases)
  file(CONFIGURE OUTPUT ${include}/${name}.h CONTENT "#include \"cuda_runtime.h\"\n")
endforeach()
# A header that is left from an earlier configuration would come before its stand-in.
file(GLOB_RECURSE present RELATIVE ${include} ${include}/*)
list(TRANSFORM aliases APPEND .h)
foreach(name IN LISTS present)
  if(NOT name IN_LIST aliases AND NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include/${name})
    file(REMOVE ${include}/${name})
  endif()
endforeach()
install(DIRECTORY ${include} DESTINATION include/tensorvet)

file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp)
add_library(tensorvet_emulation_runtime OBJECT ${sources})
target_include_directories(tensorvet_emulation_runtime PRIVATE .. include)
target_include_directories(tensorvet_emulation_runtime SYSTEM PRIVATE ${TENSORVET_BOOST_INCLUDE})
# By this path, a finding's stack tells the runtime's frames from the user's.
target_compile_options(tensorvet_emulation_runtime PRIVATE -O2 -g1 -fno-omit-frame-pointer
  -fdebug-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}=/tensorvet/emulation)
tensorvet_one_unit(tensorvet_emulation_runtime)

# One object with Boost.Context inside, so that users need no Boost, and no linker drops a part.
set(object ${TENSORVET_LIB_DIR}/emulation.o)
add_custom_command(OUTPUT ${object} VERBATIM COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_COMMAND} -E make_directory ${TENSORVET_LIB_DIR}
  COMMAND ${CMAKE_LINKER} -r $<TARGET_OBJECTS:tensorvet_emulation_runtime>
          ${TENSORVET_BOOST_CONTEXT} -o ${object}
  DEPENDS tensorvet_emulation_runtime $<TARGET_OBJECTS:tensorvet_emulation_runtime>)
add_custom_target(tensorvet_emulation_object ALL DEPENDS ${object})
add_dependencies(tensorvet_runtime tensorvet_emulation_object)
install(FILES ${object} DESTINATION lib/tensorvet)

add_library(tensorvet_emulation INTERFACE)
add_library(tensorvet::emulation ALIAS tensorvet_emulation)
set_target_properties(tensorvet_emulation PROPERTIES EXPORT_NAME emulation)
add_dependencies(tensorvet_emulation tensorvet_emulation_object)
target_compile_definitions(tensorvet_emulation INTERFACE TENSORVET_EMULATION)
target_include_directories(tensorvet_emulation INTERFACE
  $<BUILD_INTERFACE:${include}> $<INSTALL_INTERFACE:include/tensorvet/emulation>)
target_link_libraries(tensorvet_emulation INTERFACE
  $<BUILD_INTERFACE:${object}> $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/tensorvet/emulation.o>)
install(TARGETS tensorvet_emulation EXPORT tensorvetTargets)
