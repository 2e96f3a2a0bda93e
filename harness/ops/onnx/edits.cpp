#include "ops/onnx/edits.hpp"

#include <cmath>

#include "core/cases/arrange.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "core/operation.hpp"

namespace tensorvet::onnx {

Tensor reshaped(const Tensor& tensor, Dims shape) {
  const int64_t count = count_of(tensor.shape);
  return refilled(describe(tensor.dtype, std::move(shape)), tensor,
                  [count](int64_t flat) { return flat % count; });
}

void set_elements(Tensor& tensor, int64_t begin, int64_t end, Number value) {
  const Tensor old = tensor;
  fill_elements(tensor, [&](int64_t flat, int part) {
    return flat >= begin && flat < end ? value : old.at(old.locate(flat), part);
  });
}

void resize_shared(Case& c, int64_t from, int64_t to) {
  for (Tensor& tensor : c.inputs) {
    for (size_t axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.shape[axis] == from) tensor = sliced(tensor, axis, 0, to);
    }
  }
}

void leave_out(Case& c, const std::string& name, bool trims) {
  const Names tensors = input_names(c);
  if (const auto at = std::ranges::find(tensors, name); at != tensors.end()) {
    c.inputs.erase(c.inputs.begin() + (at - tensors.begin()));
  }
  for (const std::string_view key : {kInputs, kOutputs, kTensors, kConstants}) {
    Names names = list_in(c, key);
    const bool has_positions = key == kInputs || key == kOutputs;
    if (!has_positions) std::erase(names, name);
    std::ranges::replace(names, std::string_view(name), std::string_view());
    while (trims && !names.empty() && names.back().empty()) names.pop_back();
    set_list(c, key, names);
  }
  Names types = list_in(c, kTypes);
  types.resize(std::min(types.size(), list_in(c, kOutputs).size()));
  set_list(c, kTypes, types);
}

void set_constant(Case& c, const std::string& name, bool is_constant) {
  Names constants = list_in(c, kInputs);
  std::erase_if(constants, [&](std::string_view input) {
    return input == name ? !is_constant : !lists(c, kConstants, input);
  });
  set_list(c, kConstants, constants);
}

void set_dtype(Case& c, const std::vector<std::string>& names, DType dtype) {
  const auto is_meant = [&](std::string_view name) { return std::ranges::count(names, name) != 0; };
  const Names inputs = input_names(c);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_meant(inputs[i])) c.inputs[i] = converted(c.inputs[i], dtype);
  }
  const Names outputs = list_in(c, kOutputs);
  Names types = list_in(c, kTypes);
  for (size_t i = 0; i < std::min(outputs.size(), types.size()); ++i) {
    if (is_meant(outputs[i])) types[i] = name_of(dtype);
  }
  set_list(c, kTypes, types);
}

Numbers::Numbers(const Attribute& attribute) : name(attribute.name) {
  const Json json = to_json(attribute);
  is_list = json.is_array();
  is_real = is_text = false;
  for (const Json& item : is_list ? json : Json::array({json})) {
    is_real |= item.is_number_float();
    is_text |= item.is_string();
    if (item.is_number()) {
      values.push_back(item.is_number_float() ? Number{item.get<double>()}
                                              : static_cast<Number>(item.get<int64_t>()));
    }
  }
}

Attribute Numbers::to_attribute() const {
  // An attribute is an int64 or a float32, and JSON has only finite numbers.
  const DType dtype = is_real ? DType::kFloat32 : DType::kInt64;
  Json json = Json::array();
  for (const Number value : values) {
    const Number held =
        std::isnan(value) ? 0 : std::clamp(value, lowest_of(dtype), highest_of(dtype));
    json.push_back(is_real ? Json(static_cast<double>(held)) : Json(static_cast<int64_t>(held)));
  }
  return read_attribute(Node(is_list ? json : json.at(0), name), name, false);
}

}  // namespace tensorvet::onnx
