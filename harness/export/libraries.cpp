#include "export/libraries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "export/python_arrays.hpp"
#include "ops/onnx/node.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

using Options = const LibraryOptions&;

std::string python_value(const Attribute& attribute) {
  return attribute.text ? python_text(*attribute.text) : std::to_string(attribute.integer);
}

std::string option(Options options, const std::string& key) {
  return options.contains(key) ? options.at(key) : "";
}

/// A sampler's attributes under the names of opset 16, which these libraries use.
struct Sampling {
  explicit Sampling(const Case& c)
      : mode(c.attributes.text("mode", "bilinear")),
        padding(c.attributes.text("padding_mode", "zeros")),
        align(c.attributes.integer("align_corners", 0)),
        rank(c.inputs[0].rank()),
        backward(c.inputs.size() == 3) {
    const bool renames = c.attributes.integer("opset", 22) >= 20;
    if (renames && (mode == "linear" || mode == "cubic")) mode.insert(0, "bi");
  }

  /// These give -1 for an unknown name.
  int mode_number() const { return place(mode, {"bilinear", "nearest", "bicubic"}); }
  int padding_number() const { return place(padding, {"zeros", "border", "reflection"}); }
  std::string flag() const {
    return align == 0 ? "False" : align == 1 ? "True" : std::to_string(align);
  }
  std::string keywords() const {
    return fmt::format("mode={}, padding_mode={}, align_corners={}", python_text(mode),
                       python_text(padding), flag());
  }

  std::string mode;
  std::string padding;
  int64_t align;
  size_t rank;
  bool backward;

 private:
  static int place(std::string_view name, std::initializer_list<std::string_view> names) {
    const auto* const found = std::ranges::find(names, name);
    return found == names.end() ? -1 : static_cast<int>(found - names.begin());
  }
};

std::string torch_sample(const Case& c, Options options) {
  const Sampling s(c);
  const bool moves = c.attributes.text("layout", "nchw") == "nhwc" && s.rank > 2;
  const char* const first = moves ? ".movedim(-1, 1)" : "";
  const char* const last = moves ? ".movedim(1, -1)" : "";
  const std::string kernel = option(options, "kernel");
  const std::string numbers =
      fmt::format("{}, {}, {}", s.mode_number(), s.padding_number(), s.flag());
  std::string function = "torch.nn.functional.grid_sample";
  if (kernel == "compile") function = "torch.compile(" + function + ", fullgraph=True)";
  if (kernel == "decomposition") {
    function = "torch._decomp.decomposition_table[torch.ops.aten.grid_sampler_2d.default]";
  }
  std::string forward = fmt::format("y = {}(x{}, grid, {}){}\n", function, first,
                                    kernel == "decomposition" ? numbers : s.keywords(), last);
  if (!s.backward) return forward;
  if (option(options, "backward") == "autograd" || !(kernel.empty() || kernel == "native") ||
      s.mode_number() < 0 || s.padding_number() < 0) {
    return "inputs = x.requires_grad_(), grid.requires_grad_()\n" + forward +
           "grad_x, grad_grid = torch.autograd.grad(y, inputs, grad_output, "
           "materialize_grads=True)\n";
  }
  return fmt::format(
      "grad_x, grad_grid = torch.ops.aten.grid_sampler_{0}d_backward(grad_output{1}, x{1}, grid, "
      "{2}, [True, True])\n{3}",
      s.rank == 5 ? 3 : 2, first, numbers, moves ? "grad_x = grad_x.movedim(1, -1)\n" : "");
}

std::string paddle_sample(const Case& c, Options) {
  const Sampling s(c);
  const std::string call =
      fmt::format("paddle.nn.functional.grid_sample(x, grid, {})", s.keywords());
  const std::string inputs = "x, grid = paddle.from_dlpack(x), paddle.from_dlpack(grid)\n";
  if (!s.backward) return inputs + "y = " + call + ".numpy()\n";
  return inputs + "x.stop_gradient = grid.stop_gradient = False\ny = " + call +
         "\ngrad_x, grad_grid = (g.numpy() for g in paddle.grad(y, [x, grid], "
         "paddle.from_dlpack(grad_output)))\n";
}

