// ONNX GridSample, opsets 16 to 22, and its gradients, on the CPU.
#pragma once

#include <tensorvet/reference/status.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tensorvet::reference {

inline constexpr int kMaxSpatialRank = 6;

enum class Mode { kLinear, kNearest, kCubic };
enum class Padding { kZeros, kBorder, kReflection };
enum class Layout { kNchw, kNhwc };

struct GridSampleAttributes {
  Mode mode = Mode::kLinear;
  Padding padding = Padding::kZeros;
  bool align_corners = false;
  Layout layout = Layout::kNchw;
};

// The tuned paths of the forward pass, which docs/references.md describes.
enum class CpuPath { kDirect, kPacked, kChannels };

struct CpuOptions {
  // 0 takes OpenMP's default.
  int threads = 0;
  // A call with less work, in output elements times taps, stays on the calling thread.
  int64_t parallel_threshold = int64_t{1} << 17;
  // One of simd_targets(), "none" for the general path alone, or empty for the best.
  std::string_view simd;
  // Taken whenever it can take the call. Otherwise a cost model chooses.
  std::optional<CpuPath> path;
};

// Reads opset, layout, mode, padding_mode and align_corners as ONNX spells them in that opset.
Status parse_attributes(std::span<const TensorvetAttribute> raw, GridSampleAttributes& result);

// Validates the inputs and gives the shape of the output, whose dtype is that of x.
Status grid_sample_shape(const DLTensor& x, const DLTensor& grid,
                         const GridSampleAttributes& attributes, std::vector<int64_t>& shape);

// x and grid may have any strides. `output` is dense, and overlaps neither.
Status grid_sample(const DLTensor& x, const DLTensor& grid, const GridSampleAttributes& attributes,
                   const DLTensor& output, const CpuOptions& options = {});

// Validates the inputs of the backward pass. x has a float type, and `grad_output` has the shape
// and dtype of the forward output.
Status check_backward(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                      const GridSampleAttributes& attributes);

// The three inputs may have any strides. `grad_x` and `grad_grid` are dense, with the shapes and
// dtypes of x and the grid, and need not be zeroed. The result does not depend on the threads.
Status grid_sample_backward(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                            const GridSampleAttributes& attributes, const DLTensor& grad_x,
                            const DLTensor& grad_grid, const CpuOptions& options = {});

// The instruction sets of the tuned paths that this machine can run, best first.
std::vector<std::string_view> simd_targets();

}  // namespace tensorvet::reference
