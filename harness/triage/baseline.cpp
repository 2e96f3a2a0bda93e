#include "triage/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "triage/locate.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// A verdict names only the first wrong element, and a change may have spoilt any other.
bool has_no_new_error(const Trial& now, const Trial& before, size_t output, const Policy& policy) {
  const Output& one = now.observation.outputs[output];
  const Output& other = before.observation.outputs[output];
  const std::optional<DType> dtype = dtype_of(one.dtype);
  if (one.shape != other.shape || dtype != dtype_of(other.dtype)) return false;
  if (one.values == other.values) return true;
  if (!dtype || one.values.size() != other.values.size()) return false;
  const size_t stored = one.values.size() / size_of(*dtype);
  std::vector<int64_t> elements(stored);
  std::iota(elements.begin(), elements.end(), 0);
  if (std::ssize(elements) != count_of(one.shape)) elements = sample_of(count_of(one.shape));
  const Terms terms = terms_of(now.c, policy, elements, output);
  if (terms.shape != one.shape || terms.dtype != dtype || elements.size() != stored) return false;
  for (int64_t i = 0; i < std::ssize(terms.values); ++i) {
    const Number value = load(*dtype, one.values.data(), i);
    const Number old = load(*dtype, other.values.data(), i);
    const Acceptable& acceptable = terms.values[i];
    if (acceptable.admits(value)) continue;
    if (acceptable.admits(old) || !is_same_error(value, old, acceptable)) return false;
  }
  return true;
}

/// Lines move from build to build, and either build may lack the names of its functions.
bool stops_alike(const Key& now, const Key& before) {
  if (!now.stop || !before.stop) return true;
  Stop stop = *before.stop;
  stop.lines.clear();
  if (stop.functions[0].empty() || now.stop->functions[0].empty()) {
    stop.functions = now.stop->functions;
  }
  return !stop.differs_from(*now.stop);
}

bool fails_alike(const Trial& now, const Trial& before, const Policy& policy) {
  if (!before.failed()) return false;
  const Key key = Key::of(now);
  const Key old = Key::of(before);
  if (key.symptom != old.symptom || !stops_alike(key, old)) return false;
  const std::vector<Output>& outputs = now.observation.outputs;
  if (key.symptom.stray || key.symptom.mismatch == Mismatch::kAcceptsInvalid) return true;
  if (now.verdict.mismatch == Mismatch::kFault) return true;
  if (outputs.size() != before.observation.outputs.size()) return false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!has_no_new_error(now, before, i, policy)) return false;
  }
  return true;
}

/// An element that changes from call to call in both builds cannot be compared, so `now` gets the
/// baseline's value there.
void ignore_unsteady(Observation& now, const Observation& now_again, const Observation& before,
                     const Observation& before_again) {
  for (size_t output = 0; output < now.outputs.size(); ++output) {
    Bytes& values = now.outputs[output].values;
    const std::optional<DType> dtype = dtype_of(now.outputs[output].dtype);
    const auto lacks_it = [&](const Observation& other) {
      return other.outputs.size() <= output || other.outputs[output].values.size() != values.size();
    };
    if (!dtype || lacks_it(now_again) || lacks_it(before) || lacks_it(before_again)) return;
    const size_t size = size_of(*dtype);
    for (size_t at = 0; at + size <= values.size(); at += size) {
      const auto element = [&](const Observation& of) { return &of.outputs[output].values[at]; };
      if (std::memcmp(element(now), element(now_again), size) != 0 &&
          std::memcmp(element(before), element(before_again), size) != 0) {
        std::memcpy(&values[at], element(before), size);
      }
    }
  }
}

}  // namespace

bool is_same_error(Number now, Number before, const Acceptable& acceptable) {
  if (!std::isfinite(now) || !std::isfinite(before)) {
    return now == before || (std::isnan(now) && std::isnan(before));
  }
  Number error = INFINITY;
  Number leeway = 0;
  for (const Acceptable::Range& range : acceptable.ranges) {
    if (!std::isfinite(range.high - range.low)) continue;
    error = std::min({error, std::fabs(before - range.low), std::fabs(before - range.high)});
    leeway = std::max(leeway, range.high - range.low);
  }
  if (std::isfinite(error)) leeway = std::max(leeway, error / 20);
  return std::fabs(now - before) <= leeway + std::fabs(before) * 0x1p-52L;
}

bool Baseline::shares(const Trial& failure, Probe& subject) {
  const std::lock_guard lock(mutex_);
  const Policy& policy = subject.policy();
  Placement placement = failure.placement;
  placement.samples_checks = false;
  // A call that hangs there too costs its whole time limit.
  const Timeout timeout = failure.hung() ? Timeout::kMedium : Timeout::kFull;
  Trial before = build_.run(failure.c, placement, timeout);
  if (fails_alike(failure, before, policy)) return true;
  if (!before.failed() || !is_cheap_to_repeat(failure.c)) return false;
  // What a stray access gives depends on where memory lies, which differs between the builds.
  Trial now = failure;
  examine(now, subject);
  examine(before, build_);
  if (fails_alike(now, before, policy)) return true;
  if (symptom_of(now) != symptom_of(before) || !before.verdict.element) return false;
  const Trial again = build_.run(before.c, before.placement);
  if (fails_alike(now, again, policy)) return true;
  if (fails_alike(again, before, policy)) return false;
  ignore_unsteady(now.observation, subject.run(now.c, now.placement).observation,
                  before.observation, again.observation);
  return fails_alike(now, before, policy);
}

}  // namespace tensorvet