/// `settings` are further arguments of the session, each with a comma after it.
std::string onnxruntime_session(Options options, std::string_view settings) {
  std::string text = fmt::format(
      "session = ort.InferenceSession(model.SerializeToString(), {}providers=", settings);
  if (options.contains("provider")) {
    std::string own;
    for (const auto& [key, value] : options) {
      if (key != "provider") own += python_text(key) + ": " + python_text(value) + ", ";
    }
    text = fmt::format(
        R"(name = {}.lower().removesuffix("executionprovider")
if importlib.util.find_spec("onnxruntime_ep_" + name):  # The provider is not built in.
    ort.register_execution_provider_library(name, importlib.import_module("onnxruntime_ep_" + name).get_library_path())
provider = next(p for p in ort.get_available_providers() if p.lower() == name + "executionprovider")
{}[(provider, {{{}}})], enable_fallback=False)
if provider not in session.get_providers():
    sys.exit("the session does not use " + provider)
)",
        python_text(options.at("provider")), text, own);
  } else {
    text += "[\"CPUExecutionProvider\"])\n";
  }
  return text;
}

std::string onnxruntime_sample(const Case&, Options options) {
  return onnxruntime_session(options, "") +
         "y = session.run(None, {\"x\": x, \"grid\": grid})[0]\n";
}

std::string onnxruntime_model(const Case& c, Options options) {
  const std::string_view level =
      c.attributes.find(onnx::kConstants)
          ? ""
          : "options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL\n";
  return "options = ort.SessionOptions()\n" + std::string(level) +
         "options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False\n" +
         onnxruntime_session(options, "options, ") + "return session.run(None, inputs)\n";
}

std::string ncnn_sample(const Case& c, Options) {
  const Sampling s(c);
  return fmt::format(R"(net = ncnn.Net()
net.opt.num_threads = 1
net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = net.opt.use_bf16_storage = False
graph = "7767517\n3 3\nInput x 0 1 x\nInput grid 0 1 grid\nGridSample y 2 1 x grid y 0={} 1={} 2={}\n"
if net.load_param_mem(graph) or net.load_model(ncnn.DataReaderFromEmpty()):
    raise RuntimeError("the net does not load")
extractor = net.create_extractor()
extractor.input("x", ncnn.Mat(x, batch_index=0).clone())
extractor.input("grid", ncnn.Mat(grid, batch_index=0).clone())
status, output = extractor.extract("y")
if status:
    raise RuntimeError(f"ncnn gives the status {{status}}")
y = output.numpy(batch_index=0).copy()
)",
                     s.mode_number() + 1, s.padding_number() + 1, s.align);
}

std::string tvm_sample(const Case& c, Options) {
  const Sampling s(c);
  return fmt::format(R"(n, *extents = (te.var(f"n{{i}}", "int64") for i in range({0}))
X = te.placeholder((n, *extents[:{1}]), x.dtype.name, "x")
G = te.placeholder((n, {2}, *extents[{1}:]), x.dtype.name, "grid")
Y = topi.image.grid_sample(X, G, {3}, "{4}", {5}, {6})
kernel = tvm.compile(te.create_prim_func([X, G, Y]), "llvm")
output = tvm.runtime.empty((*x.shape[:2], *grid.shape[1:-1]), Y.dtype)
kernel(tvm.runtime.tensor(x), tvm.runtime.tensor(np.moveaxis(grid, -1, 1)), output)
y = output.numpy()
)",
                     s.rank == 4 ? 6 : 8, s.rank == 4 ? 3 : 4, s.rank == 4 ? 2 : 3,
                     python_text(s.mode), s.rank == 4 ? "NCHW" : "NCDHW", python_text(s.padding),
                     s.align ? "True" : "False");
}

std::string mnn_sample(const Case&, Options) {
  return R"(folder = tempfile.TemporaryDirectory()
source, converted = pathlib.Path(folder.name, "case.onnx"), pathlib.Path(folder.name, "case.mnn")
source.write_bytes(model.SerializeToString())
_tools.mnnconvert(["", "-f", "ONNX", f"--modelFile={source}", f"--MNNModel={converted}"])
if not converted.exists():
    raise RuntimeError("the converter writes no model")
runtime = MNN.nn.create_runtime_manager(({"backend": 0, "numThread": 1},))
module = MNN.nn.load_module_from_file(str(converted), ["x", "grid"], ["y"], runtime_manager=runtime)
outputs = module.forward([MNN.expr.const(a, list(a.shape), MNN.expr.NCHW) for a in (x, grid)])
if not outputs:
    raise RuntimeError("forward gives no output")
output = MNN.expr.convert(outputs[0], MNN.expr.NCHW)
y = output.read().copy()
)";
}

