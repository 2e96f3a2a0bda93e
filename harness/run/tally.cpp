#include "run/tally.hpp"

#include <algorithm>
#include <bit>

namespace tensorvet {
namespace {

/// A plug-in may put a case's particulars into its reason, so their number is limited.
constexpr size_t kMaxReasons = 200;

size_t bulk_of(const Case& c) {
  size_t bulk = 0;
  for (const Tensor& tensor : c.inputs) {
    bulk += tensor.rank() + tensor.data.size() + static_cast<size_t>(storage_size(tensor));
  }
  return bulk;
}

void add_reading(std::vector<Tally::ReadingSeen>& all, const ReadingRef& reading, const Case& c) {
  auto seen = std::find_if(all.begin(), all.end(), [&](auto& s) { return s.reading == reading; });
  if (seen == all.end()) seen = all.insert(all.end(), {reading, c});
  if (!c.id.empty()) seen->ids.push_back(c.id);
  if (bulk_of(c) < bulk_of(seen->example)) seen->example = c;
}

}  // namespace

void Tally::add(const Case& c, const FeatureSet& features, const Verdict& verdict) {
  if (verdict.kind == Kind::kPassed && invalid.contains(c.id)) {
    return add(c, features, Verdict::unsupported({UnsupportedReason::Type::kInvalidCase}));
  }
  if (verdict.is_heavy()) {
    ++cases;
    ++heavy;
    ++operations.try_emplace(c.op, *c.op).first->second.heavy;
    if (!c.id.empty()) named.emplace_back(c.id, verdict.kind);
    return;
  }
  const Operation::Spec& spec = c.op->spec();
  const auto count = [&](Counts& counts) {
    counts.passed += verdict.kind == Kind::kPassed;
    counts.unsupported += verdict.kind == Kind::kUnsupported;
    counts.judged += verdict.kind != Kind::kUnsupported;
  };
  ++cases;
  count(total);
  elements_judged += verdict.elements_judged;
  elements_free += verdict.elements_free;

  OperationCounts& op = operations.try_emplace(c.op, *c.op).first->second;
  ++op.cases;
  op.judged += verdict.kind != Kind::kUnsupported;
  op.results += verdict.kind == Kind::kPassed && verdict.gave_result;
  op.undeclared += verdict.why_unsupported.type == UnsupportedReason::Type::kUndeclared;
  op.declined += verdict.mismatch == Mismatch::kWithdrawn;
  op.with_elements += verdict.elements_judged > 0;
  op.constrained += verdict.elements_judged > verdict.elements_free;
  op.limits.add(features, verdict);
  // Every case exercises the rule on safety.
  std::array<const Rule*, FeatureSet().size() + 1> touched;
  touched[0] = spec.safety;
  auto* touched_end = touched.begin() + 1;
  const auto touch = [&](const Rule* rule) {
    if (std::find(touched.begin(), touched_end, rule) == touched_end) *touched_end++ = rule;
  };
  for (size_t base = 0; base < features.size(); base += 64) {
    uint64_t word = (features >> base & FeatureSet(UINT64_MAX)).to_ullong();
    for (; word != 0; word &= word - 1) {
      const size_t i = base + static_cast<size_t>(std::countr_zero(word));
      ++op.features[i];
      op.taken[i] += verdict.gave_result && verdict.kind == Kind::kPassed;
      op.failed[i] += verdict.failed();
      if (spec.features[i].rule) touch(spec.features[i].rule);
    }
  }
  for (const std::string& id : c.rules) {
    if (const Rule* rule = rule_named({&c.op, 1}, id)) touch(rule);
  }
  std::for_each(touched.begin(), touched_end, [&](const Rule* rule) { count(rules[rule]); });

  if (verdict.kind == Kind::kUnsupported) {
    const std::pair key(c.op, verdict.why_unsupported);
    ++(reasons.size() < kMaxReasons || reasons.contains(key) ? reasons[key] : other_reasons);
  }
  if (verdict.kind == Kind::kPassed) {
    for (const ReadingRef& reading : verdict.readings) add_reading(readings, reading, c);
  }
  if (!c.id.empty()) named.emplace_back(c.id, verdict.kind);
  if (verdict.oracle_disagrees && !c.op->is_generic()) disputed.push_back(c.id);
}

Coverage::Coverage(const Tally& tally)
    : tally_(tally), kinds_(tally.named.begin(), tally.named.end()) {}

Outcome Coverage::of(const Operation& op) const {
  const auto found = tally_.operations.find(&op);
  if (found == tally_.operations.end()) return Outcome::kNoCase;
  const Tally::OperationCounts& counts = found->second;
  if (counts.judged > 0)
    return counts.judged > counts.declined ? Outcome::kJudged : Outcome::kDeclined;
  return counts.undeclared == counts.cases + counts.heavy ? Outcome::kUndeclared
                                                          : Outcome::kUnsupported;
}

Outcome Coverage::of(std::span<const Rule* const> rules) const {
  Outcome outcome = Outcome::kNoCase;
  for (const Rule* rule : rules) {
    const auto found = tally_.rules.find(rule);
    if (found == tally_.rules.end()) continue;
    if (found->second.judged > 0) return Outcome::kJudged;
    outcome = Outcome::kUnsupported;
  }
  return outcome;
}

Outcome Coverage::of(std::span<const std::string> ids) const {
  Outcome outcome = Outcome::kNoCase;
  for (const std::string& id : ids) {
    const auto found = kinds_.find(id);
    if (found == kinds_.end()) continue;
    if (found->second != Kind::kUnsupported) return Outcome::kJudged;
    outcome = Outcome::kUnsupported;
  }
  return outcome;
}

}  // namespace tensorvet
