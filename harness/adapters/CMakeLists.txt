file(GLOB python_adapters CONFIGURE_DEPENDS *.py)
tensorvet_share(adapters ${python_adapters})

# A native adapter is built against the one release of its library that is named here.
set(TENSORVET_ONNXRUNTIME "" CACHE PATH "A folder with ONNX Runtime's include/ and lib/")
set(TENSORVET_TVM_FFI "" CACHE PATH "A folder with tvm-ffi's include/, such as its Python package")

if(TENSORVET_ONNXRUNTIME)
  find_path(ort_include onnxruntime_cxx_api.h PATHS ${TENSORVET_ONNXRUNTIME}/include
            PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_DEFAULT_PATH NO_CACHE REQUIRED)
  find_library(ort_library onnxruntime PATHS ${TENSORVET_ONNXRUNTIME}/lib
               NO_DEFAULT_PATH NO_CACHE REQUIRED)
  tensorvet_builtin_plugin(onnxruntime-c onnxruntime_c.cpp)
  target_include_directories(tensorvet_plugin_onnxruntime-c SYSTEM PRIVATE ${ort_include})
  target_link_libraries(tensorvet_plugin_onnxruntime-c PRIVATE ${ort_library})
  set_target_properties(tensorvet_plugin_onnxruntime-c PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(tensorvet_runtime tensorvet_plugin_onnxruntime-c)
endif()

if(TENSORVET_TVM_FFI)
  set(target tensorvet_plugin_tvm-ffi-cpp)
  tensorvet_builtin_plugin(tvm-ffi-cpp tvm_ffi_cpp.cpp)
  target_include_directories(${target} SYSTEM BEFORE PRIVATE ${TENSORVET_TVM_FFI}/include)
  add_dependencies(tensorvet_runtime ${target})
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND TENSORVET_HAVE_SANITIZERS)
    target_compile_options(${target} PRIVATE -O1 -g -fsanitize=fuzzer-no-link,address)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer-no-link,address)
  endif()
endif()
