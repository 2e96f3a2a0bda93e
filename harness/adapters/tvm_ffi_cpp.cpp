// The IsContiguous of tvm-ffi's C++ header. It is inline, so it is compiled and instrumented here.

#include <tvm/ffi/container/tensor.h>

#include <tensorvet/plugin.hpp>

TENSORVET_PLUGIN("tvm-ffi-cpp", plugin) {
  static const std::string version = std::to_string(TVM_FFI_VERSION_MAJOR) + "." +
                                     std::to_string(TVM_FFI_VERSION_MINOR) + "." +
                                     std::to_string(TVM_FFI_VERSION_PATCH);
  plugin.version(version.c_str());
  plugin.is_contiguous([](const DLTensor& tensor) { return tvm::ffi::IsContiguous(tensor); });
}
