#include "export/python_literals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/text.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

/// A component, in the fewest digits that give it again in an array of `dtype`.
std::string python_number(DType dtype, Number value) {
  const bool shortens = is_float(component_of(dtype)) && std::isfinite(value);
  return python_exact(dtype, shortens ? shortest(dtype, value) : value);
}

/// An array of `dtype`, from an expression for its components.
std::string typed_array(DType dtype, const std::string& components) {
  if (dtype == DType::kBFloat16) return fmt::format("to_bfloat16({})", components);
  std::string text = fmt::format(R"(np.array({}, "{}"))", components, name_of(component_of(dtype)));
  return is_complex(dtype) ? fmt::format(R"({}.view("{}"))", text, name_of(dtype)) : text;
}

}  // namespace

std::string python_tuple(const Dims& dims) {
  return fmt::format("({}{})", fmt::join(dims, ", "), dims.size() == 1 ? "," : "");
}

std::string python_exact(DType dtype, Number value) {
  if (std::isnan(value)) return "np.nan";
  if (std::isinf(value)) return value < 0 ? "-np.inf" : "np.inf";
  return exact_literal(dtype, value);
}

std::string values_at(const Tensor& tensor, const Dims& places) {
  std::vector<std::string> items;
  for (const int64_t at : places) {
    for (int component = 0; component < components_of(tensor.dtype); ++component) {
      items.push_back(python_number(tensor.dtype, tensor.at(at, component)));
    }
  }
  return typed_array(tensor.dtype, "[" + filled_list(items, "    ") + "]");
}

Dims places_of(const Tensor& tensor) {
  Dims places;
  for_each_element(tensor, [&](int64_t at) { places.push_back(at); });
  return places;
}

std::string storage_of(const Tensor& tensor) {
  const int64_t size = storage_size(tensor);
  Dims places;
  if (is_sparse(tensor)) {
    places = places_of(tensor);
    return fmt::format("scattered({}, {}, {})", size, python_tuple(places),
                       values_at(tensor, places));
  }
  if (tensor.storage == Tensor::Storage::kFill) {
    return fmt::format("np.tile({}, {})", values_at(tensor, {0}), size);
  }
  if (tensor.storage == Tensor::Storage::kRandom) {
    const RandomData& random = tensor.random;
    return typed_array(tensor.dtype,
                       fmt::format("seeded({}, {}, {}, {})", size * components_of(tensor.dtype),
                                   random.seed, random.low, random.high));
  }
  for (int64_t at = 0; at < size; ++at) places.push_back(at);
  return values_at(tensor, places);
}

std::string descriptor_of(const Tensor& tensor) {
  const DLDataType code = to_dlpack(tensor.dtype);
  std::string text =
      fmt::format(R"("{}", ({}, {}, {}), shape={}, strides={})", name_of(tensor.dtype), code.code,
                  code.bits, tensor.lanes, python_tuple(tensor.shape),
                  tensor.null_strides ? "None" : python_tuple(tensor.strides));
  if (tensor.byte_offset != 0) text += fmt::format(", byte_offset={}", tensor.byte_offset);
  return tensor.on_cuda ? text + ", device=2" : text;
}

std::string python_value(const Attribute& attribute) {
  return attribute.text ? python_text(*attribute.text) : std::to_string(attribute.integer);
}

std::string python_ranges(const Reproducer& reproducer) {
  std::vector<std::string> items;
  items.reserve(reproducer.bounds.size());
  for (const Bound& bound : reproducer.bounds) {
    items.push_back(fmt::format("({}, {}, {})", bound.index,
                                python_exact(reproducer.dtype, bound.low),
                                python_exact(reproducer.dtype, bound.high)));
  }
  return "[" + filled_list(items, "    ") + "]";
}

}  // namespace tensorvet