std::string opencv_sample(const Case&, Options) {
  return R"(net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))
net.setInput(cv2.Mat(x, wrap_channels=False), "x")
net.setInput(cv2.Mat(grid, wrap_channels=False), "grid")
y = net.forward()
)";
}

/// Sets `core` and `config`.
std::string openvino_core(Options options) {
  LibraryOptions properties = options;
  properties.insert({{"INFERENCE_PRECISION_HINT", "f32"}, {"INFERENCE_NUM_THREADS", "1"}});
  std::vector<std::string> items;
  for (const auto& [key, value] : properties) {
    items.push_back(python_text(key) + ": " + python_text(value));
  }
  return fmt::format("core = ov.Core()\nconfig = {{{}}}\n", fmt::join(items, ", "));
}

std::string openvino_sample(const Case&, Options options) {
  return openvino_core(options) +
         R"(y = core.compile_model(core.read_model(model.SerializeToString()), "CPU", config)([x, grid], share_inputs=True)[0]
)";
}

std::string opencv_model(const Case&, Options) {
  return R"(net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))
for name, x in inputs.items():
    net.setInput(cv2.Mat(x, wrap_channels=False), name)
return net.forward([output.name for output in graph.output])
)";
}

std::string openvino_model(const Case&, Options options) {
  return openvino_core(options) +
         R"(compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", config)
return compiled(list(inputs.values()), share_inputs=True).to_tuple()
)";
}

std::string evaluator_model(const Case&, Options) {
  return "return onnx.reference.ReferenceEvaluator(model).run(None, inputs)\n";
}

std::string evaluator_sample(const Case&, Options) {
  return "y = onnx.reference.ReferenceEvaluator(model).run(None, {\"x\": x, \"grid\": grid})[0]\n";
}

/// Picks an expression by the case's `source`. A library without lazy views makes a wrapped one.
std::string array_by_source(const Case& c, std::string_view own, std::string_view wrapped,
                            std::string_view lazy = {}) {
  const std::string_view source = c.attributes.text("source", "own");
  if (source == "lazy" && !lazy.empty()) wrapped = lazy;
  return fmt::format("array = {}\n", source == "own" ? own : wrapped);
}

std::string torch_array(const Case& c, Options) {
  const Tensor& tensor = c.inputs[0];
  const bool reversed = std::ranges::any_of(tensor.strides, [](int64_t step) { return step < 0; });
  const std::string held =
      reversed ? "torch.from_numpy(source.copy())" : "torch.from_numpy(source)";
  std::string lazy = held + ".clone()";
  if (is_complex(tensor.dtype)) lazy = held + ".conj_physical().conj()";
  if (is_float(tensor.dtype) && !is_half(tensor.dtype)) {
    lazy = fmt::format("torch.complex({0}, -{0}).conj().imag", held);
  }
  return array_by_source(c, held + ".clone()", held, lazy);
}

std::string torch_order(const Case& c, Options) {
  if (c.attributes.text("order", "") == "any") {
    return "y = torch.ops.aten.is_non_overlapping_and_dense(torch.from_dlpack(tensor))\n";
  }
  return fmt::format("y = torch.from_dlpack(tensor).is_contiguous(memory_format=torch.{})\n",
                     c.inputs[0].rank() == 5 ? "channels_last_3d" : "channels_last");
}

std::string mlx_array(const Case& c, Options) {
  const DType type = c.inputs[0].dtype;
  const std::string dtype = type == DType::kBool ? "mx.bool_" : python_dtype(type, "mx");
  return array_by_source(c, "mx.asarray(source, " + dtype + ", copy=True)",
                         "mx.asarray(source, " + dtype + ")",
                         "mx.array(source.T, " + dtype + ").T");
}

std::string warp_array(const Case& c, Options) {
  const std::string call = fmt::format("wp.array(source, {}, device=\"cpu\", copy=",
                                       python_dtype(c.inputs[0].dtype, "wp"));
  return array_by_source(c, call + "True)", call + "False)");
}

