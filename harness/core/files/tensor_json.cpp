#include "core/files/tensor_json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "core/error.hpp"
#include "core/files/npy.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

using Storage = Tensor::Storage;

/// The component that `json` stands for, if `dtype` can hold it.
std::optional<Number> component_in(const Json& json, DType dtype) {
  const bool real = is_float(component_of(dtype));
  if (json.is_boolean() && dtype == DType::kBool) return json.get<bool>() ? 1 : 0;
  if (json.is_string() && real) {
    const auto& text = json.get_ref<const std::string&>();
    if (text == "nan") return std::numeric_limits<Number>::quiet_NaN();
    if (text == "inf") return std::numeric_limits<Number>::infinity();
    if (text == "-inf") return -std::numeric_limits<Number>::infinity();
  }
  if (!json.is_number()) return std::nullopt;
  Number value = json.get<double>();
  // An integer past 64 bits is parsed as a double, and past 2^53 a double has lost digits.
  if (!real && json.is_number_float() && std::fabs(value) > 0x1p53) return std::nullopt;
  if (json.is_number_integer()) value = json.get<int64_t>();
  if (json.is_number_unsigned()) value = json.get<uint64_t>();
  const Number held = narrowed(dtype, value);
  if (real ? !std::isfinite(held) : held != value) return std::nullopt;
  return value;
}

bool append_element(const Json& json, DType dtype, std::vector<Number>& out) {
  const auto append = [&](const Json& part) {
    const std::optional<Number> value = component_in(part, dtype);
    if (value) out.push_back(*value);
    return value.has_value();
  };
  if (!is_complex(dtype)) return append(json);
  return json.is_array() && json.size() == 2 && append(json[0]) && append(json[1]);
}

[[noreturn]] void fail_element(const Node& node, DType dtype) {
  std::string_view hint;
  if (is_integer(dtype) && node.json().is_number_float())
    hint = "; write an integer in digits alone";
  if (is_float(dtype)) hint = R"(; non-finite values are "nan", "inf" and "-inf")";
  if (node.json().is_array()) hint = "; values are one flat list";
  if (is_complex(dtype)) hint = "; a complex value is [real, imaginary]";
  node.fail(fmt::format("is {}, which {} cannot hold{}", node.json().dump().substr(0, 60),
                        name_of(dtype), hint));
}

Bytes encoded(const std::vector<Number>& components, DType dtype) {
  Bytes bytes(components.size() * size_of(component_of(dtype)));
  for (size_t i = 0; i < components.size(); ++i) {
    store(dtype, bytes.data(), static_cast<int64_t>(i), components[i]);
  }
  return bytes;
}

DType read_dtype(const Node& node, bool descriptor_only) {
  std::vector<std::string_view> names(descriptor_only ? kAllDTypes : kValueDTypes);
  for (size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<DType>(i));
  return static_cast<DType>(node.choice(names));
}

void read_strides(const Node& node, Tensor& tensor) {
  const std::optional<Node> strides = node.find("strides");
  tensor.null_strides = strides && strides->json().is_null();
  if (!strides || tensor.null_strides) {
    tensor.strides = dense_strides(tensor.shape);
    return;
  }
  tensor.strides = read_dims(*strides, INT64_MIN);
  if (tensor.strides.size() == tensor.rank()) return;
  strides->fail(fmt::format("has {} entries, but shape {} needs {}", tensor.strides.size(),
                            to_text(tensor.shape), tensor.rank()));
}

RandomData read_random(const Node& node, DType dtype) {
  node.allow_keys({"seed", "low", "high"});
  const auto bound = [&](std::string_view key) {
    const Node end = node.at(key);
    if (end.number() < lowest_of(dtype) || end.number() > highest_of(dtype)) {
      fail_element(end, dtype);
    }
    return end.number();
  };
  const RandomData random{static_cast<uint64_t>(node.at("seed").integer(0)), bound("low"),
                          bound("high")};
  if (!std::isfinite(random.value_of(255))) node.fail("has a range too wide to compute with");
  return random;
}

