#include "triage/key.hpp"

#include <algorithm>
#include <csignal>

#include "core/files/case_file.hpp"
#include "core/files/json.hpp"

namespace tensorvet {
namespace {

/// A wild index can land anywhere, so only an address this close to a tensor is said to be of it.
constexpr int64_t kNearBytes = 4096;

bool is_bad_address(const Trial& failure) {
  using enum Fault::Type;
  const Fault& fault = failure.observation.fault;
  if (fault.type == kSignal) {
    // In front, an empty tensor has NULL data, and a read of that is a stray access like any other.
    // A runtime gives NULL data to an empty tensor of its own too.
    const bool null =
        fault.through_null && !failure.c.op->spec().from_examples &&
        !(failure.placement.front && std::ranges::any_of(failure.c.inputs, &Tensor::empty));
    return (fault.code == SIGSEGV || fault.code == SIGBUS) && !null;
  }
  return fault.type == kStrayAccess || fault.type == kWildAccess || fault.type == kDeviceAccess ||
         fault.type == kKernelAccess || fault.type == kSanitizerReport;
}

Stop::Type type_of_stop(const Trial& failure, const Symptom& symptom) {
  using enum Stop::Type;
  if (const std::optional<Hazard> hazard = failure.observation.hazard) {
    if (hazard == Hazard::kRace) return kRace;
    return hazard == Hazard::kEmptyLaunch ? kEmptyLaunch : kRefusedLaunch;
  }
  if (symptom.mismatch == Mismatch::kWrongValue) return kRead;
  if (symptom.is(Fault::Type::kUseAfterRelease)) return kFreed;
  if (!symptom.is(Fault::Type::kStrayAccess)) return kOther;
  const Fault::Access access = failure.observation.fault.access;
  if (access == Fault::Access::kFree) return kFree;
  if (failure.observation.fault.part == Fault::Part::kFreed) return kFreed;
  if (access == Fault::Access::kUnknown) return kAccess;
  return access == Fault::Access::kRead ? kRead : kWrite;
}

std::optional<Stop> stop_of(const Trial& failure, const Symptom& symptom) {
  const Stack frames = own_frames(failure.observation.stack);
  // A hang's stack depends on when the loop was interrupted, so it is no part of the key.
  if (frames.empty() || failure.hung() || symptom.is_step()) return std::nullopt;
  Stop stop{type_of_stop(failure, symptom)};
  for (const Frame& frame : frames) {
    stop.functions.push_back(frame.function);
    stop.lines.push_back(frame.file.empty() ? static_cast<int64_t>(frame.offset) : frame.line);
  }
  const Fault& fault = failure.observation.fault;
  if (stop.is_access() && failure.observation.has(Fault::Type::kStrayAccess) &&
      fault.offset > -kNearBytes && fault.offset < fault.size + kNearBytes) {
    stop.tensor = fault.tensor;
  }
  return stop;
}

/// A compiler gives line 0 to code that it has merged from several lines.
bool lines_differ(const Stop& a, const Stop& b, size_t depth) {
  for (size_t i = 0; i < std::min({depth, a.lines.size(), b.lines.size()}); ++i) {
    if (a.lines[i] != 0 && b.lines[i] != 0 && a.lines[i] != b.lines[i]) return true;
  }
  return false;
}

/// For each size, its value if the failure needs just that one, such as a width of 5 and no more.
/// Extents of 1 and 2 are left out: most mistakes in an index show on some of those and not others.
Dims exact_sizes(const Needs& needs) {
  Dims sizes;
  for (const SizeNeed& need : needs.sizes) {
    bool exact = need.least > 2 && need.least < SizeNeed::kSmall;
    for (int64_t n = need.least + 1; exact && n <= SizeNeed::kSmall; ++n) exact = need.passes_at(n);
    sizes.push_back(exact ? need.least : 0);
  }
  return sizes;
}

/// One index is made of several extents, so any of them above 1 can show a mistake in it.
bool needs_no_less(const Key& failure, const Key& fault) {
  const Operation* const op = fault.op;
  const FeatureSet counts =
      op ? op->size_features() & ~op->features_about(Feature::Aspect::kExtreme) : FeatureSet();
  const FeatureSet& own = failure.needs.features;
  return contains((own & counts).any() ? own | counts : own, fault.needs.features);
}

/// Many faults can end in a bad access in the same function. Two are kept apart if one needs odd
/// strides or an extreme value, and the other has none of those features.
bool has_other_source(const Key& failure, const Key& fault) {
  const FeatureSet sources = fault.needs.features & cause_features(*fault.op);
  return sources.any() && (sources & failure.needs.features).none();
}

/// One faulty check refuses valid cases and gives invalid ones the wrong class, so the two are
/// alike.
Symptom as_any_refusal(Symptom symptom) {
  if (symptom.mismatch == Mismatch::kWrongErrorClass) symptom.mismatch = Mismatch::kRejectsValid;
  return symptom;
}

}  // namespace

FeatureSet cause_features(const Operation& op) {
  using enum Feature::Aspect;
  return op.features_about(kStorage) | op.features_about(kExtreme);
}

Symptom symptom_of(const Trial& failure) {
  const Verdict& verdict = failure.verdict;
  if (verdict.mismatch == Mismatch::kEvent) {
    return {.mismatch = verdict.mismatch, .event = verdict.event};
  }
  if (verdict.mismatch != Mismatch::kFault) {
    return {.mismatch = verdict.mismatch,
            .output = verdict.output,
            .stray = verdict.element && verdict.kind == Kind::kMemory};
  }
  if (is_bad_address(failure)) return {Mismatch::kFault, Fault::Type::kStrayAccess};
  const Fault& fault = failure.observation.fault;
  Symptom symptom{Mismatch::kFault, fault.type};
  if (fault.type == Fault::Type::kSignal || fault.type == Fault::Type::kExit) {
    symptom.code = fault.code;
  }
  symptom.by_allocator = fault.code == SIGABRT && failure.observation.shows_damaged_heap();
  if (fault.type == Fault::Type::kInternalError) symptom.exception = failure.observation.exception;
  return symptom;
}

bool Stop::differs_from(const Stop& other) const {
  const bool either_way =
      is_access() && other.is_access() && (type == Type::kAccess || other.type == Type::kAccess);
  if (type != other.type && !either_way) return true;
  if (tensor && other.tensor && tensor != other.tensor) return true;
  // Which of a race's two accesses comes second depends on the order of the threads.
  if (type == Type::kRace) return false;
  // One bad index is used on many lines of a function, so lines count only for an abort or the
  // like.
  return functions[0] != other.functions[0] ||
         (type == Type::kOther && lines_differ(*this, other, 1));
}

EarlierCall kind_of(const Case& earlier, const Case& last) {
  using enum EarlierCall;
  const auto differs = [&](auto field) {
    return !std::ranges::equal(earlier.inputs, last.inputs, {}, field, field);
  };
  if (earlier.op->expect(earlier).errors != 0) return kRefusable;
  if (earlier.op != last.op || earlier.attributes != last.attributes) return kOtherAttributes;
  if (differs(&Tensor::dtype)) return kOtherDTypes;
  return differs(&Tensor::shape) ? kOtherShapes : kAny;
}

EarlierCall highest_earlier_call(const Case& c) {
  EarlierCall highest = EarlierCall::kAny;
  for (const Case& earlier : c.after) highest = std::max(highest, kind_of(earlier, c));
  return highest;
}

Case without_calls_from(EarlierCall kind, Case c) {
  std::erase_if(c.after, [&](const Case& earlier) { return kind_of(earlier, c) >= kind; });
  return c;
}

bool Needs::are_met_by(const Traits& traits) const {
  if (!contains(traits.features, features)) return false;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t size = std::max<int64_t>(traits.sizes[i], 1);
    if (size < sizes[i].least || sizes[i].passes_at(size)) return false;
  }
  return true;
}

