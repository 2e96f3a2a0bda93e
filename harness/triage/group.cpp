#include "triage/group.hpp"

#include <algorithm>
#include <cmath>
#include <set>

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

bool strays(const Witness& w) { return w.cause.strays(); }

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
std::set<std::string_view> keys_of(const Operation& op, const FeatureSet& set) {
  std::set<std::string_view> keys;
  for (size_t i = 0; i < op.spec().features.size(); ++i) {
    if (set[i]) keys.insert(op.spec().features[i].key());
  }
  return keys;
}

std::set<std::string_view> needed_keys(const Witness& w, Aspect aspect) {
  return keys_of(w.op(), needed(w, aspect));
}

/// Whether one needs all that the other does of that aspect.
bool agree_on(Aspect aspect, const Witness& a, const Witness& b) {
  const FeatureSet one = needed(a, aspect);
  const FeatureSet other = needed(b, aspect);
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
  const bool other_axes = !one.empty() && ((a.signature ^ b.signature) & a.op().sizes()).any();
  return (one != other || other_axes) && !lenient;
}

Ruling by_stops(const Finding& a, const Finding& b) {
  bool apart = true;
  bool always_same = true;
  for (const Witness& one : a.witnesses) {
    for (const Witness& other : b.witnesses) {
      const Cause& x = one.cause;
      const Cause& y = other.cause;
      const bool stops = x.symptom.is_stop() && y.symptom.is_stop();
      // An exception that comes out of native code has only the line of the call into that.
      const bool telling = x.site.depth() > 1 || !x.symptom.is(Fault::Type::kInternalError);
      const bool same = stops && telling && x.symptom == y.symptom && x.site.is_same_as(y.site);
      if (same && is_unchecked(a) == is_unchecked(b)) return Kinship::kSame;
      always_same &= same;
      apart &= stops && x.site.is_on_other_line(y.site);
    }
  }
  if (always_same) return Kinship::kSame;
  // Where a check is missing, the input trips whatever comes next.
  if (!apart || (is_unchecked(a) && is_unchecked(b))) return std::nullopt;
  // One extreme input can trip each type's own code in another place.
  const FeatureSet differences = a.example.signature ^ b.example.signature;
  if (needed(a.example, Aspect::kExtreme).any() && differences.any() &&
      contains(a.op().features_about(Aspect::kType), differences)) {
    return same_if(a.example.cause.symptom == b.example.cause.symptom);
  }
  return Kinship::kApart;
}

/// A refused launch or a race can show in any way, and on any branch.
Ruling by_kernels(const Witness& a, const Witness& b) {
  const std::optional<KernelReport>& one = a.trial.observation.kernel;
  const std::optional<KernelReport>& other = b.trial.observation.kernel;
  if (!one || !other) return std::nullopt;
  // A kernel's own memory has one size, whatever features make it too small.
  if (a.cause.symptom.is(Fault::Type::kKernelAccess) && b.cause.symptom == a.cause.symptom &&
      one->memory == other->memory && a.cause.site.is_on_same_line(b.cause.site)) {
    return Kinship::kSame;
  }
  if (!one->explains() || !other->explains()) return std::nullopt;
  const auto is_refusal = [](const KernelReport& r) {
    return r.event == KernelReport::Event::kRefusedLaunch;
  };
  if (is_refusal(*one) != is_refusal(*other)) return Kinship::kApart;
  if (is_refusal(*one)) return same_if(one->is_empty_launch() == other->is_empty_launch());
  // Which of a race's two lines comes second depends on the order.
  return a.cause.site.is_in_other_function(b.cause.site) && one->memory != other->memory
             ? Ruling()
             : Kinship::kSame;
}

/// Of two operations, only the code that both call can have one fault.
bool share_a_stop(const Finding& a, const Finding& b) {
  return std::ranges::any_of(a.witnesses, [&](const Witness& one) {
    return std::ranges::any_of(b.witnesses, [&](const Witness& other) {
      return one.cause.symptom.is_stop() && one.cause.symptom == other.cause.symptom &&
             one.cause.site.depth() > 1 && one.cause.site.is_same_as(other.cause.site);
    });
  });
}

