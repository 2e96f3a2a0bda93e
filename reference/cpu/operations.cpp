// The typed entry points on the CPU: validate, then pick a path.
#include <tensorvet/reference/grid_sample.hpp>
#include <tensorvet/reference/tensor.hpp>

#include <algorithm>
#include <cstring>

#include "common/checks.hpp"
#include "common/copy_plan.hpp"
#include "common/problem.hpp"
#include "cpu/backward.hpp"
#include "cpu/general.hpp"
#include "cpu/parallel.hpp"
#include "cpu/paths.hpp"
#include "cpu/tuned.hpp"

namespace tensorvet::reference {
namespace {

// Null for the general path alone.
Status choose_target(const CpuOptions& options, const SimdKernels*& target) {
  for (const SimdKernels& kernels : simd_kernels()) {
    if (target == nullptr && (options.simd.empty() || options.simd == kernels.name))
      target = &kernels;
  }
  if (target != nullptr || options.simd.empty() || options.simd == "none") return {};
  return unsupported("grid_sample: this machine has no SIMD target \"", options.simd, "\"");
}

}  // namespace

Status copy_to_dense(const DLTensor& tensor, const DLTensor& output) {
  CopyPlan plan;
  TENSORVET_RETURN_IF_FAILED(plan_copy(tensor, output, kDLCPU, plan));
  for (int64_t run = 0; run < plan.runs; ++run) {
    std::memcpy(plan.output + run * plan.run_bytes, plan.source + plan.walk.offset(run),
                plan.run_bytes);
  }
  return {};
}

Status grid_sample(const DLTensor& x, const DLTensor& grid, const GridSampleAttributes& attributes,
                   const DLTensor& output, const CpuOptions& options) {
  Problem problem;
  TENSORVET_RETURN_IF_FAILED(make_problem(x, grid, attributes, output, kDLCPU, problem));
  const SimdKernels* target = nullptr;
  TENSORVET_RETURN_IF_FAILED(choose_target(options, target));
  if (problem.empty()) return {};

  const int threads = thread_count(problem, options);
  if (target != nullptr) {
    const bool forced = options.path && can_take(*options.path, problem, *target);
    const std::optional<CpuPath> path = forced ? options.path : cheapest_path(problem, *target);
    if (path && sample_tuned(problem, *target, *path, threads)) return {};
  }
  sample_general(problem, threads);
  return {};
}

Status grid_sample_backward(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                            const GridSampleAttributes& attributes, const DLTensor& grad_x,
                            const DLTensor& grad_grid, const CpuOptions& options) {
  Gradients gradients;
  TENSORVET_RETURN_IF_FAILED(
      make_gradients(x, grid, grad_output, attributes, grad_x, grad_grid, kDLCPU, gradients));
  const SimdKernels* target = nullptr;
  TENSORVET_RETURN_IF_FAILED(choose_target(options, target));
  if (gradients.forward.empty()) {
    std::fill_n(static_cast<char*>(gradients.grad_x), gradients.grad_x_bytes, 0);
    std::fill_n(static_cast<char*>(gradients.grad_grid), gradients.grad_grid_bytes, 0);
    return {};
  }
  const int threads = thread_count(gradients.forward, options);
  if (target != nullptr && backward_tuned(gradients, *target, threads)) return {};
  return backward_general(gradients, threads);
}

std::vector<std::string_view> simd_targets() {
  std::vector<std::string_view> names;
  for (const SimdKernels& kernels : simd_kernels()) names.push_back(kernels.name);
  return names;
}

}  // namespace tensorvet::reference