void read_storage(const Node& node, Tensor& tensor) {
  const std::optional<Node> data = node.find("data");
  const std::optional<Node> fill = node.find("fill");
  const std::optional<Node> random = node.find("random");
  const int forms = data.has_value() + fill.has_value() + random.has_value();
  if (forms > 1) node.fail(R"(has more than one of "data", "fill" and "random")");
  if (forms == 0 && !tensor.empty()) node.fail(R"(needs "data", "fill" or "random")");
  tensor.storage = Storage::kLiteral;
  if (data) tensor.data = encoded(read_values(*data, tensor.dtype), tensor.dtype);
  if (fill) {
    std::vector<Number> value;
    if (!append_element(fill->json(), tensor.dtype, value)) fail_element(*fill, tensor.dtype);
    tensor.storage = Storage::kFill;
    tensor.data = encoded(value, tensor.dtype);
  }
  if (random) {
    tensor.storage = Storage::kRandom;
    tensor.random = read_random(*random, tensor.dtype);
  }
}

void check_backing(const Node& node, const Tensor& tensor) {
  const auto element_size = static_cast<int64_t>(size_of(tensor.dtype));
  if (tensor.byte_offset % element_size != 0) {
    node.at("byte_offset")
        .fail(fmt::format("is {}, which is not a multiple of the {} bytes of a {}",
                          tensor.byte_offset, element_size, name_of(tensor.dtype)));
  }
  const std::optional<int64_t> count = checked_count(tensor.shape);
  if (!count || *count > kMaxElements) {
    node.at("shape").fail(fmt::format("has more than the limit of {} elements", kMaxElements));
  }
  const bool literal = tensor.storage == Storage::kLiteral;
  const bool strided = node.find("strides") && !tensor.null_strides;
  int64_t needed = 0;
  if (*count != 0) {
    const std::optional<Reach> reach = reach_of(tensor);
    if (reach && reach->low < 0) {
      node.fail(
          fmt::format("addresses element {}, before its data; raise its byte_offset", reach->low));
    }
    if (!reach || reach->high >= kMaxSpanBytes / element_size) {
      node.fail(fmt::format("spans more than the limit of {} GiB", kMaxSpanBytes >> 30));
    }
    needed = reach->high + 1;
  }
  const int64_t size = storage_size(tensor);
  // A view may leave data unused. Without one, a surplus is a slip in the shape or the data.
  const bool view = strided || tensor.byte_offset != 0;
  if (!literal || size == needed || (view && size > needed)) return;
  std::string what = "shape " + to_text(tensor.shape);
  if (strided) what += " with strides " + to_text(tensor.strides);
  if (tensor.byte_offset != 0) what += fmt::format(" at byte_offset {}", tensor.byte_offset);
  node.at("data").fail(fmt::format("has {} values, but {} needs {}", size, what, needed));
}

void read_descriptor_fields(const Node& node, Tensor& tensor) {
  if (const auto lanes = node.find("lanes")) {
    tensor.lanes = static_cast<uint16_t>(lanes->integer(1, UINT16_MAX));
  }
  if (const auto device = node.find("device")) {
    tensor.on_cuda = device->text() == "cuda";
    if (!tensor.on_cuda && device->text() != "cpu") device->fail(R"(must be "cpu" or "cuda")");
  }
}

std::vector<Number> decoded(const Tensor& tensor) {
  std::vector<Number> components(tensor.data.size() / size_of(component_of(tensor.dtype)));
  for (size_t i = 0; i < components.size(); ++i) {
    components[i] = load(tensor.dtype, tensor.data.data(), static_cast<int64_t>(i));
  }
  return components;
}

}  // namespace

Dims read_dims(const Node& node, int64_t lowest) {
  if (node.size() > kMaxRank) {
    node.fail(fmt::format("has {} axes, past the limit of {}", node.size(), kMaxRank));
  }
  Dims dims(node.size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = node.item(i).integer(lowest);
  return dims;
}

std::vector<Number> read_values(const Node& node, DType dtype) {
  const size_t count = node.size();
  std::vector<Number> values;
  values.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    if (!append_element(node.json()[i], dtype, values)) fail_element(node.item(i), dtype);
  }
  return values;
}

