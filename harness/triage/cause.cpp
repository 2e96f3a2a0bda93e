#include "triage/cause.hpp"

#include <algorithm>
#include <csignal>

namespace tensorvet {
namespace {

constexpr int64_t kNearBytes = 1 << 20;

/// An empty tensor can have NULL data, and a read of that is a stray access like any other.
bool follows_null(const Trial& failure) {
  return failure.observation.has(Fault::Type::kSignal) && failure.observation.fault.through_null &&
         std::ranges::none_of(failure.c.inputs, &Tensor::empty);
}

}  // namespace

bool Symptom::is_bad_address() const {
  using enum Fault::Type;
  return is(kStrayAccess) || is(kSanitizerReport) || is(kDeviceAccess) || is(kKernelAccess) ||
         is(kUnreachableResult) || (is(kSignal) && (code == SIGSEGV || code == SIGBUS));
}

bool Symptom::is_stop() const {
  using enum Fault::Type;
  return is(kExit) || is(kDeadlock) || is(kInternalError) || (is(kSignal) && !is_bad_address());
}

Symptom symptom_of(const Trial& failure) {
  const Verdict& verdict = failure.verdict;
  if (verdict.mismatch == Mismatch::kEvent)
    return {.mismatch = verdict.mismatch, .event = verdict.event};
  if (verdict.mismatch != Mismatch::kFault)
    return {.mismatch = verdict.mismatch, .output = verdict.output};
  const Fault& fault = failure.observation.fault;
  Symptom symptom{Mismatch::kFault, fault.type};
  if (fault.type == Fault::Type::kWildAccess) symptom.fault = Fault::Type::kStrayAccess;
  if (fault.type == Fault::Type::kSignal || fault.type == Fault::Type::kExit) {
    symptom.code = fault.code;
  }
  symptom.by_allocator = fault.code == SIGABRT && failure.observation.shows_damaged_heap();
  if (fault.type == Fault::Type::kInternalError) symptom.exception = failure.observation.exception;
  return symptom;
}

bool look_alike(const Symptom& a, const Symptom& b) {
  return a == b || (a.is_bad_memory() && b.is_bad_memory()) ||
         (a.is_after_release() && b.is_after_release());
}

bool could_share_cause(const Symptom& a, const Symptom& b) {
  const auto is_an_answer = [](const Symptom& s) {
    return s.mismatch == Mismatch::kWrongValue || s.mismatch == Mismatch::kAcceptsInvalid;
  };
  const bool wrong_values = a.mismatch == Mismatch::kWrongValue && b.mismatch == a.mismatch;
  return look_alike(a, b) || wrong_values || (a.is_bad_memory() && is_an_answer(b)) ||
         (b.is_bad_memory() && is_an_answer(a));
}

bool Cause::covers(const Traits& traits) const {
  if (op != traits.op || !contains(traits.features, needs)) return false;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i].spares(traits.sizes[i])) return false;
  }
  return true;
}

bool Cause::covers_fully(const Traits& traits) const {
  if (!covers(traits)) return false;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (traits.sizes[i] < sizes[i].least) return false;
  }
  return true;
}

void Cause::set_place(const Trial& failure) {
  const Observation& seen = failure.observation;
  site = Site(seen.stack);
  fault = seen.ending == Ending::kFaulted ? seen.fault : Fault();
  fault.through_null = follows_null(failure);
}

bool Cause::is_other_access(const Trial& failure) const {
  const Observation& seen = failure.observation;
  if (seen.ending != Ending::kFaulted) return false;
  if (fault.through_null || follows_null(failure)) return site.is_on_other_line(Site(seen.stack));
  if (fault.type != Fault::Type::kStrayAccess || seen.fault.type != fault.type) return false;
  // A wild index can land next to any tensor.
  const auto is_near = [](const Fault& f) {
    return f.offset > -kNearBytes && f.offset < f.size + kNearBytes;
  };
  // One index serves an input and its gradient, and one line reads and writes a sum.
  const size_t inputs = failure.c.inputs.size();
  if (op->spec().gives_gradients && std::max(fault.tensor, seen.fault.tensor) >= inputs &&
      fault.tensor % inputs == seen.fault.tensor % inputs) {
    return false;
  }
  const bool other_tensor =
      fault.tensor != seen.fault.tensor && is_near(fault) && is_near(seen.fault);
  const bool both_known =
      fault.access != Fault::Access::kUnknown && seen.fault.access != Fault::Access::kUnknown;
  return other_tensor || (both_known && fault.access != seen.fault.access);
}

bool Cause::is_elsewhere(const Trial& failure) const {
  return is_other_access(failure) ||
         (symptom.is_stop() && site.is_on_other_line(Site(failure.observation.stack)));
}

bool Cause::accounts_for(const Trial& failure, const Policy& policy) const {
  if (is_elsewhere(failure)) return false;
  return !mistake || op->explains(*mistake, failure.c, failure.observation, policy);
}

void Cause::widen_to(const Cause& other) {
  needs &= other.needs;
  stray |= other.stray;
  sizes.resize(std::min(sizes.size(), other.sizes.size()));
  for (size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = {std::min(sizes[i].least, other.sizes[i].least),
                sizes[i].spared & other.sizes[i].spared};
  }
}

}  // namespace tensorvet