std::string onnxruntime_array(const Case& c, Options) {
  const bool fills = c.attributes.text("source", "own") == "own" && !c.inputs[0].empty();
  return array_by_source(c, "ort.OrtValue.ortvalue_from_shape_and_type(source.shape, source.dtype)",
                         "ort.OrtValue.ortvalue_from_numpy(source)") +
         (fills ? "array.update_inplace(source.copy())\n" : "");
}

const std::vector<Library>& libraries() {
  static const std::vector<Library> all{
      {.name = "jax",
       .imports = {"import jax"},
       .setup = "jax.config.update(\"jax_platforms\", \"cpu\")\n"
                "jax.config.update(\"jax_enable_x64\", True)\n",
       .from_dlpack = "np.array(jax.dlpack.from_dlpack(tensor))",
       .from_dlpack_gives_numpy = true,
       .only_capsule = Offer::Kind::kLegacy,
       .to_dlpack =
           [](const Case& c, Options) {
             return array_by_source(c, "jax.device_put(source, may_alias=False)",
                                    "jax.device_put(source, may_alias=True)");
           }},
      {.name = "mlx",
       .imports = {"import mlx.core as mx"},
       .setup = "mx.set_default_device(mx.cpu)\n",
       .from_dlpack = "mx.from_dlpack(tensor)",
       .to_dlpack = mlx_array},
      {.name = "mnn",
       .imports = {"import MNN", "import _tools"},
       .grid_sample = mnn_sample,
       .runs_onnx = true},
      {.name = "ncnn", .imports = {"import ncnn"}, .grid_sample = ncnn_sample},
      {.name = "numpy",
       .from_dlpack = "np.from_dlpack(tensor)",
       .from_dlpack_gives_numpy = true,
       .is_contiguous = "np.from_dlpack(tensor).flags.c_contiguous",
       .is_contiguous_as = [](const Case&, Options) -> std::string {
         return "y = np.from_dlpack(tensor).flags.f_contiguous\n";
       },
       .to_dlpack = [](const Case& c,
                       Options) { return array_by_source(c, "source.copy(\"K\")", "source"); }},
      {.name = "onnx-reference",
       .imports = {"import onnx.reference"},
       .grid_sample = evaluator_sample,
       .runs_onnx = true,
       .run_onnx = evaluator_model},
      {.name = "onnxruntime",
       .imports = {"import importlib.util", "import onnxruntime as ort",
                   "from onnxruntime.capi import onnxruntime_pybind11_state as core"},
       .refusals = refusals_with("core.Fail, core.InvalidArgument, core.InvalidGraph, "
                                 "core.RuntimeException, core.EPFail"),
       .options = {"*"},
       .from_dlpack = "(ort.OrtValue.from_dlpack(tensor) if hasattr(ort.OrtValue, \"from_dlpack\") "
                      "else core.OrtValue.from_dlpack(tensor.__dlpack__())).numpy().copy()",
       .from_dlpack_gives_numpy = true,
       .from_versioned = "getattr(ort.OrtValue, \"from_dlpack\", core.OrtValue.from_dlpack)"
                         "(tensor.__dlpack__(max_version=(1, 3))).numpy().copy()",
       .is_contiguous =
           "ort.OrtValue.from_dlpack(tensor) if hasattr(ort.OrtValue, \"from_dlpack\") "
           "else core.OrtValue.from_dlpack(tensor.__dlpack__())",
       .answers_by_refusing = true,
       .to_dlpack = onnxruntime_array,
       .grid_sample = onnxruntime_sample,
       .runs_onnx = true,
       .run_onnx = onnxruntime_model},
      {.name = "opencv",
       .imports = {"import cv2"},
       .setup = "cv2.setNumThreads(0)\n",
       .refusals = refusals_with("cv2.error"),
       .grid_sample = opencv_sample,
       .runs_onnx = true,
       .run_onnx = opencv_model},
      {.name = "openvino",
       .imports = {"sys.modules[\"openvino.tools.ovc\"] = None  # Its import sends telemetry.\n"
                   "import openvino as ov"},
       .refusals = refusals_with("ov.frontend.OpConversionFailure"),
       .options = {"*"},
       .grid_sample = openvino_sample,
       .runs_onnx = true,
       .run_onnx = openvino_model},
      {.name = "paddle",
       .imports = {"import paddle"},
       .from_dlpack = "paddle.from_dlpack(tensor)",
       .is_contiguous = "paddle.from_dlpack(tensor).is_contiguous()",
       .to_dlpack =
           [](const Case& c, Options) {
             return array_by_source(c, "paddle.to_tensor(source)", "paddle.from_dlpack(source)");
           },
       .grid_sample = paddle_sample,
       .has_gradients = true},
      {.name = "pyarrow",
       .imports = {"import pyarrow as pa"},
       .from_dlpack = "pa.Tensor.from_dlpack(tensor).to_numpy()",
       .from_dlpack_gives_numpy = true,
       .only_capsule = Offer::Kind::kVersioned,
       .is_contiguous_as = [](const Case&, Options) -> std::string {
         return "y = pa.Tensor.from_dlpack(tensor).is_contiguous\n";
       },
       .to_dlpack =
           [](const Case& c, Options) {
             return array_by_source(c, "pa.Tensor.from_numpy(source.copy(\"K\"))",
                                    "pa.Tensor.from_numpy(source)");
           }},
      {.name = "tensorflow",
       .imports = {"import tensorflow as tf"},
       .setup = "tf.config.set_visible_devices([], \"GPU\")\n",
       .refusals = refusals_with("tf.errors.OpError"),
       .from_dlpack = "tf.experimental.dlpack.from_dlpack(tensor.__dlpack__())",
       .from_versioned =
           "tf.experimental.dlpack.from_dlpack(tensor.__dlpack__(max_version=(1, 3)))",
       .is_contiguous = "tf.experimental.dlpack.from_dlpack(tensor.__dlpack__())",
       .answers_by_refusing = true,
       .to_dlpack = [](const Case&, Options) -> std::string {
         return "array = tf.constant(source)\n";
       }},
      {.name = "torch",
       .imports = {"import torch"},
       .setup = "torch.set_num_threads(1)\n",
       .options = {"device=cpu", "device=cuda", "backward=operator", "backward=autograd",
                   "kernel=native", "kernel=decomposition", "kernel=compile"},
       .from_dlpack = "torch.from_dlpack(tensor)",
       .is_contiguous = "torch.from_dlpack(tensor).is_contiguous()",
       .is_contiguous_as = torch_order,
       .to_dlpack = torch_array,
       .grid_sample = torch_sample,
       .has_gradients = true,
       .module = "torch"},
      {.name = "tvm",
       .imports = {"import tvm", "import tvm_ffi", "from tvm import te, topi"},
       .from_dlpack = "tvm.runtime.from_dlpack(tensor)",
       .from_versioned = "tvm.runtime.from_dlpack(tensor.__dlpack__(max_version=(1, 3)))",
       .needs_aligned_data = true,
       .is_contiguous = "tvm_ffi.from_dlpack(tensor).is_contiguous()",
       .to_dlpack = [](const Case&, Options) -> std::string {
         return "array = tvm.runtime.tensor(source)\n";
       },
       .grid_sample = tvm_sample},
      {.name = "tvm-ffi",
       .imports = {"import tvm_ffi"},
       .from_dlpack = "tvm_ffi.from_dlpack(tensor)",
       .from_versioned = "tvm_ffi.from_dlpack(tensor.__dlpack__(max_version=(1, 3)))",
       .is_contiguous = "tvm_ffi.from_dlpack(tensor, require_contiguous=True)",
       .answers_by_refusing = true,
       .to_dlpack =
           [](const Case& c, Options) {
             return array_by_source(c, "tvm_ffi.from_dlpack(source.copy(\"K\"))",
                                    "tvm_ffi.from_dlpack(source)");
           }},
      {.name = "warp",
       .imports = {"import warp as wp"},
       .setup = "wp.init()\n",
       .from_dlpack = "wp.from_dlpack(tensor)",
       .from_versioned = "wp.from_dlpack(tensor.__dlpack__(max_version=(1, 3)))",
       .is_contiguous = "wp.from_dlpack(tensor).is_contiguous",
       .to_dlpack = warp_array}};
  return all;
}

