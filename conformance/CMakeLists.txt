file(GLOB suite_files CONFIGURE_DEPENDS cases/*.json)
file(GLOB large_files CONFIGURE_DEPENDS large/*.json)

# The folders are replaced whole, so that a file deleted here does not live on in the build tree.
# The list is a dependency for the same reason: it changes when a file goes.
set(stamp ${CMAKE_CURRENT_BINARY_DIR}/suite.stamp)
set(listing ${CMAKE_CURRENT_BINARY_DIR}/suite.list)
file(CONFIGURE OUTPUT ${listing} CONTENT "${suite_files};${large_files}")
add_custom_command(OUTPUT ${stamp}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${TENSORVET_SHARE_DIR}/suite ${TENSORVET_SHARE_DIR}/large
  COMMAND ${CMAKE_COMMAND} -E copy_directory cases ${TENSORVET_SHARE_DIR}/suite
  COMMAND ${CMAKE_COMMAND} -E copy_directory large ${TENSORVET_SHARE_DIR}/large
  COMMAND ${CMAKE_COMMAND} -E copy case.schema.json ${TENSORVET_SHARE_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
  DEPENDS ${suite_files} ${large_files} ${listing} case.schema.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Copying the conformance suite" VERBATIM)
add_custom_target(tensorvet_suite ALL DEPENDS ${stamp})
add_dependencies(tensorvet_runtime tensorvet_suite)

install(FILES ${suite_files} DESTINATION share/tensorvet/suite)
install(FILES ${large_files} DESTINATION share/tensorvet/large)
install(FILES case.schema.json DESTINATION share/tensorvet)

if(NOT TENSORVET_BUILD_TESTS)
  return()
endif()

add_test(NAME suite.up-to-date COMMAND ${Python3_EXECUTABLE} -B -m generate --check
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(suite.up-to-date PROPERTIES LABELS suite)

tensorvet_pytest(suite.schema-and-rules tests)

function(tensorvet_test_suite_files label target)
  if(NOT TARGET ${target})
    return()
  endif()
  foreach(file IN LISTS suite_files)
    cmake_path(GET file STEM topic)
    set(name conformance.${label}.${topic})
    add_test(NAME ${name} COMMAND tensorvet_cli check --impl $<TARGET_FILE:${target}> ${file})
    set_tests_properties(${name} PROPERTIES LABELS conformance SKIP_RETURN_CODE 77)
  endforeach()
endfunction()
tensorvet_test_suite_files(cpu tensorvet_plugin_cpu)
tensorvet_test_suite_files(cuda tensorvet_plugin_cuda)
tensorvet_test_suite_files(cuda-emulation-asan tensorvet_cuda_emulation_asan)
