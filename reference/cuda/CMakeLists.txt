# The CUDA reference, and its emulation on the host, which needs no toolkit.

function(tensorvet_configure_emulated target)
  tensorvet_configure_reference(${target})
  target_link_libraries(${target} PUBLIC tensorvet::emulation)
  # As `tensorvet build --emulate-cuda` does. Without it, only the guard pages stop an access.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:Clang>:-fsanitize-coverage=func,trace-loads,trace-stores>)
endfunction()

if(TARGET tensorvet::emulation)
  add_library(tensorvet_reference_emulation STATIC emulation.cpp)
  tensorvet_configure_emulated(tensorvet_reference_emulation)
  target_link_libraries(tensorvet_reference_emulation PUBLIC tensorvet_reference)
  # Its speed matters little, and full optimisation of the unrolled kernels is slow to compile.
  target_compile_options(tensorvet_reference_emulation PRIVATE -O1)
  tensorvet_reference_plugin(cuda-emulation plugin.cpp tensorvet_reference_emulation)
endif()

if(TENSORVET_BUILD_TESTS AND TENSORVET_HAVE_SANITIZERS)
  # Loads only into a process that has the sanitizers' runtime.
  set(target tensorvet_cuda_emulation_asan)
  set(sources ${common_sources} ${plugin_call_sources})
  list(TRANSFORM sources PREPEND ../)
  add_library(${target} MODULE ${sources} emulation.cpp plugin.cpp)
  tensorvet_configure_emulated(${target})
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(${target} PRIVATE ${sanitizers} -O0 -g1
    $<$<CXX_COMPILER_ID:Clang>:-fsanitize-address-use-after-return=never>)
  target_link_options(${target} PRIVATE ${sanitizers})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME cuda-emulation-asan
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-plugins UNITY_BUILD ON
    EXPORT_COMPILE_COMMANDS OFF)
  set_source_files_properties(emulation.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

if(NOT TENSORVET_CUDA)
  return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No working nvcc: the plug-in `cuda` is left out")
  return()
endif()

# Machine code for Hopper, and PTX that the driver compiles for any other GPU from Turing on.
# `native` would fail without a GPU.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real CACHE STRING "GPU architectures")
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(STATUS "nvcc ${CMAKE_CUDA_COMPILER_VERSION} has no C++20: the plug-in `cuda` is left out")
  return()
endif()
# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_library(TENSORVET_CUDART cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)

add_library(tensorvet_reference_cuda STATIC operations.cu)
add_library(tensorvet::reference_cuda ALIAS tensorvet_reference_cuda)
tensorvet_configure_reference(tensorvet_reference_cuda)
set_target_properties(tensorvet_reference_cuda PROPERTIES EXPORT_NAME reference_cuda
  CUDA_RUNTIME_LIBRARY None CUDA_VISIBILITY_PRESET hidden LINKER_LANGUAGE CXX)
target_compile_options(tensorvet_reference_cuda PRIVATE -lineinfo
  $<$<BOOL:${TENSORVET_WERROR}>:--Werror=all-warnings>)
# An installation uses the toolkit of the machine that it is on.
target_link_libraries(tensorvet_reference_cuda PUBLIC tensorvet_reference
  PRIVATE $<BUILD_INTERFACE:${TENSORVET_CUDART}> $<INSTALL_INTERFACE:CUDA::cudart_static>
          ${CMAKE_DL_LIBS} pthread rt)
install(TARGETS tensorvet_reference_cuda EXPORT tensorvetTargets ARCHIVE DESTINATION lib)

tensorvet_reference_plugin(cuda plugin.cpp tensorvet_reference_cuda)
set_target_properties(tensorvet_plugin_cuda PROPERTIES CUDA_RUNTIME_LIBRARY None)
