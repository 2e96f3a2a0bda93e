#pragma once

// A case of an `onnx:` operation is one node of a model. Its attributes are the node's, and those
// whose names begin with @ describe the rest of the model. docs/onnx.md lists them.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/cases/case.hpp"

namespace tensorvet::onnx {

inline constexpr std::string_view kPrefix = "onnx:";

inline constexpr std::string_view kOpset = "@opset";
inline constexpr std::string_view kDomain = "@domain";
inline constexpr std::string_view kRanks = "@ranks";
inline constexpr std::string_view kRandom = "@random";
// These are lists, with commas between their items. An input or output that is left out has an
// empty name, and an output whose dtype the runtime infers has an empty type.
inline constexpr std::string_view kInputs = "@inputs";
inline constexpr std::string_view kOutputs = "@outputs";
inline constexpr std::string_view kTypes = "@types";
inline constexpr std::string_view kConstants = "@constants";
inline constexpr std::string_view kTensors = "@tensors";
inline constexpr std::string_view kGraphs = "@graphs";

using Names = std::vector<std::string_view>;

/// It borrows the case.
inline Names list_in(const Case& c, std::string_view key) {
  Names names;
  const std::string_view text = c.attributes.text(key, "");
  for (size_t at = 0; !text.empty() && at <= text.size(); at += names.back().size() + 1) {
    names.push_back(text.substr(at, text.find(',', at) - at));
  }
  return names;
}

inline bool lists(const Case& c, std::string_view key, std::string_view name) {
  return std::ranges::count(list_in(c, key), name) != 0;
}

/// The names may borrow the case.
inline void set_list(Case& c, std::string_view key, const Names& names) {
  std::string text;
  for (const std::string_view& name : names) (text += &name == names.data() ? "" : ",") += name;
  const bool is_blank = text.find_first_not_of(',') == std::string::npos;
  is_blank ? c.attributes.erase(key) : c.attributes.set(key, text);
}

/// Whether it is an attribute of the node that holds a number, a text or a list.
inline bool is_plain(const Case& c, const Attribute& attribute) {
  return !attribute.name.starts_with('@') && !lists(c, kGraphs, attribute.name);
}

}  // namespace tensorvet::onnx
