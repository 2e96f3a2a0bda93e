#pragma once

#include "core/verdicts/verdict.hpp"

namespace tensorvet {

/// One case, what an implementation did with it, and the verdict on that.
struct Trial {
  Case c;
  Placement placement;
  Observation observation;
  Verdict verdict;

  bool failed() const { return verdict.failed(); }
  bool hung() const { return observation.has(Fault::Type::kHang); }
  /// The features of what failed: of the wrong element, if it is one element.
  FeatureSet features() const { return c.op->features(c, verdict.wrong_element()); }
};

/// How long a call may take.
enum class Timeout : uint8_t {
  /// Enough for nearly every call that has been seen to finish. Only for repeats of a proven hang.
  kShort,
  /// Enough to tell a hang from a call that is merely slower than the others.
  kMedium,
  /// A call that has not returned by then is a hang.
  kFull
};

/// An implementation, as far as triage needs it. A test can fake one without a process.
class Probe {
 public:
  virtual ~Probe() = default;

  /// Runs and judges a case. The calls in its `after` come first, in a new process. It may throw,
  /// as when a budget of calls is spent.
  Trial run(const Case& c, Placement placement, Timeout timeout = Timeout::kFull) {
    return attempt(c, placement, timeout);
  }
  /// Makes sure that the next call is the first of its process.
  virtual void refresh() {}
  virtual const Policy& policy() const = 0;
  /// What its calls have cost so far, in small calls. It is the same on any machine.
  virtual int64_t effort() const = 0;
  /// A clock for runs that are limited by time. It stands still while the run is suspended.
  virtual double seconds() const { return 0; }
  /// Gives a failure the hazard that leads to it, if the implementation can be watched for any. It
  /// makes its calls `through` a probe that wraps this one.
  virtual void find_hazard(Trial& /*failure*/, Probe& /*through*/) {}

 private:
  virtual Trial attempt(const Case& c, Placement placement, Timeout timeout) = 0;
};

}  // namespace tensorvet
