#include "common/plugin_call.hpp"

#include <tensorvet/reference/tensor.hpp>

#include <charconv>
#include <exception>

#include "common/checks.hpp"
#include "common/export.hpp"
#include "common/order.hpp"

namespace tensorvet::reference {
namespace {

Status allocate(const TensorvetCall& call, DLDataType dtype, Shape shape, DLTensor*& output) {
  output = call.allocate_output(&call, dtype, static_cast<int32_t>(shape.size()), shape.data());
  if (output != nullptr) return {};
  return failure(TENSORVET_INTERNAL_ERROR, call.op, ": no memory for an output of shape ", shape);
}

Status serve_is_contiguous(const Backend& backend, const TensorvetCall& call) {
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(count_elements("is_contiguous: the tensor", call.inputs[0], count));
  DLTensor* output = nullptr;
  TENSORVET_RETURN_IF_FAILED(allocate(call, {kDLBool, 8, 1}, {}, output));
  return backend.is_contiguous(call.inputs[0], *output, call.stream);
}

Status serve_is_contiguous_as(const Backend& backend, const TensorvetCall& call) {
  std::string_view name;
  for (const TensorvetAttribute& item : std::span(call.attributes, call.num_attributes)) {
    if (std::string_view(item.name) == "order" && item.text != nullptr) name = item.text;
  }
  if (name != "column_major" && name != "channels_last" && name != "any") {
    return rejected(TENSORVET_ERROR_ATTRIBUTE, "is_contiguous_as: order is \"", name,
                    "\", but must be column_major, channels_last or any");
  }
  const MemoryOrder order = name == "column_major" ? MemoryOrder::kColumnMajor
                            : name == "any"        ? MemoryOrder::kAny
                                                   : MemoryOrder::kChannelsLast;
  Reordered reordered;
  TENSORVET_RETURN_IF_FAILED(reordered.assign(call.inputs[0], order));
  DLTensor* output = nullptr;
  TENSORVET_RETURN_IF_FAILED(allocate(call, {kDLBool, 8, 1}, {}, output));
  return backend.is_contiguous(reordered.descriptor(), *output, call.stream);
}

// An import that cannot hold a dtype or reach a device refuses it, as DLPack asks.
Status as_refusal(Status status) {
  if (status.code == TENSORVET_UNSUPPORTED) status.code = TENSORVET_REJECTED;
  return status;
}

Status serve_from_dlpack(const Backend& backend, const TensorvetCall& call) {
  ImportedTensor imported;
  TENSORVET_RETURN_IF_FAILED(call.managed_versioned != nullptr
                                 ? imported.import(call.managed_versioned)
                                 : imported.import(call.managed_legacy));
  const DLTensor& tensor = imported.tensor();
  DLTensor* output = nullptr;
  TENSORVET_RETURN_IF_FAILED(allocate(call, tensor.dtype, shape_of(tensor), output));
  // A copy would not notice that of an empty tensor.
  if (tensor.device.device_type != output->device.device_type) {
    return rejected(TENSORVET_ERROR_LAYOUT, "from_dlpack: the tensor is on DLPack device type ",
                    tensor.device.device_type, ", and this runs on ", output->device.device_type);
  }
  return backend.copy_to_dense(tensor, *output, call.stream);
}

Status serve_grid_sample(const Backend& backend, const TensorvetCall& call) {
  const DLTensor& x = call.inputs[0];
  const DLTensor& grid = call.inputs[1];
  GridSampleAttributes attributes;
  TENSORVET_RETURN_IF_FAILED(parse_attributes({call.attributes, call.num_attributes}, attributes));
  std::vector<int64_t> shape;
  TENSORVET_RETURN_IF_FAILED(grid_sample_shape(x, grid, attributes, shape));
  DLTensor* output = nullptr;
  TENSORVET_RETURN_IF_FAILED(allocate(call, x.dtype, shape, output));
  return backend.grid_sample(x, grid, attributes, *output, call.stream);
}

Status serve_backward(const Backend& backend, const TensorvetCall& call) {
  const std::span<const DLTensor, 3> inputs(call.inputs, 3);
  GridSampleAttributes attributes;
  TENSORVET_RETURN_IF_FAILED(parse_attributes({call.attributes, call.num_attributes}, attributes));
  TENSORVET_RETURN_IF_FAILED(check_backward(inputs[0], inputs[1], inputs[2], attributes));
  DLTensor* grad_x = nullptr;
  DLTensor* grad_grid = nullptr;
  TENSORVET_RETURN_IF_FAILED(allocate(call, inputs[0].dtype, shape_of(inputs[0]), grad_x));
  TENSORVET_RETURN_IF_FAILED(allocate(call, inputs[1].dtype, shape_of(inputs[1]), grad_grid));
  return backend.grid_sample_backward(inputs, attributes, *grad_x, *grad_grid, call.stream);
}

Status serve(const Backend& backend, const TensorvetCall& call) {
  const std::string_view op = call.op;
  if (op == "grid_sample" && call.num_inputs == 2) return serve_grid_sample(backend, call);
  if (op == "grid_sample_backward" && call.num_inputs == 3) return serve_backward(backend, call);
  if (op == "is_contiguous" && call.num_inputs == 1) return serve_is_contiguous(backend, call);
  if (op == "is_contiguous_as" && call.num_inputs == 1)
    return serve_is_contiguous_as(backend, call);
  if (op == "from_dlpack") return as_refusal(serve_from_dlpack(backend, call));
  if (op == "to_dlpack") return serve_to_dlpack(backend, call);
  return unsupported("there is no operation \"", op, "\" with ", call.num_inputs, " inputs");
}

}  // namespace

TensorvetStatus serve_call(const Backend& backend, const TensorvetCall& call) noexcept {
  try {
    const Status status = serve(backend, call);
    if (!status.ok()) call.set_error(&call, status.error_class, status.message.c_str());
    return status.code;
  } catch (const std::exception& error) {
    call.set_error(&call, TENSORVET_ERROR_UNSPECIFIED, error.what());
    return TENSORVET_INTERNAL_ERROR;
  }
}

TensorvetStatus serve_open(std::span<const TensorvetAttribute> options,
                           Status (*set_option)(std::string_view key, std::string_view value),
                           Status (*prepare)(), const char** message) noexcept {
  static Status status;  // The message outlives the call.
  try {
    status = {};
    for (const TensorvetAttribute& option : options) {
      if (status.ok()) status = set_option(option.name, option.text != nullptr ? option.text : "");
    }
    if (status.ok() && prepare != nullptr) status = prepare();
  } catch (const std::exception&) {
    *message = "out of memory";
    return TENSORVET_INTERNAL_ERROR;
  }
  if (!status.ok()) *message = status.message.c_str();
  return status.code;
}

Status unknown_option(std::string_view key, std::string_view known) {
  return rejected(TENSORVET_ERROR_ATTRIBUTE, "it has no option \"", key, "\", only ", known,
                  "; --option SPEC:KEY=VALUE goes to one implementation alone");
}

Status parse_integer_option(std::string_view key, std::string_view value, int64_t lowest,
                            int64_t highest, int64_t& result) {
  const char* end = value.data() + value.size();
  int64_t parsed = 0;
  const auto [stop, error] = std::from_chars(std::to_address(value.begin()), end, parsed);
  if (error != std::errc{} || stop != end || parsed < lowest || parsed > highest) {
    return rejected(TENSORVET_ERROR_ATTRIBUTE, "option ", key, " is \"", value,
                    "\", but must be an integer from ", lowest, " to ", highest);
  }
  result = parsed;
  return {};
}

}  // namespace tensorvet::reference
