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
    const bool null =
        fault.through_null &&
        !(failure.placement.front && std::ranges::any_of(failure.c.inputs, &Tensor::empty));
    return (fault.code == SIGSEGV || fault.code == SIGBUS) && !null;
  }
  return fault.type == kStrayAccess || fault.type == kWildAccess || fault.type == kDeviceAccess ||
         fault.type == kKernelAccess || fault.type == kSanitizerReport;
}

Stop::Type type_of_stop(const Trial& failure, const Symptom& symptom) {
  using enum Stop::Type;
  if (const auto& kernel = failure.observation.kernel; kernel && kernel->explains()) {
    if (kernel->event != KernelReport::Event::kRefusedLaunch) return kRace;
    return kernel->is_empty_launch() ? kEmptyLaunch : kRefusedLaunch;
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
  // A hang's stack is one moment of a loop, and the next moment has another.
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
    for (int64_t n = need.least + 1; exact && n <= SizeNeed::kSmall; ++n) exact = need.spares(n);
    sizes.push_back(exact ? need.least : 0);
  }
  return sizes;
}

/// One index is made of several extents, so any of them above 1 can show a mistake in it.
bool needs_no_less(const Key& failure, const Key& fault) {
  const Operation* const op = fault.op;
  const FeatureSet counts =
      op ? op->sizes() & ~op->features_about(Feature::Aspect::kExtreme) : FeatureSet();
  const FeatureSet& own = failure.needs.features;
  return contains((own & counts).any() ? own | counts : own, fault.needs.features);
}

/// One function uses the addresses of many faults. Two of those are apart if one comes of odd
/// strides or of an extreme value, and the other has none of those that it needs.
bool has_other_source(const Key& failure, const Key& fault) {
  const FeatureSet sources = fault.needs.features & sources_of(*fault.op);
  return sources.any() && (sources & failure.needs.features).none();
}

/// Whether a refusal is wrong, or only its class, depends on the case and not on the fault.
bool look_alike(Symptom a, Symptom b) {
  for (Symptom* symptom : {&a, &b}) {
    if (symptom->mismatch == Mismatch::kWrongErrorClass)
      symptom->mismatch = Mismatch::kRejectsValid;
    symptom->stray = false;
  }
  return a == b;
}

}  // namespace

FeatureSet sources_of(const Operation& op) {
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
  // One bad index is used in many lines, and one failed check in one.
  return functions[0] != other.functions[0] ||
         (type == Type::kOther && lines_differ(*this, other, 1));
}

bool Needs::are_met_by(const Traits& traits) const {
  if (!contains(traits.features, features)) return false;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t size = std::max<int64_t>(traits.sizes[i], 1);
    if (size < sizes[i].least || sizes[i].spares(size)) return false;
  }
  return true;
}

void Needs::widen_sizes(const Needs& other) {
  sizes.resize(std::min(sizes.size(), other.sizes.size()));
  for (size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = {std::min(sizes[i].least, other.sizes[i].least),
                sizes[i].spared & other.sizes[i].spared};
  }
}

Key Key::of(const Trial& failure) {
  const Operation& op = *failure.c.op;
  Key key{&op, symptom_of(failure)};
  key.stop = stop_of(failure, key.symptom);
  key.on_error_path = key.symptom.is_step() ? failure.observation.ending == Ending::kRejected
                                            : key.stop && !op.expect(failure.c).may_succeed();
  key.needs.features = failure.features() & op.triggers();
  if (!failure.c.after.empty()) key.recurrence = Recurrence::kAfterCalls;
  if (failure.verdict.oracle_disagrees || failure.verdict.kind == Kind::kDisagreement) {
    key.make_singular(failure.c);
  }
  return key;
}

void Key::make_singular(const Case& c) {
  recurrence = Recurrence::kSingular;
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

bool is_same_fault(const Key& fault, const Key& failure) {
  if (fault.only_case != failure.only_case) return false;
  if (fault.mistake && fault.mistake == failure.mistake) return true;
  // What goes wrong only on the way to a refusal stands for nothing on valid input.
  if (fault.on_error_path && !failure.on_error_path) return false;
  if (fault.depends_on_history() && !failure.depends_on_history()) return false;
  const bool alike = fault.op == failure.op && look_alike(fault.symptom, failure.symptom);
  if (fault.stop || failure.stop) {
    if (!fault.stop || !failure.stop || fault.stop->differs_from(*failure.stop)) return false;
    const Stop& stop = *fault.stop;
    if (fault.is_placed() && stop.type != Stop::Type::kOther) {
      return fault.op == failure.op && !has_other_source(failure, fault);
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
  if (fault.mistake || failure.mistake) return false;
  const bool measured = !fault.needs.sizes.empty() && !failure.needs.sizes.empty();
  return needs_no_less(failure, fault) &&
         (!measured || exact_sizes(fault.needs) == exact_sizes(failure.needs));
}

}  // namespace tensorvet
