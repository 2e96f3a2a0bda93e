# pip puts this in share/cmake/tensorvet of an environment. It leads to the package in site-packages.

get_filename_component(_tensorvet_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
# A pattern would take brackets in the environment's name for a class of characters.
string(REGEX REPLACE "([][*?])" "[\\1]" _tensorvet_root "${_tensorvet_root}")
file(GLOB _tensorvet_configs
  "${_tensorvet_root}/lib*/py*/*-packages/tensorvet/prefix/lib/cmake/tensorvet/tensorvetConfig.cmake")
if(_tensorvet_configs)
  list(GET _tensorvet_configs 0 _tensorvet_configs)
  include("${_tensorvet_configs}")
else()
  set(tensorvet_FOUND FALSE)
  set(tensorvet_NOT_FOUND_MESSAGE "Set tensorvet_DIR to what `python -m tensorvet --cmake-dir` prints.")
endif()
unset(_tensorvet_root)
unset(_tensorvet_configs)
