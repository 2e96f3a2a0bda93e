if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "tensorvet needs CMake 3.22 or later")
endif()
cmake_policy(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/tensorvetTargets.cmake)
# Only what links that target needs the toolkit.
if(TARGET tensorvet::reference_cuda AND (CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED))
  find_package(CUDAToolkit QUIET)
endif()
# A wheel brings the reference's OpenMP runtime along, under a name that auditwheel chose.
string(REGEX REPLACE "([][*?])" "[\\1]" _tensorvet_openmp "${CMAKE_CURRENT_LIST_DIR}")
file(GLOB _tensorvet_openmp "${_tensorvet_openmp}/../../../../../tensorvet.libs/libomp-*")
set_property(TARGET tensorvet::reference APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${_tensorvet_openmp})
unset(_tensorvet_openmp)
include(${CMAKE_CURRENT_LIST_DIR}/TensorvetTesting.cmake)
set_property(GLOBAL PROPERTY TENSORVET_SELECT_OPERATION
  ${CMAKE_CURRENT_LIST_DIR}/../../../share/tensorvet/fuzz/select_operation.cpp)