bool Needs::differ_only_in_which_extents(const Needs& other) const {
  const auto is_plain = [](const SizeNeed& need) { return need.least <= 2 && need.passing == 0; };
  const auto is_above_one = [](const SizeNeed& need) { return need.least > 1; };
  const auto wanted = std::ranges::count_if(sizes, is_above_one);
  return wanted > 0 && std::ranges::all_of(sizes, is_plain) && contains(other.features, features) &&
         std::ranges::count_if(other.sizes, is_above_one) >= wanted;
}

void Needs::widen_sizes(const Needs& other) {
  sizes.resize(std::min(sizes.size(), other.sizes.size()));
  for (size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = {std::min(sizes[i].least, other.sizes[i].least),
                sizes[i].passing & other.sizes[i].passing};
  }
}

Key Key::of(const Trial& failure) {
  const Operation& op = *failure.c.op;
  Key key{&op, symptom_of(failure)};
  key.stop = stop_of(failure, key.symptom);
  key.on_error_path = key.symptom.is_step() ? failure.observation.ending == Ending::kRejected
                                            : key.stop && !op.expect(failure.c).may_succeed();
  key.needs.features = failure.features() & op.triggers();
  key.needs.earlier = highest_earlier_call(failure.c);
  if (!failure.c.after.empty()) key.recurrence = Recurrence::kAfterCalls;
  if (failure.verdict.oracle_disagrees || failure.verdict.mismatch == Mismatch::kOtherReading) {
    key.tie_to_case(failure.c);
  }
  return key;
}

