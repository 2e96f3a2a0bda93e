cmake_minimum_required(VERSION 3.22)
project(tensorvet VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Fuzzing and conformance harness for tensor libraries")

option(TENSORVET_BUILD_TESTS "Build the tests and the planted faults" ${PROJECT_IS_TOP_LEVEL})
option(TENSORVET_CUDA "Build the CUDA reference when nvcc is found" ON)
option(TENSORVET_LIBFUZZER "Build the libFuzzer targets when the compiler has libFuzzer" ON)
option(TENSORVET_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Conventions.cmake)
include(cmake/DLPack.cmake)
include(cmake/TensorvetTesting.cmake)

if(TENSORVET_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  set(TENSORVET_TEST_PYTHON "" CACHE FILEPATH "A Python that has scripts/requirements-test.txt")
  if(TENSORVET_TEST_PYTHON)
    set(Python3_EXECUTABLE ${TENSORVET_TEST_PYTHON})
  else()
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
  endif()
endif()

# Everything that the `tensorvet` command needs at run time, and no tests.
add_custom_target(tensorvet_runtime)

add_library(tensorvet_plugin_abi INTERFACE)
add_library(tensorvet::plugin ALIAS tensorvet_plugin_abi)
set_target_properties(tensorvet_plugin_abi PROPERTIES EXPORT_NAME plugin)
target_include_directories(tensorvet_plugin_abi INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/harness/include> $<INSTALL_INTERFACE:include>)
target_include_directories(tensorvet_plugin_abi SYSTEM INTERFACE
  $<BUILD_INTERFACE:${TENSORVET_DLPACK_INCLUDE}> $<INSTALL_INTERFACE:include/tensorvet/external>)

add_subdirectory(harness)
add_subdirectory(reference)
add_subdirectory(corpus)
add_subdirectory(fuzz)
add_subdirectory(conformance)
if(TENSORVET_BUILD_TESTS)
  add_subdirectory(harness/tests)
  add_subdirectory(examples)
endif()
include(cmake/Package.cmake)
