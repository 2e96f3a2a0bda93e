#pragma once

// What makes a PyTorch extension take tensors on the CPU for tensors on a GPU.

#include <span>
#include <string>
#include <string_view>

namespace tensorvet::emulation {

struct StandIn {
  std::string_view name;
  /// In emulation/include.
  std::string_view header;
};

/// PyTorch's headers that need its CUDA libraries, or that would go wrong in the emulation.
std::span<const StandIn> torch_stand_ins();

/// Edits PyTorch's inline functions in preprocessed source, so that to the extension every CPU
/// tensor says that it lies on cuda:0. Every token keeps its line. Throws SetupError for a release
/// of PyTorch whose headers lack what must be edited.
std::string with_tensors_on_device(std::string_view preprocessed);

}  // namespace tensorvet::emulation