/// A step of the protocol is mostly one piece of code, whichever tensor passes through it.
Ruling by_protocol(const Witness& a, const Witness& b) {
  const Symptom& one = a.cause.symptom;
  const Symptom& other = b.cause.symptom;
  if (one.is_after_release() && other.is_after_release()) {
    return a.cause.site.is_same_as(b.cause.site) ? Ruling(Kinship::kSame) : std::nullopt;
  }
  if (one.mismatch != Mismatch::kEvent || other.mismatch != Mismatch::kEvent) return std::nullopt;
  // Where an array and its export share memory, either may be the one to show its loss.
  const auto loses_data = [](Event e) {
    return e == Event::kDataGone || e == Event::kArrayDamaged;
  };
  if (loses_data(one.event) && loses_data(other.event)) return Kinship::kSame;
  if (one.event != other.event) return Kinship::kApart;
  if (one.event != Event::kNeverDeleted) return Kinship::kSame;
  // An import has many ways out, and can forget the deleter on each.
  const auto refuses = [](const Witness& w) {
    return w.trial.observation.ending == Ending::kRejected;
  };
  return refuses(a) && refuses(b) ? Ruling(Kinship::kSame) : std::nullopt;
}

Ruling by_diagnoses(const Witness& a, const Witness& b, const Policy& policy) {
  if (a.cause.mistake && b.cause.mistake) {
    // On some cases one form of a mistake cannot be told from another.
    return same_if(a.cause.mistake->id == b.cause.mistake->id &&
                   (a.cause.mistake == b.cause.mistake || a.cause.accounts_for(b.trial, policy) ||
                    b.cause.accounts_for(a.trial, policy)));
  }
  if (!a.cause.mistake && !b.cause.mistake) return std::nullopt;
  const Witness& diagnosed = a.cause.mistake ? a : b;
  const Witness& other = a.cause.mistake ? b : a;
  // A mistake explains values, and says nothing of the steps of the exchange that carried them.
  if (other.cause.symptom.is_of_exchange() && other.cause.symptom != diagnosed.cause.symptom) {
    return Kinship::kApart;
  }
  if (diagnosed.cause.accounts_for(other.trial, policy)) return Kinship::kSame;
  // Where a mistake in addressing leads cannot always be worked out.
  return strays(other) && needed(diagnosed, Aspect::kStorage).any() ? Ruling() : Kinship::kApart;
}

/// One wrong index reads outside an input, and writes outside its gradient.
bool strays_with_its_gradient(const Witness& input, const Witness& gradient) {
  const Operation::Spec& spec = input.op().spec();
  const Fault& read = input.cause.fault;
  const Fault& write = gradient.cause.fault;
  return spec.gives_gradients && read.type == Fault::Type::kStrayAccess &&
         write.type == read.type && write.tensor == spec.inputs.size() + read.tensor &&
         (read.offset < 0) == (write.offset < 0) &&
         ((input.signature ^ gradient.signature) & ~input.op().features_about(Aspect::kBranch))
             .none() &&
         (input.signature & gradient.signature).any();
}

/// One wrong position spoils every gradient, and the first of them that is not free shows it.
bool spoils_both_gradients(const Witness& a, const Witness& b) {
  const Symptom& one = a.cause.symptom;
  const Symptom& other = b.cause.symptom;
  return one.mismatch == Mismatch::kWrongValue && other.mismatch == one.mismatch &&
         one.output != other.output && needed(a, Aspect::kExtreme).any() &&
         roots_of(a) == roots_of(b) && needed(a, Aspect::kType) == needed(b, Aspect::kType);
}

/// The first gradient is a sum. Where it is not cleared, its poison stays or is added to.
bool leaves_sum_uncleared(const Witness& w) {
  const Operation::Spec& spec = w.op().spec();
  const Verdict& verdict = w.trial.verdict;
  const Observation& seen = w.trial.observation;
  // The poison of inputs is NaN, and that of outputs is not.
  const bool adds =
      w.cause.stray && verdict.element && verdict.output == 0 && !std::isnan(verdict.value);
  const bool stays = seen.has(Fault::Type::kUnwritten) && seen.fault.tensor == spec.inputs.size();
  return spec.gives_gradients && (adds || stays) && needed(w, Aspect::kStorage).none();
}

/// A bad address may be used in any line, and a line may be given bad addresses for many reasons.
/// So the line tells only where the inputs do not.
Ruling by_addresses(const Witness& a, const Witness& b, const Evidence& evidence) {
  if (!strays(a) || !strays(b)) return std::nullopt;
  if (strays_with_its_gradient(a, b) || strays_with_its_gradient(b, a)) return Kinship::kSame;
  const bool both_rooted = roots_of(a).any() && roots_of(b).any();
  if (both_rooted) {
    const auto one = needed_keys(a, Aspect::kStorage);
    const auto other = needed_keys(b, Aspect::kStorage);
    const bool nested = std::ranges::includes(one, other) || std::ranges::includes(other, one);
    const bool alike = needed_keys(a, Aspect::kExtreme) == needed_keys(b, Aspect::kExtreme) &&
                       agree_on(Aspect::kExtreme, a, b);
    if (nested && alike && agree_on(Aspect::kType, a, b)) return Kinship::kSame;
  }
  const Site& here = a.cause.site;
  const Site& there = b.cause.site;
  if (a.cause.is_other_access(b.trial) || here.is_in_other_function(there)) {
    return both_rooted ? Ruling() : Kinship::kApart;
  }
  if (both_rooted || here.is_on_other_line(there)) return std::nullopt;
  const FeatureSet roots = roots_of(a) | roots_of(b);
  if (roots.none()) return Kinship::kSame;
  const FeatureSet branch = (roots_of(a).any() ? b : a).signature;
  const bool on_same_branch = branch.any() && contains(a.signature & b.signature, branch);
  if (!here.is_on_same_line(there) || on_same_branch) return std::nullopt;
  const bool incidental =
      evidence.is_ample(a.op(), roots) && !evidence.stands_out(a.op(), roots, {});
  return incidental ? Kinship::kLikely : Kinship::kApart;
}

