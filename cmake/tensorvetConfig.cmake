if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "tensorvet needs CMake 3.22 or later")
endif()
cmake_policy(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/tensorvetTargets.cmake)
# Only what links that target needs the toolkit.
if(TARGET tensorvet::reference_cuda AND (CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED))
  find_package(CUDAToolkit QUIET)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/TensorvetTesting.cmake)
set_property(GLOBAL PROPERTY TENSORVET_SELECT_OPERATION
  ${CMAKE_CURRENT_LIST_DIR}/../../../share/tensorvet/fuzz/select_operation.cpp)
