# manifest.json is the one list of names: the code is compiled against it, and the tests read it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS manifest.json)
file(READ manifest.json manifest)
function(names_under key result)
  string(REGEX MATCHALL "\"${key}\": \"[^\"]+\"" names "${manifest}")
  list(TRANSFORM names REPLACE "^\"${key}\": " "")
  list(JOIN names ", " names)
  set(${result} "${names}" PARENT_SCOPE)
endfunction()
names_under(name fault_names)
names_under(variant variant_names)
configure_file(names.hpp.in names.hpp @ONLY)

add_library(tensorvet_mutants MODULE backward.cpp contiguity.cpp export.cpp import.cpp plugin.cpp
            request.cpp sample.cpp)
target_link_libraries(tensorvet_mutants PRIVATE tensorvet::plugin)
target_include_directories(tensorvet_mutants PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
tensorvet_one_unit(tensorvet_mutants)
# Only the variant `fma` fuses.
target_compile_options(tensorvet_mutants PRIVATE -ffp-contract=off -O1 -g)
# As in `tensorvet build`: like calls that clang has merged have no line.
target_compile_options(tensorvet_mutants PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -enable-tail-merge=false -mllvm -simplifycfg-sink-common=false>")
set_target_properties(tensorvet_mutants PROPERTIES
  PREFIX "" OUTPUT_NAME mutants LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-plugins)

tensorvet_pytest(mutants test_mutants.py SLOW_PART)
tensorvet_pytest(mutants.capsules test_capsules.py SLOW_PART)
tensorvet_pytest(mutants.cuda test_cuda.py SLOW_PART)
