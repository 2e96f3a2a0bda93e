#include "core/finding.hpp"

#include <algorithm>

#include "core/complexity.hpp"

namespace tensorvet {
namespace {

bool breaks_safety(Kind kind) {
  return kind == Kind::kMemory || kind == Kind::kCrash || kind == Kind::kTimeout;
}

/// Of two ways in which one fault shows, the worse is the one to report.
int severity_of(const Finding& finding) {
  if (finding.sort == Finding::Sort::kUnrepeatable) return 0;
  if (finding.kind() == Kind::kMemory) return 3;
  return breaks_safety(finding.kind()) ? 2 : 1;
}

bool symptoms_agree(const Finding& a, const Finding& b) {
  // Where a check is missing, anything may happen next.
  const auto unchecked = [](const Finding& f) {
    return (f.kind() == Kind::kMissingError || breaks_safety(f.kind())) &&
           !f.op().expect(f.example.c).elements;
  };
  if (unchecked(a) && unchecked(b)) return true;
  return std::any_of(a.symptoms.begin(), a.symptoms.end(), [&](const std::string& symptom) {
    return std::any_of(b.symptoms.begin(), b.symptoms.end(),
                       [&](const std::string& other) { return could_share_cause(symptom, other); });
  });
}

bool look_alike(const Finding& a, const Finding& b) {
  return std::any_of(a.symptoms.begin(), a.symptoms.end(), [&](const std::string& symptom) {
    return b.symptoms.contains(symptom) ||
           (is_bad_address(symptom) &&
            std::any_of(b.symptoms.begin(), b.symptoms.end(), is_bad_address));
  });
}

/// Whether `narrow` is one more way to the fault of `wide`.
bool is_instance_of(const Finding& narrow, const Finding& wide, const Evidence& evidence) {
  const Operation& op = wide.op();
  if ((narrow.signature & op.triggers()) == (wide.signature & op.triggers())) return true;
  const FeatureSet plain = narrow.example.features() & ~op.triggers();
  if (!contains(narrow.signature | plain, wide.signature)) return false;
  const FeatureSet extra = narrow.signature & op.triggers() & ~wide.signature;
  const bool other_route_to_size =
      contains(op.sizes(), extra) && (wide.signature & op.sizes()).any();
  if (!narrow.shrunk || other_route_to_size) return true;
  return look_alike(narrow, wide) && !evidence.stands_out(op, narrow.signature, wide.signature);
}

}  // namespace

const Rule& Finding::rule() const {
  if (named_rule) return *named_rule;
  const Operation::Spec& spec = op().spec();
  // Of the triggers, only those that the failure needs may explain it.
  FeatureSet features = example.features();
  if (sort == Sort::kPlain) features &= signature | ~op().triggers();
  const Rule& rule = op().rule_for(features);
  const bool plain = std::count(spec.plain_rules.begin(), spec.plain_rules.end(), &rule) != 0;
  return plain && breaks_safety(kind()) ? *spec.rules.back() : rule;
}

bool Finding::covers(const Operation& other_op, const FeatureSet& features) const {
  return sort == Sort::kPlain && &op() == &other_op && contains(features, signature);
}

bool Finding::same_cause(const Finding& other, const Evidence& evidence) const {
  if (&op() != &other.op() || sort == Sort::kSingular || other.sort == Sort::kSingular)
    return false;
  if (depends_on_history() || other.depends_on_history()) {
    return depends_on_history() && other.depends_on_history();
  }
  return symptoms_agree(*this, other) &&
         (is_instance_of(*this, other, evidence) || is_instance_of(other, *this, evidence));
}

void Finding::absorb(Finding other) {
  const auto rank = [](const Finding& f) {
    return std::tuple(!f.shrunk, (f.signature & f.op().triggers()).count(), -severity_of(f),
                      complexity_of(f.example.c));
  };
  const bool better = rank(other) < rank(*this);
  if (((signature ^ other.signature) & op().triggers()).none()) {
    signature &= other.signature;
  } else if (better) {
    signature = other.signature;
  }
  if (better) {
    example = std::move(other.example);
    sort = other.sort;
    notes = std::move(other.notes);
  }
  symptoms.merge(other.symptoms);
  shrunk |= other.shrunk;
  count += other.count;
  cost += other.cost;
  ids.insert(ids.end(), other.ids.begin(), other.ids.end());
}

}  // namespace tensorvet
