// Correct CUDA kernels in several styles, which the option `style` picks, and the faults that the
// option `fault` plants in them. It builds with nvcc, and for the emulation.
#include <algorithm>

#include "backward.cuh"
#include "buffered.cuh"
#include "cooperating.cuh"
#include "plain.cuh"

using namespace tensorvet::plugin;

namespace {

std::string style = "flat";

Problem problem_of(const Call& call) {
  const DLTensor &x = call.input(0), &grid = call.input(1);
  if (x.shape[2] == 0 || x.shape[3] == 0) throw Rejected("there is nothing to sample");
  const auto steps = strides(x);
  for (size_t i = 1; i < call.raw().num_inputs; ++i) {
    DLTensor dense = call.input(i);
    dense.strides = nullptr;
    if (!dense.shape[0] || !dense.shape[1] || !dense.shape[2] || !dense.shape[3]) continue;
    for (int axis = 0; axis < 4; ++axis) {
      if (dense.shape[axis] > 1 && strides(dense)[axis] != strides(call.input(i))[axis])
        throw Unsupported("only x may be strided");
    }
  }
  return {int(x.shape[0]),
          int(x.shape[1]),
          int(x.shape[2]),
          int(x.shape[3]),
          int(grid.shape[1]),
          int(grid.shape[2]),
          steps[0],
          steps[1],
          steps[2],
          steps[3],
          call.integer("align_corners") != 0,
          call.text("padding_mode") == "border"};
}

template <class T>
Forward<T> forward_of(const Call& call) {
  const Problem p = problem_of(call);
  const DLTensor& y = call.output(call.input(0).dtype, {p.batch, p.channels, p.rows, p.columns});
  return {p, data<T>(call.input(0)), data<T>(call.input(1)), data<T>(y),
          cudaStream_t(call.raw().stream)};
}

void forward(const Call& call) {
  const DLTensor& x = call.input(0);
  if (x.dtype.code == kDLBfloat) return flat(forward_of<nv_bfloat16>(call), x.shape);
  if (x.dtype.bits == 16) return flat(forward_of<half>(call), x.shape);
  const Forward<> f = forward_of<float>(call);
  if (style == "flat") return flat(f, x.shape);
  if (f.p.outputs() == 0) return;
  if (style == "tiles") tiles(f);
  if (style == "passes") passes(f);
  if (style == "staged") staged(f);
  if (style == "cached" && !cached(f)) tiles(f);
  if (style == "quads") quads(f);
  if (style == "groups") groups(f);
  if (style == "buffered") buffered(f);
}

void gradients(const Call& call) {
  const Problem p = problem_of(call);
  const DLTensor &x = call.input(0), &grid = call.input(1);
  const DLTensor& grad_x = call.output(x.dtype, shape(x));
  const DLTensor& grad_grid = call.output(grid.dtype, shape(grid));
  backward({p, data<float>(x), data<float>(grid), data<float>(call.input(2)), data<float>(grad_x),
            data<float>(grad_grid)},
           style == "tree", cudaStream_t(call.raw().stream));
}

void set_option(const std::string& key, const std::string& value) {
#define BY_NAME(name) {#name, name},
  static const std::map<std::string, Fault> faults{FAULTS(BY_NAME)};
  const auto styles = {"flat",  "tiles",  "passes",   "staged",  "cached",
                       "quads", "groups", "buffered", "scatter", "tree"};
  if (key == "fault" && faults.count(value) != 0) {
    host_fault = faults.at(value);
  } else if (key == "style" && std::count(styles.begin(), styles.end(), value) != 0) {
    style = value;
  } else {
    throw Rejected("there is no " + key + " " + value);
  }
}

}  // namespace

TENSORVET_PLUGIN("cuda-mutants", plugin) {
  plugin.device(kDLCUDA);
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) throw Unsupported("no GPU");
  plugin.configure([&plugin](const Definition::Options& options) {
    for (const auto& [key, value] : options) set_option(key, value);
    require(cudaMemcpyToSymbol(device_fault, &host_fault, sizeof host_fault));
    const bool is_backward = style == "scatter" || style == "tree";
    const char* const op = is_backward ? "grid_sample_backward" : "grid_sample";
    plugin.supports(op, {{"dtype", style == "flat" ? "float32,float16,bfloat16" : "float32"},
                         {"dtypes", "same"}});
    plugin.supports(op, {{"rank", "4"}, {"layout", "nchw"}, {"valid", "yes"}});
    plugin.supports(op, {{"mode", "linear"}, {"padding_mode", "zeros,border"}});
    plugin.supports(op, {{"soft grid.strides", "not custom"}});
    if (is_backward) plugin.supports(op, {{"soft grad_output.strides", "not custom"}});
    plugin.operation(op, [is_backward](const Call& call) {
      // As other code in the process would, it fails on an error that an earlier call has left.
      require(cudaGetLastError());
      is_backward ? gradients(call) : forward(call);
      if (host_fault != launch_error_unread) require(cudaGetLastError());
    });
  });
}