void Key::tie_to_case(const Case& c) {
  recurrence = Recurrence::kOnlyThisCase;
  only_case = to_json(c.bare()).dump(-1, ' ', false, Json::error_handler_t::replace);
  needs = {};
}

bool Key::is_placed() const {
  if (!stop) return false;
  const bool named = !stop->functions[0].empty();
  if (stop->type != Stop::Type::kOther) return named;
  // An exception that comes out of native code has only the line of the call into that.
  if (symptom.is(Fault::Type::kInternalError) && stop->functions.size() == 1) return false;
  return named || !stop->lines.empty();
}

bool Key::has_address_of(const Key& other) const {
  return op == other.op && op && op->spec().from_examples && stop && other.stop &&
         stop->is_access() && stop->functions[0].empty() && !stop->lines.empty() &&
         stop->type == other.stop->type && stop->lines == other.stop->lines;
}

bool is_same_fault(const Key& fault, const Key& failure) {
  if (fault.only_case != failure.only_case) return false;
  if (fault.has_address_of(failure) && fault.recurrence == failure.recurrence) return true;
  // Each operator is mended and tested apart, though many may end in one check.
  if (fault.op != failure.op && fault.op && fault.op->spec().from_examples) return false;
  if (fault.mistake && fault.mistake == failure.mistake) return true;
  // A fault that shows only on invalid input does not account for a failure on valid input.
  if (fault.on_error_path && !failure.on_error_path) return false;
  if (fault.depends_on_history() && !failure.depends_on_history()) return false;
  const bool alike = fault.op == failure.op &&
                     as_any_refusal(fault.symptom).looks_like(as_any_refusal(failure.symptom));
  if (fault.stop || failure.stop) {
    if (!fault.stop || !failure.stop || fault.stop->differs_from(*failure.stop)) return false;
    const Stop& stop = *fault.stop;
    if (fault.is_placed() && stop.type != Stop::Type::kOther) {
      // A missing check lets an invalid input reach the accesses that another fault spoils too.
      const bool may_lack_check = failure.on_error_path && !fault.on_error_path;
      return fault.op == failure.op && !has_other_source(failure, fault) &&
             (!may_lack_check || needs_no_less(failure, fault));
    }
    // A function that checks for many callers has one line, so its callers must agree too.
    if (fault.is_placed() && fault.symptom == failure.symptom &&
        stop.functions == failure.stop->functions &&
        !lines_differ(stop, *failure.stop, stop.lines.size())) {
      return fault.op == failure.op || stop.functions.size() > 1;
    }
  }
  if (!alike || fault.depends_on_history() != failure.depends_on_history()) return false;
  if (fault.symptom.is_step()) return true;
  if (fault.mistake || failure.mistake || failure.needs.earlier < fault.needs.earlier) return false;
  if (failure.needs.calls != 0 && failure.needs.calls <= fault.needs.too_few_calls()) return false;
  const bool measured = !fault.needs.sizes.empty() && !failure.needs.sizes.empty();
  return needs_no_less(failure, fault) &&
         (!measured || exact_sizes(fault.needs) == exact_sizes(failure.needs));
}

bool shows_alike(const Key& a, const Key& b) {
  if (!a.symptom.looks_like(b.symptom)) return false;
  if (a.stop && b.stop) return a.on_error_path == b.on_error_path && !a.stop->differs_from(*b.stop);
  return !a.symptom.is_step() || a.on_error_path == b.on_error_path;
}

}  // namespace tensorvet
