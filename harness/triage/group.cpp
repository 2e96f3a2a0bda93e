#include "triage/group.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

template <class Relation>
bool any_symptoms(const Finding& a, const Finding& b, Relation related) {
  const auto symptoms = [](const Finding& finding) {
    std::vector<Symptom> all;
    for (const Witness& witness : finding.witnesses) {
      all.push_back(witness.cause.symptom);
      if (witness.cause.stray) all.push_back({Mismatch::kFault, Fault::Type::kStrayAccess});
    }
    return all;
  };
  const std::vector<Symptom> others = symptoms(b);
  return std::ranges::any_of(symptoms(a), [&](const Symptom& one) {
    return std::ranges::any_of(others, [&](const Symptom& other) { return related(one, other); });
  });
}

/// Where a check is missing, anything may happen next.
bool is_unchecked(const Finding& f) {
  const Kind kind = f.kind();
  return (kind == Kind::kMissingError || kind == Kind::kMemory || kind == Kind::kCrash ||
          kind == Kind::kTimeout) &&
         !f.op().expect(f.example.trial.c).may_succeed();
}

/// The sizes that a failure needs exactly, in order: larger ones are spared.
Dims exact_sizes(const Cause& cause) {
  Dims sizes;
  for (const SizeNeed& need : cause.sizes) {
    if (need.least > 2 && need.spares(need.least + 1)) sizes.push_back(need.least);
  }
  std::ranges::sort(sizes);
  return sizes;
}

bool need_other_sizes(const Cause& a, const Cause& b) {
  const Dims one = exact_sizes(a);
  const Dims other = exact_sizes(b);
  return !one.empty() && !other.empty() && one != other;
}

/// Whether `narrow` is one more way to the fault of `wide`.
bool is_instance_of(const Finding& narrow, const Finding& wide, const Evidence& evidence) {
  const Operation& op = wide.op();
  const FeatureSet& own = narrow.example.signature;
  const FeatureSet& other = wide.example.signature;
  if ((own & op.triggers()) == (other & op.triggers())) return true;
  const FeatureSet plain = narrow.example.trial.features() & ~op.triggers();
  if (!contains(own | plain, other)) return false;
  const FeatureSet extra = own & op.triggers() & ~other;
  const bool other_route_to_size = contains(op.sizes(), extra) && (other & op.sizes()).any();
  if (!narrow.example.shrunk || other_route_to_size) return true;
  if (wide.example.cause.symptom.is_bad_address() &&
      narrow.example.cause.symptom.is_bad_address() &&
      wide.example.cause.site.is_in_other_function(narrow.example.cause.site)) {
    return false;
  }
  return any_symptoms(narrow, wide, look_alike) && !evidence.stands_out(op, own, other);
}

/// Nothing where stacks do not tell.
std::optional<bool> same_stop(const Finding& a, const Finding& b) {
  bool apart = true;
  for (const Witness& one : a.witnesses) {
    for (const Witness& other : b.witnesses) {
      const Cause& x = one.cause;
      const Cause& y = other.cause;
      const bool stops = x.symptom.is_stop() && y.symptom.is_stop();
      // An exception that comes out of native code has only the line of the call into that.
      const bool telling = x.site.depth() > 1 || !x.symptom.is(Fault::Type::kInternalError);
      if (stops && telling && x.symptom == y.symptom && x.site.is_same_as(y.site)) return true;
      apart &= stops && x.site.is_on_other_line(y.site);
    }
  }
  // Where a check is missing, the input trips whatever comes next.
  if (!apart || (is_unchecked(a) && is_unchecked(b))) return std::nullopt;
  return false;
}

/// Nothing where diagnoses do not tell.
std::optional<bool> same_mistake(const Witness& a, const Witness& b, const Policy& policy) {
  if (a.cause.mistake && b.cause.mistake) return a.cause.mistake == b.cause.mistake;
  if (!a.cause.mistake && !b.cause.mistake) return std::nullopt;
  const Witness& other = a.cause.mistake ? b : a;
  if (other.cause.symptom.is_bad_address() || other.cause.stray) return std::nullopt;
  return (a.cause.mistake ? a : b).cause.accounts_for(other.trial, policy);
}

}  // namespace

bool same_cause(const Finding& a, const Finding& b, const Evidence& evidence,
                const Policy& policy) {
  const Witness& one = a.example;
  const Witness& other = b.example;
  if (&a.op() != &b.op()) return false;
  if (one.recurrence == Recurrence::kSingular || other.recurrence == Recurrence::kSingular) {
    return false;
  }
  if (one.depends_on_history() || other.depends_on_history()) {
    return one.depends_on_history() && other.depends_on_history() &&
           any_symptoms(a, b, could_share_cause);
  }
  if (const std::optional<bool> same = same_stop(a, b)) return *same;
  if (const std::optional<bool> same = same_mistake(one, other, policy)) return *same;
  if (need_other_sizes(one.cause, other.cause)) return false;
  const bool symptoms_agree =
      (is_unchecked(a) && is_unchecked(b)) || any_symptoms(a, b, could_share_cause);
  return symptoms_agree && (is_instance_of(a, b, evidence) || is_instance_of(b, a, evidence));
}

}  // namespace tensorvet
