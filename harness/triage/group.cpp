#include "triage/group.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

using Aspect = Feature::Aspect;
/// Nothing where one way of comparing does not tell.
using Ruling = std::optional<Kinship>;

Kinship same_if(bool same) { return same ? Kinship::kSame : Kinship::kApart; }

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

/// Whether a refusal is wrong, or only its class, depends on the case and not on the fault.
bool both_refuse(const Symptom& a, const Symptom& b) {
  const auto refuses = [](const Symptom& s) {
    return s.mismatch == Mismatch::kRejectsValid || s.mismatch == Mismatch::kWrongErrorClass;
  };
  return refuses(a) && refuses(b);
}

bool strays(const Witness& w) { return w.cause.stray || w.cause.symptom.is_bad_address(); }

/// Where a check is missing, anything may happen next.
bool is_unchecked(const Finding& f) {
  const Kind kind = f.kind();
  return (kind == Kind::kMissingError || kind == Kind::kMemory || kind == Kind::kCrash ||
          kind == Kind::kTimeout) &&
         !f.op().expect(f.example.trial.c).may_succeed();
}

FeatureSet needed(const Witness& w, Aspect aspect) {
  return w.signature & w.op().features_about(aspect);
}

/// The needed features that point to a cause by themselves, whichever branch it shows on.
FeatureSet roots_of(const Witness& w) {
  return needed(w, Aspect::kStorage) | needed(w, Aspect::kExtreme);
}

/// Without the values: `x.strides` for both `x.strides=zero` and `x.strides=negative`.
std::set<std::string_view> needed_keys(const Witness& w, Aspect aspect) {
  const FeatureSet set = needed(w, aspect);
  std::set<std::string_view> keys;
  for (size_t i = 0; i < w.op().spec().features.size(); ++i) {
    if (set[i]) keys.insert(w.op().spec().features[i].key());
  }
  return keys;
}

bool types_agree(const Witness& a, const Witness& b) {
  const FeatureSet one = needed(a, Aspect::kType);
  const FeatureSet other = needed(b, Aspect::kType);
  return contains(one, other) || contains(other, one);
}

/// The sizes that a failure needs exactly, in order: all larger ones are spared.
Dims exact_sizes(const Cause& cause) {
  Dims sizes;
  for (const SizeNeed& need : cause.sizes) {
    bool exact = need.least > 2 && need.least < SizeNeed::kSmall;
    for (int64_t n = need.least + 1; exact && n <= SizeNeed::kSmall; ++n) exact = need.spares(n);
    if (exact) sizes.push_back(need.least);
  }
  std::ranges::sort(sizes);
  return sizes;
}

bool need_other_sizes(const Witness& a, const Witness& b) {
  if (a.cause.sizes.empty() || b.cause.sizes.empty()) return false;
  const Dims one = exact_sizes(a.cause);
  const Dims other = exact_sizes(b.cause);
  // A stray access gets past the end of a tensor only at some sizes.
  const bool lenient = strays(a) && strays(b) && (one.empty() || other.empty());
  return one != other && !lenient;
}

/// Whether a wrong value is close to the right one, as lost precision leaves it.
bool is_slight(const Witness& w) {
  constexpr Number kShare = 0x1p-6L;
  const Verdict& verdict = w.trial.verdict;
  if (!verdict.element || strays(w) || w.op().spec().predicate) return false;
  const Number limit = kShare * largest_value(w.trial.c.inputs[0]);
  return std::ranges::any_of(verdict.acceptable.ranges, [&](const Acceptable::Range& range) {
    return std::fabs(verdict.value - range.low) < limit;
  });
}

Ruling by_stops(const Finding& a, const Finding& b) {
  bool apart = true;
  for (const Witness& one : a.witnesses) {
    for (const Witness& other : b.witnesses) {
      const Cause& x = one.cause;
      const Cause& y = other.cause;
      const bool stops = x.symptom.is_stop() && y.symptom.is_stop();
      // An exception that comes out of native code has only the line of the call into that.
      const bool telling = x.site.depth() > 1 || !x.symptom.is(Fault::Type::kInternalError);
      if (stops && telling && x.symptom == y.symptom && x.site.is_same_as(y.site)) {
        return Kinship::kSame;
      }
      apart &= stops && x.site.is_on_other_line(y.site);
    }
  }
  // Where a check is missing, the input trips whatever comes next.
  if (!apart || (is_unchecked(a) && is_unchecked(b))) return std::nullopt;
  return Kinship::kApart;
}

Ruling by_diagnoses(const Witness& a, const Witness& b, const Policy& policy) {
  if (a.cause.mistake && b.cause.mistake) return same_if(a.cause.mistake == b.cause.mistake);
  if (!a.cause.mistake && !b.cause.mistake) return std::nullopt;
  const Witness& diagnosed = a.cause.mistake ? a : b;
  const Witness& other = a.cause.mistake ? b : a;
  if (diagnosed.cause.accounts_for(other.trial, policy)) return Kinship::kSame;
  // What a stray read yields cannot be worked out.
  return strays(other) ? Ruling() : Kinship::kApart;
}

