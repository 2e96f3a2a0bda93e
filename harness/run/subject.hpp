#pragma once

#include "core/failure.hpp"
#include "exec/support.hpp"
#include "run/settings.hpp"

namespace tensorvet {

/// One running copy of an implementation, and the terms on which it is judged.
class Subject {
 public:
  Subject(const Target& target, const Settings& settings, std::function<bool()> cancelled);

  Worker& worker() { return worker_; }
  const Hello& hello() const { return worker_.hello(); }
  const Policy& policy() const { return policy_; }

  /// Why a case will not be sent: it is outside what is declared, or memory is short.
  std::optional<std::string> exclusion(const Case& c, const FeatureSet& features) const;

  /// Runs and judges one case. If it has calls in `after`, they come first, in a new process.
  Verdict examine(const Case& c, Placement placement, double timeout);
  /// Whether a result comes from poisoned memory: it changes with the poison, and only with that.
  bool depends_on_poison(const Failure& failure);

  double timeout() const { return timeout_; }
  /// Enough for nearly every call that has been seen to finish. For use once a hang is proven.
  double short_timeout() const;

 private:
  const Outcome& run(const Case& c, Placement placement, double timeout);

  Worker worker_;
  Support support_;
  Policy policy_;
  double timeout_;
};

}  // namespace tensorvet
