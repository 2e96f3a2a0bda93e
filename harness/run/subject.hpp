#pragma once

#include <deque>
#include "core/cases/stream.hpp"
#include "core/verdicts/reference.hpp"

#include "exec/device/hazards.hpp"
#include "exec/plugin/support.hpp"
#include "run/settings.hpp"

namespace tensorvet {

/// One running copy of an implementation, and the terms on which it is judged.
class Subject final : public Probe {
 public:
  Subject(const Target& target, const Settings& settings, const std::function<bool()>& cancelled);

  Worker& worker() { return worker_; }
  const Hello& hello() const { return worker_.hello(); }
  const Policy& policy() const override { return policy_; }
  void refresh() override { worker_.refresh(); }
  int64_t effort() const override;
  double seconds() const override { return worker_.seconds(); }
  void find_hazard(Trial& failure, Probe& through) override {
    if (hello().emulated) find_kernel_hazard(failure, through);
  }

  const Support& support() const { return support_; }
  /// For generating cases inside its declaration. The source borrows this.
  Stream::Source source_of(const Operation& op, const FeatureSet& wanted = {}) const;
  /// The same without a filter.
  Aim aim_at(const Operation& op, const FeatureSet& wanted = {}) const;
  /// From now on, cases of `op` are generated from these.
  void take_examples(const Operation& op, std::vector<ExampleCall> examples);
  /// The features that it declares itself not to take.
  FeatureSet undeclared(const Operation& op) const { return support_.outside(op); }
  /// Why a case will not be sent: it is outside what is declared, or memory is short.
  std::optional<UnsupportedReason> exclusion(const Case& c, const FeatureSet& features) const;
  /// Judges a case that this implementation is known to have answered.
  Verdict judge_again(const Case& c, const Observation& seen) const;

  /// Repeats a call that it has failed as its own reference. A fault counts even if it does not
  /// recur.
  Trial retry(const Reference::Failure& failure, Timeout timeout = Timeout::kFull);

  /// Whether a vast case is sent even if the implementation goes through all of its input. That
  /// takes seconds and gigabytes, which only a case from a file is worth.
  void allow_sweeps(bool allowed) { sweeps_allowed_ = allowed; }
  /// The last small cases that run() has sent to the process at hand.
  std::vector<Case> asked() const;
  /// The scaled-down copy of the last case, if it had one that failed.
  std::optional<Trial> take_failed_copy() { return std::exchange(failed_copy_, {}); }

 private:
  bool sweeps(const Case& c, Placement placement, Timeout timeout);
  Trial attempt(const Case& c, Placement placement, Timeout timeout) override;

  Worker worker_;
  Support support_;
  Policy policy_;
  std::map<const Operation*, std::shared_ptr<const std::vector<ExampleCall>>> examples_;
  int64_t effort_ = 0;
  /// Each with the number of its process.
  std::deque<std::pair<int64_t, Case>> asked_;
  bool sweeps_allowed_ = true;
  std::optional<Trial> failed_copy_;
  /// Set once it has misused a heap block.
  bool traces_allocations_ = false;
};

}  // namespace tensorvet
