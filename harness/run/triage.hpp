#pragma once

#include "core/shrink.hpp"
#include "run/ledger.hpp"
#include "run/subject.hpp"

namespace tensorvet {

/// The calls that a worker made before a failing one, oldest first.
using History = std::function<std::vector<Case>()>;

/// Turns failures into findings: matches each to a known cause, or else confirms and shrinks it.
class Triage {
 public:
  Triage(Subject& subject, Ledger& ledger) : subject_(subject), ledger_(ledger) {}

  /// `timeout` is the limit under which the failure was seen. Returns false if it was no failure
  /// after all, only a slow moment.
  bool handle(const Failure& failure, double timeout, const History& history);

 private:
  bool count_repeat(const Failure& failure, bool& audit);
  std::optional<Finding> investigate(const Failure& failure, double timeout,
                                     const History& history);
  void audit(const Failure& failure);
  bool recurs(Failure& failure, double timeout);
  void shrink(Finding& finding, double seconds);
  void shrink_with_history(Finding& finding);
  void explain(Finding& finding);
  Examine examiner(const Failure& failure, double seconds, bool fresh);

  Subject& subject_;
  Ledger& ledger_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace tensorvet