double bulk_of(const Witness& w) {
  double product = 1;
  for (const int64_t size : w.op().sizes_of(w.trial.c)) product *= static_cast<double>(size);
  return product;
}

/// Whether `narrow` is one more way to the fault of `wide`.
Kinship as_instance(const Witness& narrow, const Witness& wide, bool alike,
                    const Evidence& evidence) {
  const Operation& op = wide.op();
  const FeatureSet& own = narrow.signature;
  FeatureSet core = wide.signature;
  if ((own & op.triggers()) == (core & op.triggers())) return Kinship::kSame;
  const FeatureSet roots = roots_of(wide);
  const bool same_code = contains(needed(wide, Aspect::kType), needed(narrow, Aspect::kType));
  if (roots.any() && (same_code || evidence.is_ample(op, core)))
    core &= ~op.features_about(Aspect::kBranch);
  // An empty case has no size to speak of.
  const bool empty = std::ranges::any_of(narrow.trial.c.inputs, &Tensor::empty);
  if (empty) core &= ~op.sizes();
  // One extent can stand in for another, but a fault that needs many elements needs them somewhere.
  if (!empty && roots.none() && narrow.shrunk && 2 * bulk_of(narrow) < bulk_of(wide)) {
    return Kinship::kApart;
  }
  if (!contains(own | narrow.trial.features(), core)) return Kinship::kApart;

  const FeatureSet extra = own & op.triggers() & ~wide.signature;
  const bool other_route_to_size = contains(op.sizes(), extra) && (core & op.sizes()).any();
  // The same type, and a value that is only further out.
  const bool further = needed(wide, Aspect::kType).any() &&
                       needed(wide, Aspect::kType) == needed(narrow, Aspect::kType) &&
                       std::ranges::includes(keys_of(op, wide.signature), keys_of(op, extra));
  const bool other_branch = roots.any() && contains(op.features_about(Aspect::kBranch), extra);
  const bool misread_further = needed(wide, Aspect::kStorage).any() && !strays(wide) &&
                               strays(narrow) && needed(narrow, Aspect::kExtreme).none();
  if (!narrow.shrunk || other_route_to_size || misread_further) return Kinship::kSame;
  if (!alike) return Kinship::kApart;
  if (other_branch || further) return Kinship::kSame;
  // A stray access shows in any way. Otherwise, another fault's failures would skew the rates.
  std::optional<Mismatch> only;
  const Mismatch shown = narrow.cause.symptom.mismatch;
  if (!strays(narrow) && !strays(wide) && shown == wide.cause.symptom.mismatch) only = shown;
  return evidence.stands_out(op, own, core, only) ? Kinship::kApart : Kinship::kLikely;
}

/// An index that is one too large leaves a tensor in its last row, and takes a wrong element in
/// the others.
Ruling by_misreads(const Finding& stray, const Witness& value, const Evidence& evidence) {
  const bool is_value = value.cause.symptom.mismatch == Mismatch::kWrongValue && !strays(value);
  if (!is_value || !strays(stray.example) || !value.shrunk || value.cause.mistake) return {};
  if (roots_of(value).any() || roots_of(stray.example).any()) return {};
  if (!value.cause.misreads) return Kinship::kApart;
  const FeatureSet own = value.trial.features() | evidence.in_every_case(value.op());
  return same_if(std::ranges::any_of(stray.witnesses, [&](const Witness& witness) {
    return contains(own, witness.signature & ~value.op().sizes());
  }));
}

/// Who takes an odd dtype for another one also takes its elements to be of another size.
bool strays_by_its_type(const Witness& stray, const Witness& mistyped) {
  return strays(stray) && mistyped.cause.symptom.mismatch == Mismatch::kWrongDType &&
         roots_of(mistyped).any() && roots_of(stray) == roots_of(mistyped);
}

