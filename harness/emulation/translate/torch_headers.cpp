#include "emulation/translate/torch_headers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/error.hpp"
#include "emulation/translate/tokens.hpp"

namespace tensorvet::emulation {
namespace {

struct Patch {
  std::string_view file;
  std::string_view old_text;
  std::string_view new_text;
};

constexpr Patch kPatches[] = {
    {"ATen/core/TensorBase.h", "impl_->device()",
     "(impl_->is_cpu() ? ::c10::Device(::c10::DeviceType::CUDA, 0) : impl_->device())"},
    {"ATen/core/TensorBase.h", "impl_->get_device()",
     "(impl_->is_cpu() ? 0 : impl_->get_device())"},
    {"ATen/core/TensorBase.h", "impl_->is_cuda()", "impl_->is_cpu()"},
    {"ATen/core/TensorBase.h", "impl_->is_cpu()", "false"},
    {"ATen/core/TensorBody.h", "dispatchKeyToBackend(",
     "is_cuda() && layout() == ::c10::kStrided ? ::c10::Backend::CUDA : dispatchKeyToBackend("},
    // Without a GPU, PyTorch can neither pin memory nor ask on which device a pointer lies.
    {"c10/core/TensorOptions.h", "make_optional(pinned_memory_)", "make_optional(false)"},
    {"ATen/ops/from_blob.h", "opts_ = value",
     "opts_ = value.device().is_cuda() ? value.device(::c10::kCPU) : value"},
    {"ATen/ops/from_blob.h", "device_ = value",
     "device_ = value && value->is_cuda() ? decltype(value)() : value"}};

}  // namespace

std::span<const StandIn> torch_stand_ins() {
  static constexpr StandIn kAll[] = {{"ATen/cuda/Atomic.cuh", "torch_atomics.h"},
                                     {"THC/THCAtomics.cuh", "torch_atomics.h"},
                                     {"torch/headeronly/cuda/Atomic.h", "torch_atomics.h"},
                                     {"c10/util/TypeIndex.h", "torch_type_index.h"},
                                     {"ATen/cuda/CUDABlas.h", "torch_cuda.h"},
                                     {"ATen/cuda/CUDAContext.h", "torch_cuda.h"},
                                     {"ATen/cuda/CUDAContextLight.h", "torch_cuda.h"},
                                     {"ATen/cuda/CUDADataType.h", "torch_cuda.h"},
                                     {"ATen/cuda/CUDAEvent.h", "torch_cuda.h"},
                                     {"ATen/cuda/CUDAGraph.h", "torch_cuda.h"},
                                     {"ATen/cuda/CUDAGraphsUtils.cuh", "torch_cuda.h"},
                                     {"ATen/cuda/CUDASparse.h", "torch_cuda.h"},
                                     {"ATen/cuda/CachingHostAllocator.h", "torch_cuda.h"},
                                     {"ATen/cuda/Exceptions.h", "torch_cuda.h"},
                                     {"ATen/cuda/PinnedMemoryAllocator.h", "torch_cuda.h"},
                                     {"ATen/cuda/ThrustAllocator.h", "torch_cuda.h"},
                                     {"ATen/cuda/cub.cuh", "stand_in_cub.h"},
                                     {"c10/cuda/CUDACachingAllocator.h", "torch_cuda.h"},
                                     {"c10/cuda/CUDAEvent.h", "torch_cuda.h"},
                                     {"c10/cuda/CUDAException.h", "torch_cuda.h"},
                                     {"c10/cuda/CUDAFunctions.h", "torch_cuda.h"},
                                     {"c10/cuda/CUDAGraphsC10Utils.h", "torch_cuda.h"},
                                     {"c10/cuda/CUDAStream.h", "torch_cuda.h"},
                                     {"c10/cuda/driver_api.h", "torch_cuda.h"},
                                     {"c10/cuda/impl/CUDAGuardImpl.h", "torch_cuda.h"}};
  return kAll;
}

std::string with_tensors_on_device(std::string_view preprocessed) {
  struct Search {
    const Patch& patch;
    std::vector<Token> old_tokens;
    bool has_file = false;
    bool found = false;
  };
  std::vector<Search> searches;
  for (const Patch& patch : kPatches) searches.push_back({patch, tokens_of(patch.old_text)});

  const std::vector<Token> tokens = tokens_of(preprocessed);
  std::string text;
  const char* copied = preprocessed.data();
  for (size_t i = 0; i < tokens.size(); ++i) {
    for (Search& search : searches) {
      if (!tokens[i].file.ends_with(search.patch.file)) continue;
      search.has_file = true;
      const auto here =
          std::span(tokens).subspan(i).first(std::min(search.old_tokens.size(), tokens.size() - i));
      if (!std::ranges::equal(here, search.old_tokens, {}, &Token::text, &Token::text)) continue;
      search.found = true;
      text.append(copied, std::to_address(here.front().text.begin())).append(search.patch.new_text);
      text.append(static_cast<size_t>(here.back().line - here.front().line), '\n');
      copied = here.back().text.data() + here.back().text.size();
      i += here.size() - 1;
      break;
    }
  }
  for (const Search& search : searches) {
    if (!search.has_file || search.found) continue;
    throw SetupError(fmt::format("{}: this PyTorch's header lacks `{}`, which the emulation edits",
                                 search.patch.file, search.patch.old_text),
                     "use another release of PyTorch; tensorvet is tested with 2.14");
  }
  return text.append(copied, preprocessed.data() + preprocessed.size());
}

}  // namespace tensorvet::emulation