Tensor read_array(const Node& node) {
  const Node name = node.at("npy");
  const std::filesystem::path path = node.folder() / name.text();
  if (name.text().find('\0') != std::string::npos) name.fail("holds a NUL character");
  const std::optional<Node> stated = node.find("dtype");
  const std::optional<DType> dtype =
      stated ? std::optional(read_dtype(*stated, false)) : std::nullopt;
  Tensor tensor;
  try {
    tensor = read_npy(path, dtype == DType::kBFloat16);
  } catch (const SetupError& error) {
    name.fail(fmt::format("names {}, which {}", path.string(), error.what()));
  }
  if (stated && dtype != tensor.dtype) {
    stated->fail(fmt::format("is {}, but {} holds {}", stated->text(), path.string(),
                             name_of(tensor.dtype)));
  }
  return tensor;
}

std::optional<Json> array_json(const Tensor& tensor) {
  constexpr int64_t kMaxWrittenValues = 1 << 14;
  if (!tensor.source.file || storage_size(tensor) <= kMaxWrittenValues) return std::nullopt;
  const std::optional<std::string> path = unchanged_source(tensor);
  if (!path) return std::nullopt;
  return Json{{"npy", *path}, {"dtype", name_of(tensor.dtype)}};
}

Tensor read_tensor(const Node& node, bool descriptor_only) {
  if (node.find("npy")) {
    node.allow_keys({"npy", "dtype"});
    return read_array(node);
  }
  std::vector<std::string_view> keys{"dtype", "shape", "strides", "byte_offset",
                                     "data",  "fill",  "random",  "npy"};
  if (descriptor_only) keys.insert(keys.end(), {"lanes", "device"});
  node.allow_keys(keys);
  Tensor tensor{.dtype = read_dtype(node.at("dtype"), descriptor_only),
                .shape = read_dims(node.at("shape"), descriptor_only ? INT64_MIN : 0)};
  read_strides(node, tensor);
  if (const auto offset = node.find("byte_offset")) tensor.byte_offset = offset->integer(0);
  if (descriptor_only) read_descriptor_fields(node, tensor);
  const bool has_data = node.find("data") || node.find("fill") || node.find("random");
  if (descriptor_only && !has_data) return tensor;

  if (!has_values(tensor.dtype) || tensor.lanes != 1 || tensor.on_cuda) {
    node.fail("cannot have data with this dtype, lanes or device");
  }
  read_storage(node, tensor);
  check_backing(node, tensor);
  return tensor;
}

Json number_json(Number value, DType dtype) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (dtype == DType::kBool) return value != 0;
  if (!is_integer(dtype)) return shortest(dtype, value);
  return value < 0 ? Json(static_cast<int64_t>(value)) : Json(static_cast<uint64_t>(value));
}

Json values_json(const std::vector<Number>& components, DType dtype) {
  Json values = Json::array();
  const auto part = [&](size_t i) { return number_json(components[i], dtype); };
  for (size_t i = 0; i < components.size(); i += static_cast<size_t>(components_of(dtype))) {
    values.push_back(is_complex(dtype) ? Json::array({part(i), part(i + 1)}) : part(i));
  }
  return values;
}

Json to_json(const Tensor& tensor) {
  if (std::optional<Json> named = array_json(tensor)) return std::move(*named);
  Json json{{"dtype", name_of(tensor.dtype)}, {"shape", tensor.shape}};
  const bool surplus = tensor.storage == Storage::kLiteral && tensor.byte_offset == 0 &&
                       storage_size(tensor) != count_of(tensor.shape);
  if (tensor.null_strides) {
    json["strides"] = nullptr;
  } else if (surplus || tensor.strides != dense_strides(tensor.shape)) {
    json["strides"] = tensor.strides;
  }
  if (tensor.byte_offset != 0) json["byte_offset"] = tensor.byte_offset;
  if (tensor.lanes != 1) json["lanes"] = tensor.lanes;
  if (tensor.on_cuda) json["device"] = "cuda";
  if (tensor.storage == Storage::kLiteral) {
    json["data"] = values_json(decoded(tensor), tensor.dtype);
  } else if (tensor.storage == Storage::kFill) {
    json["fill"] = values_json(decoded(tensor), tensor.dtype)[0];
  } else if (tensor.storage == Storage::kRandom) {
    const RandomData& random = tensor.random;
    json["random"] = {{"seed", random.seed}, {"low", random.low}, {"high", random.high}};
  }
  return json;
}

Number read_number(const Node& node, DType dtype) {
  const std::optional<Number> value = component_in(node.json(), dtype);
  if (!value) fail_element(node, dtype);
  return *value;
}

}  // namespace tensorvet
