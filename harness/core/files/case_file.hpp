#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "core/registry.hpp"

namespace tensorvet {

class Node;

struct CaseFile {
  std::vector<Case> cases;
  /// For a saved finding, the terms of the run that found it.
  Policy found_under;
  bool is_finding = false;
  bool is_leak = false;
  bool is_shrunk = false;
};

/// Reads a case file or a saved finding. Throws a SetupError that names `source`, the case, the key
/// and the cause.
CaseFile parse_case_file(std::string_view text, const std::string& source, Registry& registry);
std::vector<Case> parse_cases(std::string_view text, const std::string& source, Registry& registry);
std::vector<Case> read_cases(const std::filesystem::path& path, Registry& registry);
Case read_case(const Node& node, Operations operations);
/// One of any type. With `as_real`, an integer is taken for a float.
Attribute read_attribute(const Node& node, std::string_view name, bool as_real);

nlohmann::ordered_json to_json(const Attribute& attribute);
nlohmann::ordered_json to_json(const Case& c);
/// Eight characters that stay the same as long as the call and those in its `after` do.
std::string digest_of(const Case& c);
/// The same for any text. Known-failure lists store these, so the function never changes.
std::string digest_of(std::string_view text);
/// A whole case file.
std::string to_file_text(const std::vector<Case>& cases);

}  // namespace tensorvet
