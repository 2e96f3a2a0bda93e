// ONNX Runtime's C API, through its header-only wrapper. Its model editor came with release 1.22.

#include <onnxruntime_cxx_api.h>

#include <cstring>
#include <tensorvet/plugin.hpp>

namespace {

using namespace tensorvet::plugin;

ONNXTensorElementDataType element_type(DLDataType dtype) {
  static const std::map<std::pair<int, int>, ONNXTensorElementDataType> types = {
      {{kDLFloat, 16}, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
      {{kDLFloat, 32}, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
      {{kDLFloat, 64}, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
      {{kDLBfloat, 16}, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
      {{kDLInt, 32}, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
      {{kDLInt, 64}, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
      {{kDLUInt, 8}, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
      {{kDLBool, 8}, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL}};
  const auto found = types.find({dtype.code, dtype.bits});
  if (found == types.end()) throw Unsupported("the adapter has no name for this dtype");
  return found->second;
}

/// The model editor takes no tensor of unknown rank, so each pair of ranks has its own session.
Ort::ValueInfo value_info(const char* name, const DLTensor& tensor) {
  const auto rank = static_cast<size_t>(tensor.ndim);
  const std::vector<std::string> unnamed(rank);
  const Ort::TensorTypeAndShapeInfo type(element_type(tensor.dtype), std::vector<int64_t>(rank, -1),
                                         &unnamed);
  return Ort::ValueInfo(name, Ort::TypeInfo::CreateTensorInfo(type.GetConst()).GetConst());
}

Ort::Session open_session(const Call& call) {
  static auto* const env = new Ort::Env(ORT_LOGGING_LEVEL_FATAL);
  env->DisableTelemetryEvents();
  std::vector<Ort::OpAttr> attributes;
  for (const char* name : {"mode", "padding_mode"}) {
    const std::string_view text = call.text(name);
    if (text.data()) attributes.emplace_back(name, text.data(), text.size(), ORT_OP_ATTR_STRING);
  }
  const int64_t align = call.integer("align_corners", INT64_MIN);
  if (align != INT64_MIN) attributes.emplace_back("align_corners", &align, 1, ORT_OP_ATTR_INT);

  std::vector<Ort::ValueInfo> inputs;
  std::vector<Ort::ValueInfo> outputs;
  inputs.push_back(value_info("x", call.input(0)));
  inputs.push_back(value_info("grid", call.input(1)));
  outputs.push_back(value_info("y", call.input(0)));
  Ort::Node node("GridSample", "", "case", {"x", "grid"}, {"y"}, attributes);
  Ort::Graph graph;
  graph.SetInputs(inputs);
  graph.SetOutputs(outputs);
  graph.AddNode(node);
  Ort::Model model({{"", static_cast<int>(call.integer("opset"))}});
  model.AddGraph(graph);

  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL).DisableCpuMemArena();
  return {*env, model, options};
}

Ort::Session& session_for(const Call& call) {
  static auto* const sessions = new std::map<std::string, Ort::Session>;
  const TensorvetCall& raw = call.raw();
  std::string key;
  for (size_t i = 0; i < raw.num_attributes; ++i) {
    const TensorvetAttribute& given = raw.attributes[i];
    key += given.name + ("=" + (given.text ? given.text : std::to_string(given.integer))) + '\0';
  }
  for (const DLTensor& input : {call.input(0), call.input(1)}) {
    key += {static_cast<char>(element_type(input.dtype)), static_cast<char>(input.ndim)};
  }
  const auto found = sessions->find(key);
  return (found != sessions->end() ? found : sessions->emplace(key, open_session(call)).first)
      ->second;
}

size_t bytes_of(const DLTensor& tensor) {
  size_t bytes = tensor.dtype.bits / 8;
  for (const int64_t extent : shape(tensor)) bytes *= static_cast<size_t>(extent);
  return bytes;
}

Ort::Value borrow(const DLTensor& tensor) {
  static const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(memory, data(tensor), bytes_of(tensor), tensor.shape,
                                  static_cast<size_t>(tensor.ndim), element_type(tensor.dtype));
}

std::vector<Ort::Value> run(const Call& call) {
  const char* const names[] = {"x", "grid", "y"};
  const Ort::Value inputs[] = {borrow(call.input(0)), borrow(call.input(1))};
  return session_for(call).Run(Ort::RunOptions{nullptr}, names, inputs, 2, names + 2, 1);
}

/// Only some releases have cubic on volumes, so this asks for the plainest such sample.
bool has_cubic_volumes() try {
  float values[3] = {};
  int64_t x_shape[] = {1, 1, 1, 1, 1};
  int64_t grid_shape[] = {1, 1, 1, 1, 3};
  const DLTensor inputs[] = {{values, {kDLCPU, 0}, 5, {kDLFloat, 32, 1}, x_shape, nullptr, 0},
                             {values, {kDLCPU, 0}, 5, {kDLFloat, 32, 1}, grid_shape, nullptr, 0}};
  const TensorvetAttribute attributes[] = {{"mode", "cubic", 0}, {"opset", nullptr, 20}};
  const TensorvetCall call{
      .attributes = attributes, .num_attributes = 2, .inputs = inputs, .num_inputs = 2};
  run(Call(call));
  return true;
} catch (const Ort::Exception&) {
  return false;
}

void grid_sample(const Call& call) try {
  const std::vector<Ort::Value> results = run(call);
  const DLTensor& y =
      call.output(call.input(0).dtype, results[0].GetTensorTypeAndShapeInfo().GetShape());
  if (bytes_of(y) != 0) std::memcpy(y.data, results[0].GetTensorRawData(), bytes_of(y));
} catch (const Ort::Exception& error) {
  if (error.GetOrtErrorCode() == ORT_NOT_IMPLEMENTED) {
    throw Unsupported("no kernel for these dtypes at this opset");
  }
  const std::string_view mode = call.text("mode");
  if (call.input(0).ndim == 5 && mode == (call.integer("opset") >= 20 ? "cubic" : "bicubic")) {
    static const bool has_them = has_cubic_volumes();
    if (!has_them) throw Unsupported("this release has no cubic at this rank");
  }
  throw Rejected(error.what());
}

}  // namespace

TENSORVET_PLUGIN("onnxruntime-c", plugin) {
  plugin.version(OrtGetApiBase()->GetVersionString());
  // The API has no strides. Its kernels take images and volumes; ranks below 3 are invalid, and so
  // are still sent.
  plugin.supports("grid_sample", {{"dtype", "float16,float32,float64"},
                                  {"layout", "nchw"},
                                  {"strided", "no"},
                                  {"rank", "0,1,2,4,5"}});
  // The CPU has kernels for these, and later releases may have more. element_type() names only
  // some of the dtypes of an invalid grid.
  plugin.supports("grid_sample", {{"soft grid_dtype", "not bfloat16,invalid"},
                                  {"soft dtypes if dtype=float64", "same"},
                                  {"soft dtypes if grid_dtype=float64", "same"},
                                  {"soft dtype if opset=16", "not float64"},
                                  {"soft rank if mode=cubic", "0,1,2,4"}});
  plugin.grid_sample(grid_sample);
}
