// The typed entry points on CUDA: validate, pick a kernel, launch it. emulation.cpp compiles this
// same file for the host.
#include <tensorvet/reference/cuda.hpp>

#include <algorithm>

#include "common/checks.hpp"
#include "common/copy_plan.hpp"
#include "cuda/backward_kernels.hpp"
#include "cuda/sample_kernels.hpp"
#include "cuda/work.hpp"

namespace tensorvet::reference::cuda {
namespace {

// Travels in the kernel's parameters, so nothing is allocated or copied on the stream.
struct ContiguityQuery {
  int rank;
  bool has_strides;
  int64_t shape[kMaxContiguousRank];
  int64_t strides[kMaxContiguousRank];
  std::byte* answer;
};

__global__ void is_contiguous_kernel(const __grid_constant__ ContiguityQuery query) {
  *query.answer = static_cast<std::byte>(
      is_row_major(query.rank, query.shape, query.has_strides ? query.strides : nullptr));
}

template <typename Word>
__global__ void copy_kernel(const __grid_constant__ CopyPlan plan) {
  const int64_t run_words = plan.run_bytes / static_cast<int64_t>(sizeof(Word));
  for_each_item<int64_t>(plan.runs * run_words, [&](int64_t word) {
    const std::byte* run = plan.source + plan.walk.offset(word / run_words);
    reinterpret_cast<Word*>(plan.output)[word] =
        reinterpret_cast<const Word*>(run)[word % run_words];
  });
}

template <typename Word>
Status launch_copy(const CopyPlan& plan, void* stream, const LaunchOptions& options) {
  const int64_t words = plan.runs * plan.run_bytes / static_cast<int64_t>(sizeof(Word));
  return launch(copy_kernel<Word>, block_count(words, options), kBlockThreads, stream, plan);
}

using SampleKernel = void (*)(Work);

template <typename T, typename Index, int kRank>
SampleKernel tuned_kernel(Mode mode) {
  if (mode == Mode::kLinear) return sample_tuned_kernel<T, Index, kRank, 2>;
  if (mode == Mode::kCubic) return sample_tuned_kernel<T, Index, kRank, 4>;
  // Nearest only moves bits, so the two 16-bit types share it.
  return sample_tuned_kernel<std::conditional_t<sizeof(T) == 2, Float16, T>, Index, kRank, 1>;
}

template <typename T, typename Index>
SampleKernel tuned_kernel(const Problem& problem) {
  return problem.rank == 2 ? tuned_kernel<T, Index, 2>(problem.attributes.mode)
                           : tuned_kernel<T, Index, 3>(problem.attributes.mode);
}

SampleKernel choose_kernel(const Problem& problem, const LaunchOptions& options) {
  if (options.force_general_kernel || !suits_float_kernel(problem)) return sample_general_kernel;
  const bool narrow_index = !options.force_64_bit_index && fits_32_bits(problem);
  if (problem.scalar == Scalar::kFloat32) {
    return narrow_index ? tuned_kernel<float, int32_t>(problem)
                        : tuned_kernel<float, int64_t>(problem);
  }
  if (!narrow_index) return sample_general_kernel;
  if (problem.scalar == Scalar::kFloat16) return tuned_kernel<Float16, int32_t>(problem);
  if (problem.scalar == Scalar::kBfloat16) return tuned_kernel<Bfloat16, int32_t>(problem);
  return sample_general_kernel;
}

using BackwardKernel = void (*)(Gradients);

BackwardKernel choose_backward_kernel(const Problem& problem, const LaunchOptions& options) {
  if (problem.scalar == Scalar::kFloat64) return backward_kernel<double, double>;
  const Mode mode = problem.attributes.mode;
  if (options.force_general_kernel || !suits_float_kernel(problem) ||
      (problem.rank == 3 && mode == Mode::kCubic)) {
    return backward_kernel<double, float>;
  }
  if (mode == Mode::kCubic) return backward_kernel<float, float, 2, 4>;
  if (problem.rank == 2) {
    return mode == Mode::kLinear ? backward_kernel<float, float, 2, 2>
                                 : backward_kernel<float, float, 2, 1>;
  }
  return mode == Mode::kLinear ? backward_kernel<float, float, 3, 2>
                               : backward_kernel<float, float, 3, 1>;
}

Status enqueue_backward(const Gradients& gradients, void* stream, const LaunchOptions& options) {
  const Problem& problem = gradients.forward;
  const int64_t sum_bytes = gradients.grad_x_bytes * (gradients.needs_own_sums() ? 2 : 1);
  TENSORVET_RETURN_IF_FAILED(zero_on_stream(gradients.sums, sum_bytes, stream));
  TENSORVET_RETURN_IF_FAILED(launch(choose_backward_kernel(problem, options),
                                    block_count(problem.batch * problem.points, options),
                                    kBlockThreads, stream, gradients));
  if (!gradients.needs_own_sums()) return {};
  return launch(round_sums_kernel, block_count(gradients.grad_x_count(), options), kBlockThreads,
                stream, gradients);
}

}  // namespace

Status check_device() { return find_device(); }

Status synchronize(void* stream) { return wait_for(stream); }

Status allocate(int64_t bytes, void*& memory) { return device_allocate(bytes, memory); }

void deallocate(void* memory) { device_free(memory); }

Status is_contiguous(const DLTensor& tensor, const DLTensor& output, void* stream) {
  constexpr std::string_view kSubject = "is_contiguous: the tensor";
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(count_elements(kSubject, tensor, count));
  TENSORVET_RETURN_IF_FAILED(
      check_output("is_contiguous: the output", output, {}, {kDLBool, 8, 1}, kDevice));
  if (tensor.ndim > kMaxContiguousRank) {
    return unsupported(kSubject, " has rank ", tensor.ndim, "; the limit is ", kMaxContiguousRank);
  }
  ContiguityQuery query{.rank = tensor.ndim,
                        .has_strides = tensor.strides != nullptr,
                        .answer = first_element(output)};
  std::copy_n(tensor.shape, tensor.ndim, query.shape);
  if (query.has_strides) std::copy_n(tensor.strides, tensor.ndim, query.strides);
  return launch(is_contiguous_kernel, 1, 1, stream, query);
}

Status copy_to_dense(const DLTensor& tensor, const DLTensor& output, void* stream,
                     const LaunchOptions& options) {
  CopyPlan plan;
  TENSORVET_RETURN_IF_FAILED(plan_copy(tensor, output, kDevice, plan));
  if (plan.runs == 0) return {};
  // The widest word that every address is aligned to.
  uint64_t bits = reinterpret_cast<uintptr_t>(plan.source) |
                  reinterpret_cast<uintptr_t>(plan.output) | plan.run_bytes;
  for (int axis = 0; axis < plan.walk.rank; ++axis) bits |= plan.walk.stride[axis];
  if (bits % 8 == 0) return launch_copy<uint64_t>(plan, stream, options);
  if (bits % 4 == 0) return launch_copy<uint32_t>(plan, stream, options);
  return launch_copy<uint8_t>(plan, stream, options);
}

Status grid_sample(const DLTensor& x, const DLTensor& grid, const GridSampleAttributes& attributes,
                   const DLTensor& output, void* stream, const LaunchOptions& options) {
  Problem problem;
  TENSORVET_RETURN_IF_FAILED(make_problem(x, grid, attributes, output, kDevice, problem));
  if (problem.empty()) return {};
  const Work work = plan_work(problem, options);
  return launch(choose_kernel(problem, options), block_count(work.items, options), kBlockThreads,
                stream, work);
}

Status grid_sample_backward(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                            const GridSampleAttributes& attributes, const DLTensor& grad_x,
                            const DLTensor& grad_grid, void* stream, const LaunchOptions& options) {
  Gradients gradients;
  TENSORVET_RETURN_IF_FAILED(
      make_gradients(x, grid, grad_output, attributes, grad_x, grad_grid, kDevice, gradients));
  if (gradients.forward.empty()) {
    TENSORVET_RETURN_IF_FAILED(zero_on_stream(gradients.grad_x, gradients.grad_x_bytes, stream));
    return zero_on_stream(gradients.grad_grid, gradients.grad_grid_bytes, stream);
  }
  if (!gradients.needs_own_sums()) return enqueue_backward(gradients, stream, options);
  TENSORVET_RETURN_IF_FAILED(
      allocate_on_stream(2 * gradients.grad_x_bytes, gradients.sums, stream));
  Status status = enqueue_backward(gradients, stream, options);
  free_on_stream(gradients.sums, stream);
  return status;
}

}  // namespace tensorvet::reference::cuda