/// Whether two failures on different branches are too much alike to be two faults.
bool are_twins(const Witness& a, const Witness& b, const Evidence& evidence) {
  if (roots_of(a) != roots_of(b) || !agree_on(Aspect::kType, a, b)) return false;
  if (a.is_slight() && b.is_slight()) return true;
  if (roots_of(a).any()) return false;
  const FeatureSet shared = a.signature & b.signature & a.op().triggers() &
                            a.op().features_about(Aspect::kBranch) &
                            ~evidence.in_every_case(a.op());
  // The rarer a symptom, the less two failures need to have in common.
  const size_t enough = a.cause.symptom.is(Fault::Type::kUnwritten) ? 1 : 3;
  const bool nested = contains(a.signature, b.signature) || contains(b.signature, a.signature);
  return a.cause.symptom == b.cause.symptom && shared.count() >= enough && !nested;
}

}  // namespace

Kinship kinship_of(const Finding& a, const Finding& b, const Evidence& evidence,
                   const Policy& policy) {
  const Witness& one = a.example;
  const Witness& other = b.example;
  if (one.recurrence == Recurrence::kSingular || other.recurrence == Recurrence::kSingular) {
    return Kinship::kApart;
  }
  if (&a.op() != &b.op()) return same_if(share_a_stop(a, b));
  if (const Ruling ruling = by_kernels(one, other)) return *ruling;
  const bool symptoms_agree = any_symptoms(a, b, could_share_cause) ||
                              any_symptoms(a, b, both_refuse) ||
                              (is_unchecked(a) && is_unchecked(b));
  if (strays_by_its_type(one, other) || strays_by_its_type(other, one)) return Kinship::kSame;
  if (leaves_sum_uncleared(one) && leaves_sum_uncleared(other)) return Kinship::kSame;
  if (one.overflows_like(other) || other.overflows_like(one)) return Kinship::kSame;
  // A yes or a no is worked out from the descriptor alone.
  if (a.op().spec().predicate && strays(one) != strays(other)) return Kinship::kApart;
  if (one.depends_on_history() || other.depends_on_history()) {
    return same_if(one.depends_on_history() && other.depends_on_history() && symptoms_agree);
  }
  if (const Ruling ruling = by_stops(a, b)) return *ruling;
  if (const Ruling ruling = by_protocol(one, other)) return *ruling;
  if (const Ruling ruling = by_diagnoses(one, other, policy)) return *ruling;
  if (!symptoms_agree || need_other_sizes(one, other)) return Kinship::kApart;
  // Whatever else is wrong, to use an invalid input is a fault of its own.
  if (strays(one) && strays(other) && is_unchecked(a) != is_unchecked(b)) return Kinship::kApart;
  if (const Ruling ruling = by_addresses(one, other, evidence)) return *ruling;
  if (const Ruling ruling = by_misreads(a, other, evidence)) return *ruling;
  if (const Ruling ruling = by_misreads(b, one, evidence)) return *ruling;
  if (are_twins(one, other, evidence) || spoils_both_gradients(one, other)) return Kinship::kSame;
  const bool alike = any_symptoms(a, b, look_alike) || any_symptoms(a, b, both_refuse);
  return std::max(as_instance(one, other, alike, evidence),
                  as_instance(other, one, alike, evidence));
}

bool is_interplay(const Finding& finding, const Finding& a, const Finding& b) {
  const Operation& op = finding.op();
  const Mistake* const mistake = a.example.cause.mistake;
  if (&a.op() != &op || &b.op() != &op || !mistake || finding.example.cause.mistake) return false;
  const auto meets = [&](const Finding& other, const Case& c, const FeatureSet& features) {
    // A plain feature of a shrunk case may be there only to keep out of the other fault's way.
    const Traits traits{&op, features | ~op.triggers(), op.sizes_of(c)};
    return std::ranges::any_of(other.witnesses, [&](const Witness& w) {
      return w.recurrence == Recurrence::kAlone &&
             (w.cause.mistake ? w.cause.covers(traits) : w.cause.covers_fully(traits));
    });
  };
  return std::ranges::all_of(finding.witnesses, [&](const Witness& witness) {
    const Case& c = witness.trial.c;
    const FeatureSet given = op.features(c);
    const FeatureSet taken = op.features(op.as_taken(*mistake, c));
    const bool shows_as_either =
        could_share_cause(witness.cause.symptom, a.example.cause.symptom) ||
        could_share_cause(witness.cause.symptom, b.example.cause.symptom);
    return witness.recurrence != Recurrence::kSingular && shows_as_either && meets(a, c, given) &&
           meets(b, c, given | taken);
  });
}

}  // namespace tensorvet
