if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/runner/CMakeLists.txt)
  add_subdirectory(runner)
endif()

# Each folder of pytest files drives the built command from outside, and is one test here.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  add_test(NAME harness.${folder}
    COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider
            ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties(harness.${folder} PROPERTIES
    LABELS harness ENVIRONMENT TENSORVET=$<TARGET_FILE:tensorvet_cli> COST 50)
endforeach()