/// A bad address may be used in any line, and a line may be given bad addresses for many reasons.
/// So the line tells only where the inputs do not.
Ruling by_addresses(const Witness& a, const Witness& b, const Evidence& evidence) {
  if (!strays(a) || !strays(b)) return std::nullopt;
  const bool both_rooted = roots_of(a).any() && roots_of(b).any();
  if (both_rooted) {
    const auto one = needed_keys(a, Aspect::kStorage);
    const auto other = needed_keys(b, Aspect::kStorage);
    const bool nested = std::ranges::includes(one, other) || std::ranges::includes(other, one);
    const bool alike = needed_keys(a, Aspect::kExtreme) == needed_keys(b, Aspect::kExtreme);
    if (nested && alike && types_agree(a, b)) return Kinship::kSame;
  }
  const Site& here = a.cause.site;
  const Site& there = b.cause.site;
  if (a.cause.is_other_access(b.trial) || here.is_in_other_function(there)) {
    return both_rooted ? Ruling() : Kinship::kApart;
  }
  if (both_rooted || !here.is_on_same_line(there)) return std::nullopt;
  const FeatureSet roots = roots_of(a) | roots_of(b);
  if (roots.none()) return Kinship::kSame;
  return evidence.stands_out(a.op(), roots, {}) ? Kinship::kApart : Kinship::kLikely;
}

/// Whether `narrow` is one more way to the fault of `wide`.
Kinship as_instance(const Finding& narrow, const Finding& wide, const Evidence& evidence) {
  const Operation& op = wide.op();
  const FeatureSet& own = narrow.example.signature;
  FeatureSet core = wide.example.signature;
  if ((own & op.triggers()) == (core & op.triggers())) return Kinship::kSame;
  const FeatureSet roots = roots_of(wide.example);
  if (roots.any()) core &= ~op.features_about(Aspect::kBranch);
  if (!contains(own | narrow.example.trial.features(), core)) return Kinship::kApart;

  const FeatureSet extra = own & op.triggers() & ~wide.example.signature;
  const bool other_route_to_size = contains(op.sizes(), extra) && (core & op.sizes()).any();
  const bool other_branch = roots.any() && contains(op.features_about(Aspect::kBranch), extra);
  const bool misread_further = needed(wide.example, Aspect::kStorage).any() &&
                               !strays(wide.example) && strays(narrow.example) &&
                               needed(narrow.example, Aspect::kExtreme).none();
  if (!narrow.example.shrunk || other_route_to_size || misread_further) return Kinship::kSame;
  if (!any_symptoms(narrow, wide, look_alike) && !any_symptoms(narrow, wide, both_refuse)) {
    return Kinship::kApart;
  }
  if (other_branch) return Kinship::kSame;
  return evidence.stands_out(op, own, core) ? Kinship::kApart : Kinship::kLikely;
}

/// Whether two failures on different branches are too much alike to be two faults.
bool are_twins(const Witness& a, const Witness& b, const Evidence& evidence) {
  if (roots_of(a) != roots_of(b) || !types_agree(a, b)) return false;
  if (is_slight(a) && is_slight(b)) return true;
  const FeatureSet shared = a.signature & b.signature & a.op().triggers();
  return a.cause.symptom.is(Fault::Type::kUnwritten) && a.cause.symptom == b.cause.symptom &&
         !contains(evidence.in_every_case(a.op()), shared);
}

}  // namespace

Kinship kinship_of(const Finding& a, const Finding& b, const Evidence& evidence,
                   const Policy& policy) {
  const Witness& one = a.example;
  const Witness& other = b.example;
  if (&a.op() != &b.op() || one.recurrence == Recurrence::kSingular ||
      other.recurrence == Recurrence::kSingular) {
    return Kinship::kApart;
  }
  const bool symptoms_agree = any_symptoms(a, b, could_share_cause) ||
                              any_symptoms(a, b, both_refuse) ||
                              (is_unchecked(a) && is_unchecked(b));
  if (one.depends_on_history() || other.depends_on_history()) {
    return same_if(one.depends_on_history() && other.depends_on_history() && symptoms_agree);
  }
  if (const Ruling ruling = by_stops(a, b)) return *ruling;
  if (const Ruling ruling = by_diagnoses(one, other, policy)) return *ruling;
  if (!symptoms_agree || need_other_sizes(one, other)) return Kinship::kApart;
  if (const Ruling ruling = by_addresses(one, other, evidence)) return *ruling;
  if (are_twins(one, other, evidence)) return Kinship::kSame;
  return std::max(as_instance(a, b, evidence), as_instance(b, a, evidence));
}

}  // namespace tensorvet