bool uses_module(std::string_view code, std::string_view name) {
  const std::string prefix = std::string(name) + ".";
  for (size_t at = 0; (at = code.find(prefix, at)) != std::string_view::npos; ++at) {
    const auto before = static_cast<unsigned char>(at == 0 ? ' ' : code[at - 1]);
    if (!std::isalnum(before) && before != '_' && before != '.') return true;
  }
  return false;
}

}  // namespace

std::string refusals_with(std::string_view own) {
  return fmt::format("IndexError, AssertionError{}{}", own.empty() ? "" : ", ", own);
}

std::string indented(const std::string& code) {
  std::istringstream lines(code);
  std::string text;
  for (std::string line; std::getline(lines, line);) text += "    " + line + "\n";
  return text;
}

std::string imports_for(const std::string& code, const Library& library) {
  std::vector<std::string_view> statements{"import numpy as np", "import ml_dtypes", "import onnx",
                                           "from onnx import numpy_helper",
                                           "from onnx import TensorProto, helper"};
  statements.insert(statements.end(), library.imports.begin(), library.imports.end());
  std::string text;
  for (const std::string_view statement : statements) {
    if (uses_module(code, statement.substr(statement.rfind(' ') + 1))) (text += statement) += '\n';
  }
  std::vector<std::string_view> standard{
      "base64",  "copy",   "ctypes",     "faulthandler", "gc",       "math",  "mmap",   "os",
      "pathlib", "struct", "subprocess", "sys",          "tempfile", "types", "weakref"};
  std::erase_if(standard, [&](auto name) { return !uses_module(text + code, name); });
  return standard.empty() ? text : fmt::format("import {}\n{}", fmt::join(standard, ", "), text);
}

