# What an installation by pip has beyond others. It lies in site-packages/tensorvet/prefix.

# CMake looks in the folder above each one on the PATH, and so finds these in an active environment.
set(folder ${SKBUILD_DATA_DIR}/share/cmake/tensorvet)
install(FILES cmake/tensorvet-config.cmake DESTINATION ${folder})
install(FILES ${version_file} DESTINATION ${folder} RENAME tensorvet-config-version.cmake)

set(TENSORVET_BUNDLED_LICENCES "" CACHE PATH
    "For a wheel that auditwheel will fill with libraries: a folder with their licences")
if(NOT TENSORVET_BUNDLED_LICENCES)
  return()
endif()
install(DIRECTORY ${TENSORVET_BUNDLED_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)

# The OpenMP runtime is named by its path on this machine. tensorvetConfig.cmake adds the wheel's.
get_target_property(libraries tensorvet_reference INTERFACE_LINK_LIBRARIES)
list(TRANSFORM libraries REPLACE "^(\\$<LINK_ONLY:)?/.+" "$<BUILD_INTERFACE:\\0>")
set_target_properties(tensorvet_reference PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
