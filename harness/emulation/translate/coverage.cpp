#include "emulation/translate/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "core/error.hpp"
#include "emulation/translate/tokens.hpp"

namespace tensorvet::emulation {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

/// What a name belongs to, if the emulation lacks that. `scope` is the name before its ::.
std::string_view uncovered_feature(std::string_view scope, std::string_view name) {
  const auto starts = [&](std::initializer_list<std::string_view> prefixes) {
    return starts_with_any(name, prefixes);
  };
  if (starts({"tex1D", "tex2D", "tex3D", "surf1D", "surf2D", "surf3D", "cudaArray",
              "cudaResourceDesc", "cudaCreateTextureObject", "cudaTexture", "cudaSurfaceObject"})) {
    return "textures and surfaces";
  }
  if (starts({"cudaLaunchCooperativeKernel"})) return "a barrier of the grid";
  if (starts({"cudnn"})) return "cuDNN";
  if (starts({"cublas", "getCurrentCUDABlas"})) return "cuBLAS";
  if (starts({"curand"})) return "cuRAND";
  if (starts({"cufft", "cusparse", "cusolver", "nccl", "nvrtc", "nvtx"})) return "that library";
  if (starts({"nvcuda", "wmma"})) return "tensor cores";
  if (starts({"__nv_fp8", "__nv_fp6", "__nv_fp4"})) return "floats of 8 bits or fewer";
  if (starts({"__pipeline_"})) return "asynchronous copies";
  if (starts({"cudaGraph", "cudaStreamBeginCapture"})) return "CUDA graphs";
  if (starts({"cudaLaunchKernelEx", "cudaLaunchConfig_t", "__cluster_dims__"}))
    return "clusters and launch attributes";
  if (starts({"CUresult", "cuLaunchKernel", "cuInit"})) return "the driver API";
  if (scope == "cub" && !starts({"BlockReduce", "BlockScan", "WarpReduce", "WarpScan", "BLOCK_RED",
                                 "BLOCK_SCAN", "Sum", "Max", "Min", "Arg", "KeyValuePair"})) {
    return "that part of CUB";
  }
  if (scope == "thrust" && !starts({"complex", "pair", "tuple", "make_pair", "make_tuple", "get"}))
    return "that part of Thrust";
  return {};
}

}  // namespace

std::string_view stand_in_for(std::string_view name) {
  if (name.starts_with("cub/")) return "stand_in_cub.h";
  if (name.starts_with("thrust/")) return "stand_in_thrust.h";
  if (name.starts_with("cooperative_groups/")) return "cooperative_groups.h";
  // A project may have a folder of this name too, and its headers have extensions.
  if (name.starts_with("cuda/") && name.find('.') == std::string_view::npos)
    return "stand_in_std.h";
  const bool is_toolkits = starts_with_any(name, {"channel_descriptor.",
                                                  "common_functions.",
                                                  "crt/",
                                                  "cuComplex.",
                                                  "cublas",
                                                  "cudaProfiler.",
                                                  "cudaTypedefs.",
                                                  "cuda_awbarrier",
                                                  "cuda_bf16.hpp",
                                                  "cuda_fp16.hpp",
                                                  "cuda_fp4.",
                                                  "cuda_fp6.",
                                                  "cuda_fp8.",
                                                  "cuda_occupancy.",
                                                  "cuda_pipeline",
                                                  "cuda_profiler_api.",
                                                  "cuda_surface_types.",
                                                  "cuda_texture_types.",
                                                  "cudnn",
                                                  "cufft",
                                                  "curand",
                                                  "cusolver",
                                                  "cusparse",
                                                  "device_types.",
                                                  "driver_functions.",
                                                  "host_config.",
                                                  "host_defines.",
                                                  "library_types.",
                                                  "mma.h",
                                                  "nccl.h",
                                                  "nvToolsExt",
                                                  "nvfunctional",
                                                  "nvrtc.",
                                                  "nvtx3/",
                                                  "sm_20_",
                                                  "sm_30_",
                                                  "sm_32_",
                                                  "sm_35_",
                                                  "sm_60_",
                                                  "sm_61_",
                                                  "surface_indirect_functions.",
                                                  "surface_types.",
                                                  "texture_fetch_functions.",
                                                  "texture_indirect_functions.",
                                                  "texture_types."});
  return is_toolkits ? "stand_in.h" : "";
}

void refuse_uncovered_names(std::string_view preprocessed) {
  const std::vector<Token> tokens = tokens_of(preprocessed);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.in_system_header || !token.is_identifier()) continue;
    const bool is_scoped = i >= 2 && tokens[i - 1] == "::";
    const std::string_view feature =
        uncovered_feature(is_scoped ? tokens[i - 2].text : "", token.text);
    if (feature.empty()) continue;
    refuse_uncovered(fmt::format("{}:{}: the CUDA emulation does not cover {} (`{}`)", token.file,
                                 token.line, feature, token.text));
  }
}

void refuse_uncovered(const std::string& message) {
  throw SetupError(
      message,
      "the macro TENSORVET_EMULATION is defined, so #ifdef can give the host another form");
}

}  // namespace tensorvet::emulation
