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
  const DLDataType code = dlpack_type_of(tensor.dtype);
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

std::string python_code(DLDataType type) {
  return python_tuple({type.code, type.bits, type.lanes});
}

std::string python_dict(const Attributes& attributes) {
  std::vector<std::string> items;
  for (const Attribute& attribute : attributes.items()) {
    items.push_back(python_text(attribute.name) + ": " + python_value(attribute));
  }
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

std::string python_options(const std::vector<std::string>& options) {
  std::vector<std::string> pairs;
  for (const std::string& option : options) {
    const size_t equals = std::min(option.find('='), option.size() - 1);
    pairs.push_back(python_text(option.substr(0, equals)) + ": " +
                    python_text(option.substr(equals + 1)));
  }
  return fmt::format("{{{}}}", fmt::join(pairs, ", "));
}

std::string offer_keywords(const Offer& offer) {
  std::vector<std::string> items;
  if (offer.kind == Offer::Kind::kLegacy) items.emplace_back("legacy=True");
  if (!offer.deleter) items.emplace_back("deleter=False");
  if (offer.version) {
    items.push_back("version=" + python_tuple({offer.version->major, offer.version->minor}));
  }
  if (offer.flags != 0) items.push_back(fmt::format("flags={}", offer.flags));
  if (offer.null_shape) items.emplace_back("null_shape=True");
  if (offer.dtype) items.push_back("code=" + python_code(*offer.dtype));
  if (offer.device_type) items.push_back(fmt::format("device={}", *offer.device_type));
  if (offer.outer_extent) items.push_back(fmt::format("outer_extent={}", *offer.outer_extent));
  return fmt::to_string(fmt::join(items, ", "));
}

std::string demand_keywords(const CallPlan& plan, bool keeps_read_only) {
  const Demand& demand = *plan.demand;
  std::vector<std::string> asked;
  if (const auto most = demand.max_version) {
    asked.push_back("max_version=" + python_tuple({most->major, most->minor}));
  }
  if (demand.copy) asked.emplace_back(*demand.copy ? "copy=True" : "copy=False");
  if (const auto device = demand.device) {
    asked.push_back("dl_device=" + python_tuple({device->device_type, device->device_id}));
  }
  std::string text = fmt::format("keywords=dict({})", fmt::join(asked, ", "));
  if (demand.use == Demand::Use::kBorrows) text += R"(, consumer="borrows")";
  if (demand.use == Demand::Use::kDrops) text += R"(, consumer="drops")";
  if (demand.other_thread) text += ", other_thread=True";
  if (plan.offer.flags != 0) text += fmt::format(", flags={}", plan.offer.flags);
  return keeps_read_only ? text + ", keeps_read_only=True" : text;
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
