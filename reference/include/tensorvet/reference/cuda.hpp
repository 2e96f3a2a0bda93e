// The operations on CUDA, in the library tensorvet::reference_cuda.
//
// Data lies on the current device; shapes and strides lie on the host. `stream` is a cudaStream_t.
// Each function validates as its CPU twin does, enqueues its work and returns without waiting.
#pragma once

#include <tensorvet/reference/grid_sample.hpp>

#include <cstdint>

namespace tensorvet::reference::cuda {

inline constexpr int kMaxContiguousRank = 128;
inline constexpr int64_t kMaxBlocks = int64_t{1} << 22;

// These let a small test reach the code that only large tensors would.
struct LaunchOptions {
  // With fewer blocks than there is work, each thread loops.
  int64_t max_blocks = kMaxBlocks;
  bool force_64_bit_index = false;
  bool force_general_kernel = false;
};

// TENSORVET_NO_DEVICE without a driver or a GPU.
Status check_device();

Status synchronize(void* stream);

// Memory on the current device.
Status allocate(int64_t bytes, void*& memory);
void deallocate(void* memory);

// Writes the answer to `output`, a bool of rank 0 on the device.
Status is_contiguous(const DLTensor& tensor, const DLTensor& output, void* stream);

Status copy_to_dense(const DLTensor& tensor, const DLTensor& output, void* stream,
                     const LaunchOptions& options = {});

Status grid_sample(const DLTensor& x, const DLTensor& grid, const GridSampleAttributes& attributes,
                   const DLTensor& output, void* stream, const LaunchOptions& options = {});

// It adds to `grad_x` atomically, so the last bits may differ from run to run. For a 16-bit x it
// takes float32 sums of that size from the stream's memory pool.
Status grid_sample_backward(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                            const GridSampleAttributes& attributes, const DLTensor& grad_x,
                            const DLTensor& grad_grid, void* stream,
                            const LaunchOptions& options = {});

}  // namespace tensorvet::reference::cuda
