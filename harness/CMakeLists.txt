find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(Threads REQUIRED)
find_path(TENSORVET_UTFCPP_INCLUDE utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

# One layer of the harness, as the static library tensorvet_NAME. fmt is used header-only, so that
# an installed command needs no shared library beyond libc and elfutils.
function(tensorvet_layer name)
  add_library(tensorvet_${name} STATIC ${ARGN})
  target_include_directories(tensorvet_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/harness>)
  target_link_libraries(tensorvet_${name} PUBLIC tensorvet::plugin
    $<BUILD_INTERFACE:fmt::fmt-header-only> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  # The oracle's bounds assume that its own arithmetic is what the source says.
  target_compile_options(tensorvet_${name} PRIVATE -O2 -ffp-contract=off -fno-math-errno)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(tensorvet_${name} PRIVATE -msse4.1)  # floor() becomes one instruction.
  endif()
  tensorvet_one_unit(tensorvet_${name})
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.cpp)
tensorvet_layer(core ${core_sources})
target_compile_definitions(tensorvet_core PUBLIC TENSORVET_VERSION="${PROJECT_VERSION}")
target_include_directories(tensorvet_core SYSTEM PRIVATE ${TENSORVET_UTFCPP_INCLUDE})
add_subdirectory(ops)

foreach(layer exec triage report export run)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/exec/hosts/[^/]+$")
  tensorvet_layer(${layer} ${sources})
  target_link_libraries(tensorvet_${layer} PUBLIC tensorvet_core)
endforeach()
target_link_libraries(tensorvet_exec PUBLIC ${CMAKE_DL_LIBS})
target_link_libraries(tensorvet_report PUBLIC tensorvet_triage)
target_link_libraries(tensorvet_export PUBLIC tensorvet_report)
target_link_libraries(tensorvet_run PUBLIC
  tensorvet_exec tensorvet_triage tensorvet_report Threads::Threads)

# Only the command links elfutils. Workers and fuzzers have no part of `run`.
find_path(TENSORVET_LIBDW_INCLUDE elfutils/libdwfl.h REQUIRED)
find_library(TENSORVET_LIBDW dw REQUIRED)
find_library(TENSORVET_LIBELF elf REQUIRED)
target_include_directories(tensorvet_run SYSTEM PRIVATE ${TENSORVET_LIBDW_INCLUDE})
target_link_libraries(tensorvet_run PRIVATE ${TENSORVET_LIBDW} ${TENSORVET_LIBELF})

add_subdirectory(emulation)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tensorvet_cli ${cli_sources})
add_executable(tensorvet::tensorvet ALIAS tensorvet_cli)
target_link_libraries(tensorvet_cli PRIVATE tensorvet_run tensorvet_export tensorvet_ops
                      tensorvet_translate CLI11::CLI11)
tensorvet_one_unit(tensorvet_cli)
foreach(cold IN ITEMS triage report export cli)
  target_compile_options(tensorvet_${cold} PRIVATE -O1)
endforeach()
set_target_properties(tensorvet_cli PROPERTIES
  OUTPUT_NAME tensorvet EXPORT_NAME tensorvet RUNTIME_OUTPUT_DIRECTORY ${TENSORVET_BIN_DIR})
tensorvet_private_runtime(tensorvet_cli)
install(TARGETS tensorvet_cli EXPORT tensorvetTargets RUNTIME DESTINATION bin)
add_dependencies(tensorvet_runtime tensorvet_cli)

add_subdirectory(exec/hosts)

file(GLOB host_files CONFIGURE_DEPENDS python/host/*.py)
tensorvet_share(host ${host_files})
add_subdirectory(adapters)
