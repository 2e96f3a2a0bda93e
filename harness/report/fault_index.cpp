#include "report/fault_index.hpp"

#include <algorithm>

#include "core/files/json.hpp"
#include "triage/key_file.hpp"

namespace tensorvet {
namespace {

bool has_keys(const Record& record) {
  return std::ranges::none_of(record.findings, [](const auto& f) { return f.keys.empty(); });
}

std::string text_of(const Key& key) {
  return key.op ? key.only_case + std::string(key.op->name()) + to_pretty(to_json(key))
                : key.only_case;
}

}  // namespace

FaultIndex::FaultIndex(const Record& record, const Record& other)
    : exact_(has_keys(record) && has_keys(other)) {
  for (const FindingRecord& finding : record.findings) {
    for (Key& key : keys_of(finding, true)) {
      if (texts_.insert(text_of(key)).second)
        keys_[{key.op, key.only_case}].push_back(std::move(key));
    }
  }
}

std::vector<Key> FaultIndex::keys_of(const FindingRecord& finding, bool as_fault) const {
  // One run may find a default, such as mode=linear, to be needed where the other did not test it.
  // So a finding that is looked up is taken to need all that its case has.
  const Operation* const op = finding.c ? finding.c->op : nullptr;
  const FeatureSet shown =
      op && !as_fault ? op->features(*finding.c, finding.element) : FeatureSet();
  std::vector<Key> keys = finding.keys;
  if (exact_) {
    keys[0].needs.features |= shown;
    return keys;
  }
  Needs needs{shown};
  for (const std::string& name : finding.features.value_or(std::vector<std::string>())) {
    if (const auto bit = op ? op->feature_named(name) : std::nullopt) needs.features.set(*bit);
  }
  keys.clear();
  for (const std::string& kind : as_fault ? finding.kinds : std::vector{finding.kind}) {
    const std::string head = finding.op + " " + kind;
    // One that needs no feature is told from others by its rule.
    const bool by_rule = needs.features.none();
    if (!as_fault || !by_rule) keys.push_back({.op = op, .needs = needs, .only_case = head});
    if (!as_fault || by_rule) keys.push_back({.only_case = head + " " + finding.rule});
  }
  return keys;
}

bool FaultIndex::has(const FindingRecord& finding) const {
  return std::ranges::any_of(keys_of(finding, false), [&](const Key& key) {
    const auto alike = keys_.find({key.op, key.only_case});
    return alike != keys_.end() && std::ranges::any_of(alike->second, [&](const Key& fault) {
             return is_same_fault(fault, key);
           });
  });
}

}  // namespace tensorvet
