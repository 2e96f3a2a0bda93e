# The reference implementations. They see plugin.h and nothing else of the harness.

# Headers only: cpu/simd.cpp says why.
find_path(TENSORVET_HIGHWAY_INCLUDE hwy/highway.h DOC "The folder that holds hwy/ (libhwy-dev)"
          REQUIRED)

set(common_sources common/attributes.cpp common/checks.cpp common/order.cpp common/problem.cpp
    common/tensor.cpp)
set(plugin_call_sources common/export.cpp common/plugin_call.cpp)
set(cpu_sources cpu/backward_general.cpp cpu/backward_tuned.cpp cpu/general.cpp cpu/operations.cpp
    cpu/packing.cpp cpu/paths.cpp cpu/simd.cpp cpu/tuned.cpp)
set(TENSORVET_CPU_PLUGIN_SOURCES ${common_sources} ${cpu_sources} ${plugin_call_sources}
    cpu/plugin.cpp CACHE INTERNAL "Relative to reference/")

function(tensorvet_configure_reference target)
  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${root}/include> $<INSTALL_INTERFACE:include> PRIVATE ${root})
  target_include_directories(${target} SYSTEM PRIVATE ${TENSORVET_HIGHWAY_INCLUDE})
  target_compile_definitions(${target} PRIVATE TENSORVET_REFERENCE_VERSION="${PROJECT_VERSION}")
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PUBLIC tensorvet::plugin)
endfunction()

# Adds a single-threaded copy of the CPU reference, with its tensorvet_plugin(), as a library of
# this TYPE (STATIC, OBJECT or MODULE). The caller adds its instrumentation flags. On x86-64 its
# tuned path has the AVX2 kernels only.
function(tensorvet_add_cpu_reference target type)
  list(TRANSFORM TENSORVET_CPU_PLUGIN_SOURCES PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/
       OUTPUT_VARIABLE sources)
  add_library(${target} ${type} ${sources})
  target_compile_definitions(${target} PRIVATE TENSORVET_INSTRUMENTED)
  tensorvet_configure_reference(${target})
endfunction()

add_library(tensorvet_reference STATIC ${common_sources} ${cpu_sources})
add_library(tensorvet::reference ALIAS tensorvet_reference)
set_target_properties(tensorvet_reference PROPERTIES EXPORT_NAME reference)
tensorvet_configure_reference(tensorvet_reference)
tensorvet_one_unit(tensorvet_reference)
set_source_files_properties(cpu/simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
install(TARGETS tensorvet_reference EXPORT tensorvetTargets ARCHIVE DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  # By path, not as OpenMP::OpenMP_CXX: a user's compiler may come with the other OpenMP runtime.
  separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
  target_compile_options(tensorvet_reference PRIVATE ${openmp_flags})
  target_link_libraries(tensorvet_reference PRIVATE ${OpenMP_CXX_LIBRARIES})
else()
  message(STATUS "No OpenMP: the CPU reference runs on one thread")
endif()

add_library(tensorvet_reference_plugin_call OBJECT ${plugin_call_sources})
tensorvet_one_unit(tensorvet_reference_plugin_call)
tensorvet_configure_reference(tensorvet_reference_plugin_call)

function(tensorvet_reference_plugin name source library)
  set(target tensorvet_plugin_${name})
  tensorvet_builtin_plugin(${name} ${source})
  tensorvet_configure_reference(${target})
  tensorvet_private_runtime(${target})
  target_link_options(${target} PRIVATE LINKER:--as-needed)
  target_link_libraries(${target} PRIVATE tensorvet_reference_plugin_call ${library})
  add_dependencies(tensorvet_runtime ${target})
endfunction()

tensorvet_reference_plugin(cpu cpu/plugin.cpp tensorvet_reference)
add_subdirectory(cuda)
if(TENSORVET_BUILD_TESTS)
  add_subdirectory(tests)
endif()
