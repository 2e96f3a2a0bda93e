add_compile_definitions(MOST_COPIED=4)

add_library(vendor INTERFACE IMPORTED)
set_property(TARGET vendor PROPERTY INTERFACE_LINK_LIBRARIES m)
set_property(TARGET vendor PROPERTY INTERFACE_COMPILE_DEFINITIONS FROM_VENDOR)

add_library(extents SHARED extents.c)
target_include_directories(extents PUBLIC .)
set_source_files_properties(extents.c PROPERTIES COMPILE_DEFINITIONS FROM_SOURCE)

add_library(scan OBJECT scan.c)
target_link_libraries(scan PRIVATE extents)

add_library(kernel STATIC $<TARGET_OBJECTS:scan>)
add_library(kernels::kernel ALIAS kernel)
target_link_libraries(kernel PUBLIC $<BUILD_INTERFACE:extents> PRIVATE vendor)
target_sources(kernel PRIVATE kernel.c)
