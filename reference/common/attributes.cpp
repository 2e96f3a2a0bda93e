// From ONNX's spelling of GridSample's attributes to the typed ones.
#include <tensorvet/reference/grid_sample.hpp>

#include <array>

#include "common/checks.hpp"

namespace tensorvet::reference {
namespace {

// In the order of the enums.
constexpr std::array kModes16 = {"bilinear", "nearest", "bicubic"};
constexpr std::array kModes20 = {"linear", "nearest", "cubic"};
constexpr std::array kPaddings = {"zeros", "border", "reflection"};
constexpr std::array kLayouts = {"nchw", "nhwc"};

template <typename... Parts>
Status bad_value(const TensorvetAttribute& attribute, const Parts&... allowed) {
  const std::string value = attribute.text != nullptr ? std::string("\"") + attribute.text + '"'
                                                      : std::to_string(attribute.integer);
  return rejected(TENSORVET_ERROR_ATTRIBUTE, "grid_sample: ", attribute.name, " is ", value,
                  ", but must be ", allowed...);
}

template <typename Enum>
Status parse_choice(const TensorvetAttribute& attribute, std::span<const char* const> names,
                    Enum& result) {
  for (size_t i = 0; attribute.text != nullptr && i < names.size(); ++i) {
    if (std::string_view(names[i]) != attribute.text) continue;
    result = static_cast<Enum>(i);
    return {};
  }
  std::string allowed = names[0];
  for (size_t i = 1; i < names.size(); ++i) {
    allowed.append(i + 1 < names.size() ? ", " : " or ").append(names[i]);
  }
  return bad_value(attribute, allowed);
}

Status parse_attribute(const TensorvetAttribute& attribute, int64_t opset,
                       GridSampleAttributes& result) {
  const std::string_view name = attribute.name;
  if (name == "opset") return {};
  if (name == "layout") return parse_choice(attribute, kLayouts, result.layout);
  if (name == "padding_mode") return parse_choice(attribute, kPaddings, result.padding);
  if (name == "mode") {
    Status status = parse_choice(attribute, opset < 20 ? kModes16 : kModes20, result.mode);
    if (!status.ok()) status.message += " at opset " + std::to_string(opset);
    return status;
  }
  if (name == "align_corners") {
    if (attribute.text != nullptr || (attribute.integer != 0 && attribute.integer != 1)) {
      return bad_value(attribute, "0 or 1");
    }
    result.align_corners = attribute.integer == 1;
    return {};
  }
  return rejected(TENSORVET_ERROR_ATTRIBUTE, "grid_sample: there is no attribute \"", name, "\"");
}

}  // namespace

Status parse_attributes(std::span<const TensorvetAttribute> raw, GridSampleAttributes& result) {
  int64_t opset = 22;
  for (const TensorvetAttribute& attribute : raw) {
    if (std::string_view(attribute.name) != "opset") continue;
    if (attribute.text != nullptr || attribute.integer < 16) {
      return bad_value(attribute, "16 or later");
    }
    opset = attribute.integer;
  }
  result = {};
  for (const TensorvetAttribute& attribute : raw) {
    TENSORVET_RETURN_IF_FAILED(parse_attribute(attribute, opset, result));
  }
  return {};
}

}  // namespace tensorvet::reference
