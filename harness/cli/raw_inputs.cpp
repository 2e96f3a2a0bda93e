#include "cli/sources.hpp"

#include <algorithm>

#include "core/cases/stream.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

/// libFuzzer ends each name with the SHA-1 of the contents, after any -artifact_prefix.
bool ends_with_digest(std::string_view name) {
  constexpr size_t kDigits = 40;
  return name.size() >= kDigits &&
         name.find_first_not_of("0123456789abcdef", name.size() - kDigits) == std::string::npos;
}

bool lies_in_folder_of(const fs::path& path, std::string_view target) {
  const std::string folder = path.parent_path().filename();
  return folder == target || folder == "fuzz-" + std::string(target);
}

}  // namespace

bool is_named_like_raw_input(const fs::path& path) {
  for (const char* reader : {"case_reader", "expression_reader", "npy_reader"}) {
    if (lies_in_folder_of(path, reader)) return false;
  }
  const std::string name = path.filename();
  const bool is_note = name == "README" || name == "LICENSE";
  return ends_with_digest(name) || path.extension() == ".bin" || !(path.has_extension() || is_note);
}

bool is_named_like_failure(const fs::path& path) {
  const std::string name = path.filename();
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  return ends_with_digest(name) &&
         (has("crash-") || has("timeout-") || has("leak-") || has("oom-"));
}

std::vector<Case> cases_of_raw_input(const fs::path& path, std::string_view bytes,
                                     Operations candidates) {
  const std::string name = path.filename();
  const auto named = [&](const Operation* op) {
    return lies_in_folder_of(path, op->name()) || name.find(op->name()) != std::string::npos;
  };
  const bool any_named = std::any_of(candidates.begin(), candidates.end(), named);
  std::vector<Case> cases;
  for (const Operation* op : candidates) {
    if (any_named && !named(op)) continue;
    Case c = case_from_bytes(*op, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
    // Only a digest is sure to differ from the names in other folders.
    c.id = std::string(op->name()) + "/raw/" +
           (ends_with_digest(name) ? name : path.lexically_normal().string());
    // The fuzzer may have died in the call before, and of a case only the last call is judged.
    for (const Case& earlier : c.after) cases.emplace_back(earlier).id = c.id + "/first";
    cases.push_back(std::move(c));
  }
  return cases;
}

}  // namespace tensorvet
