#include "report/known.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/files.hpp"
#include "core/json.hpp"

namespace tensorvet {
namespace {

/// The entries of a key that holds one string or a list of them.
std::vector<Node> one_or_many(const Node& entry, std::string_view key) {
  const std::optional<Node> node = entry.find(key);
  if (!node) return {};
  if (!node->json().is_array()) return {*node};
  std::vector<Node> items;
  items.reserve(node->size());
  for (size_t i = 0; i < node->size(); ++i) items.push_back(node->item(i));
  return items;
}

[[noreturn]] void fail_unknown(const Node& node, std::string_view what, std::string_view hint) {
  node.fail(fmt::format("is \"{}\", which is not {}; {}", node.text(), what, hint));
}

}  // namespace

void KnownFailures::read(const std::filesystem::path& path, Operations operations) {
  const Json json = parse_json(read_file(path), path.string());
  const Node root(json, path.string());
  root.check_format();
  root.allow_keys({"format", "note", "known"});
  const Node entries = root.at("known");
  for (size_t i = 0; i < entries.size(); ++i) {
    const Node entry = entries.item(i);
    entry.allow_keys({"reason", "id", "op", "rule", "kind", "features", "after"});
    Pattern pattern{.reason = entry.at("reason").text()};
    if (pattern.reason.empty()) entry.at("reason").fail("is empty");
    for (const Node& id : one_or_many(entry, "id")) by_id_[id.text()] = pattern.reason;

    const std::optional<Node> rule = entry.find("rule");
    const std::optional<Node> op = entry.find("op");
    if (!rule && !op) {
      const bool narrowed = entry.find("kind") || entry.find("features") || entry.find("after");
      if (entry.find("id") && !narrowed) continue;
      entry.fail(R"(needs a "rule" or an "op", or else only an "id")");
    }
    if (rule) {
      pattern.rule = rule_named(operations, rule->text());
      if (!pattern.rule) fail_unknown(*rule, "a rule", "see `tensorvet list rules`");
      const std::string_view id = pattern.rule->id;
      pattern.op = operation_named(operations, id.substr(0, id.find('.')));
    }
    if (op) {
      const Operation* named = operation_named(operations, op->text());
      if (!named) fail_unknown(*op, "an operation", "see `tensorvet list operations`");
      if (rule && named != pattern.op) op->fail("is not the operation of its rule");
      pattern.op = named;
    }
    for (const Node& kind : one_or_many(entry, "kind")) {
      if (!kind_named(kind.text())) fail_unknown(kind, "a kind", "results name each finding's");
      pattern.kinds.push_back(*kind_named(kind.text()));
    }
    for (const Node& feature : one_or_many(entry, "features")) {
      const std::optional<size_t> bit = pattern.op->feature_named(feature.text());
      if (!bit)
        fail_unknown(feature, "a feature of this operation", "see `tensorvet list features`");
      pattern.features.set(*bit);
    }
    if (const auto after = entry.find("after")) pattern.only_after_calls = after->boolean();
    patterns_.push_back(std::move(pattern));
  }
}

const std::string* KnownFailures::reason_for(const std::string& case_id) const {
  const auto found = by_id_.find(case_id);
  return found == by_id_.end() ? nullptr : &found->second;
}

const std::string* KnownFailures::reason_for(const Finding& finding) const {
  for (const Pattern& pattern : patterns_) {
    if (pattern.only_after_calls && !finding.depends_on_history()) continue;
    const bool kind_fits =
        pattern.kinds.empty() ||
        std::count(pattern.kinds.begin(), pattern.kinds.end(), finding.kind()) != 0;
    if (pattern.op == &finding.op() && kind_fits &&
        (!pattern.rule || pattern.rule == &finding.rule()) &&
        contains(finding.example.features(), pattern.features)) {
      return &pattern.reason;
    }
  }
  return nullptr;
}

}  // namespace tensorvet
