// The plug-ins `cuda` and, with TENSORVET_EMULATION, `cuda-emulation`.
#include <tensorvet/reference/cuda.hpp>

#include "common/checks.hpp"
#include "common/plugin_call.hpp"

namespace tensorvet::reference::cuda {
namespace {

#ifdef TENSORVET_EMULATION
constexpr bool kEmulated = true;
#else
constexpr bool kEmulated = false;
#endif

LaunchOptions launch_options;

constexpr Backend kBackend = {
    .is_contiguous = is_contiguous,
    .copy_to_dense =
        [](const DLTensor& tensor, const DLTensor& output, void* stream) {
          TENSORVET_RETURN_IF_FAILED(copy_to_dense(tensor, output, stream, launch_options));
          return synchronize(stream);
        },
    .allocate = allocate,
    .free = deallocate,
    .grid_sample =
        [](const DLTensor& x, const DLTensor& grid, const GridSampleAttributes& attributes,
           const DLTensor& output, void* stream) {
          return grid_sample(x, grid, attributes, output, stream, launch_options);
        },
    .grid_sample_backward =
        [](std::span<const DLTensor, 3> in, const GridSampleAttributes& attributes,
           const DLTensor& grad_x, const DLTensor& grad_grid, void* stream) {
          return grid_sample_backward(in[0], in[1], in[2], attributes, grad_x, grad_grid, stream,
                                      launch_options);
        }};

Status parse_forced(std::string_view key, std::string_view value, std::string_view forced,
                    bool& result) {
  result = value == forced;
  if (result || value == "auto") return {};
  return rejected(TENSORVET_ERROR_ATTRIBUTE, "option ", key, " is \"", value,
                  "\", but must be auto or ", forced);
}

Status set_option(std::string_view key, std::string_view value) {
  if (key == "max_blocks") {
    return parse_integer_option(key, value, 1, kMaxBlocks, launch_options.max_blocks);
  }
  if (key == "index") return parse_forced(key, value, "64", launch_options.force_64_bit_index);
  if (key == "kernel") {
    return parse_forced(key, value, "general", launch_options.force_general_kernel);
  }
  return unknown_option(key, "max_blocks, index and kernel");
}

constexpr TensorvetPlugin kPlugin = {
    .abi_version = TENSORVET_ABI_VERSION,
    .size = sizeof(TensorvetPlugin),
    .name = kEmulated ? "cuda-emulation" : "cuda",
    .version = TENSORVET_REFERENCE_VERSION,
    .device_type = kDLCUDA,
    .call = [](const TensorvetCall* call) { return serve_call(kBackend, *call); },
    .open =
        [](const TensorvetAttribute* raw, size_t count, const char** message) {
          launch_options = {};
          return serve_open({raw, count}, set_option, check_device, message);
        }};

}  // namespace
}  // namespace tensorvet::reference::cuda

const TensorvetPlugin* tensorvet_plugin() { return &tensorvet::reference::cuda::kPlugin; }
