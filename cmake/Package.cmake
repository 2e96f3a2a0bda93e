# The headers, the CMake package and the archive. All of it is relocatable.

install(DIRECTORY harness/include/ DESTINATION include)
install(DIRECTORY ${TENSORVET_DLPACK_INCLUDE}/ DESTINATION include/tensorvet/external)
# `tensorvet build` finds them in the same place in a build tree.
file(GLOB headers CONFIGURE_DEPENDS harness/include/tensorvet/*)
foreach(header IN LISTS headers)
  cmake_path(GET header FILENAME name)
  configure_file(${header} include/tensorvet/${name} COPYONLY)
endforeach()
configure_file(${TENSORVET_DLPACK_HEADER} include/tensorvet/external/dlpack/dlpack.h COPYONLY)
install(FILES LICENSE DESTINATION share/tensorvet)
install(TARGETS tensorvet_plugin_abi EXPORT tensorvetTargets)

include(CMakePackageConfigHelpers)
set(version_file ${PROJECT_BINARY_DIR}/tensorvetConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(EXPORT tensorvetTargets NAMESPACE tensorvet:: DESTINATION lib/cmake/tensorvet)
install(FILES cmake/tensorvetConfig.cmake cmake/TensorvetTesting.cmake
              cmake/TensorvetInstrument.cmake ${version_file}
        DESTINATION lib/cmake/tensorvet)

if(SKBUILD_PROJECT_NAME STREQUAL "tensorvet")
  include(cmake/Wheel.cmake)
elseif(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  include(CPack)
endif()