std::string onnx_element_type(DType dtype) {
  if (dtype == DType::kFloat32) return "FLOAT";
  if (dtype == DType::kFloat64) return "DOUBLE";
  std::string name(name_of(dtype));
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

bool Library::has(std::string_view op) const {
  if (op.starts_with(onnx::kPrefix)) return run_onnx != nullptr;
  if (op == "is_contiguous") return !is_contiguous.empty();
  if (op == "is_contiguous_as") return is_contiguous_as != nullptr;
  if (op == "from_dlpack") return !from_dlpack.empty();
  if (op == "to_dlpack") return to_dlpack != nullptr;
  return op == "grid_sample" ? grid_sample != nullptr
                             : op == "grid_sample_backward" && has_gradients;
}

bool Library::takes_option(std::string_view option) const {
  return std::ranges::count(options, "*") != 0 || std::ranges::count(options, option) != 0;
}

const Library* library_named(std::string_view adapter) {
  if (adapter == "onnxruntime-c") adapter = "onnxruntime";
  if (adapter == "tvm-ffi-cpp") adapter = "tvm-ffi";
  const auto found = std::ranges::find(libraries(), adapter, &Library::name);
  return found == libraries().end() ? nullptr : &*found;
}

std::string onnx_model_statements(const Case& c) {
  std::string keywords;
  for (const Attribute& attribute : c.attributes.items()) {
    if (attribute.name == "opset" || attribute.name == "layout") continue;
    keywords += fmt::format(", {}={}", attribute.name, python_value(attribute));
  }
  const auto info = [](std::string_view name, const Tensor& tensor) {
    return fmt::format("helper.make_tensor_value_info({}, TensorProto.{}, [None] * {})", name,
                       onnx_element_type(tensor.dtype), tensor.rank());
  };
  const Tensor &x = c.inputs[0], &grid = c.inputs[1];
  const std::string all = info("", x) == info("", grid)
                              ? info("name", x) + R"( for name in ("x", "grid", "y"))"
                              : fmt::format("{},\n        {},\n        {}", info("\"x\"", x),
                                            info("\"grid\"", grid), info("\"y\"", x));
  const int64_t opset = c.attributes.integer("opset", 22);
  return fmt::format(R"(node = helper.make_node("GridSample", ["x", "grid"], ["y"]{})
info = [{}]
graph = helper.make_graph([node], "case", info[:2], info[2:])
model = helper.make_model(graph, ir_version={}, opset_imports=[helper.make_opsetid("", {})])
)",
                     keywords, all, onnx_ir_version(opset), opset);
}

}  // namespace tensorvet
