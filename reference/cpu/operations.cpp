// The typed entry points on the CPU: validate, then pick a path.
#include <tensorvet/reference/grid_sample.hpp>
#include <tensorvet/reference/tensor.hpp>

#include <algorithm>
#include <cstring>

#include "common/checks.hpp"
#include "common/copy_plan.hpp"
#include "common/problem.hpp"
#include "cpu/general.hpp"
#include "cpu/parallel.hpp"
#include "cpu/tuned.hpp"

namespace tensorvet::reference {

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
  const std::span<const SimdKernels> targets = simd_kernels();
  const auto target = options.simd.empty()
                          ? targets.begin()
                          : std::ranges::find(targets, options.simd, &SimdKernels::name);
  if (target == targets.end() && !options.simd.empty() && options.simd != "none") {
    return unsupported("grid_sample: this machine has no SIMD target \"", options.simd, "\"");
  }
  if (problem.empty()) return {};

  const int threads = thread_count(problem, options);
  if (target != targets.end() && sample_tuned(problem, *target, threads)) return {};
  sample_general(problem, threads);
  return {};
}

std::vector<std::string_view> simd_targets() {
  std::vector<std::string_view> names;
  for (const SimdKernels& kernels : simd_kernels()) names.push_back(kernels.name);
  return names;
}

}  // namespace tensorvet::reference
