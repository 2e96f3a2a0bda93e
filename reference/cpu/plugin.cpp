// The plug-in `cpu`.
#include <tensorvet/reference/grid_sample.hpp>
#include <tensorvet/reference/tensor.hpp>

#include <new>

#include "common/checks.hpp"
#include "common/plugin_call.hpp"

namespace tensorvet::reference {
namespace {

constexpr int64_t kMaxThreads = 1024;
// As dlpack.h asks of a data pointer.
constexpr std::align_val_t kAlignment{256};

CpuOptions options;

constexpr Backend kBackend = {
    .is_contiguous =
        [](const DLTensor& tensor, const DLTensor& output, void*) {
          bool result = false;
          Status status = is_contiguous(tensor, result);
          *first_element(output) = static_cast<std::byte>(result);
          return status;
        },
    .copy_to_dense = [](const DLTensor& tensor, const DLTensor& output,
                        void*) { return copy_to_dense(tensor, output); },
    .allocate =
        [](int64_t bytes, void*& memory) {
          memory = ::operator new(static_cast<size_t>(bytes), kAlignment);
          return Status{};
        },
    .free = [](void* memory) { ::operator delete(memory, kAlignment); },
    .grid_sample = [](const DLTensor& x, const DLTensor& grid,
                      const GridSampleAttributes& attributes, const DLTensor& output,
                      void*) { return grid_sample(x, grid, attributes, output, options); },
    .grid_sample_backward =
        [](std::span<const DLTensor, 3> in, const GridSampleAttributes& attributes,
           const DLTensor& grad_x, const DLTensor& grad_grid, void*) {
          return grid_sample_backward(in[0], in[1], in[2], attributes, grad_x, grad_grid, options);
        }};

Status set_simd(std::string_view value) {
  std::vector<std::string_view> names = simd_targets();
  names.emplace_back("none");
  std::string known;
  for (const std::string_view name : names) {
    if (name == value) {
      options.simd = name;
      return {};
    }
    known.append(" ").append(name);
  }
  // A real instruction set that this machine lacks skips the run, as a missing GPU does.
  const bool real = value == "avx512" || value == "avx2" || value == "sse4" || value == "baseline";
  return failure(real ? TENSORVET_NO_DEVICE : TENSORVET_REJECTED, "option simd is \"", value,
                 "\", but this machine has:", known);
}

Status set_path(std::string_view value) {
  if (value == "direct") options.path = CpuPath::kDirect;
  if (value == "packed") options.path = CpuPath::kPacked;
  if (value == "channels") options.path = CpuPath::kChannels;
  if (value == "direct" || value == "packed" || value == "channels") return {};
  return failure(TENSORVET_REJECTED, "option path is \"", value,
                 "\", but must be direct, packed or channels");
}

Status set_option(std::string_view key, std::string_view value) {
  if (key == "path") return set_path(value);
  if (key == "simd") return set_simd(value);
  if (key == "parallel_threshold") {
    return parse_integer_option(key, value, 0, INT64_MAX, options.parallel_threshold);
  }
  if (key == "threads") {
    int64_t threads = 0;
    TENSORVET_RETURN_IF_FAILED(parse_integer_option(key, value, 0, kMaxThreads, threads));
    options.threads = static_cast<int>(threads);
    return {};
  }
  return unknown_option(key, "threads, parallel_threshold, simd and path");
}

constexpr TensorvetPlugin kPlugin = {
    .abi_version = TENSORVET_ABI_VERSION,
    .size = sizeof(TensorvetPlugin),
    .name = "cpu",
    .version = TENSORVET_REFERENCE_VERSION,
    .device_type = kDLCPU,
    .call = [](const TensorvetCall* call) { return serve_call(kBackend, *call); },
    .open =
        [](const TensorvetAttribute* raw, size_t count, const char** message) {
          options = {};
          return serve_open({raw, count}, set_option, nullptr, message);
        }};

}  // namespace
}  // namespace tensorvet::reference

const TensorvetPlugin* tensorvet_plugin() { return &tensorvet::reference::kPlugin; }
