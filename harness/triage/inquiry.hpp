#pragma once

#include "triage/casebook.hpp"

namespace tensorvet {

/// Thrown by an Inquiry that has used up its time.
struct OutOfTime {};

/// The probe through which one failure is looked into. It keeps the time, chooses how long each
/// call may take, and sets aside the failures of other kinds that it runs into.
class Inquiry final : public Probe {
 public:
  Inquiry(Probe& subject, Casebook& book, Symptom symptom, double seconds)
      : subject_(subject), book_(book), symptom_(std::move(symptom)), left_(seconds) {}

  void refresh() override { subject_.refresh(); }
  const Policy& policy() const override { return subject_.policy(); }
  double seconds() const override { return subject_.seconds(); }

  /// From now on each call is the first of its process.
  void isolate_calls() { isolated_ = true; }
  /// Leaves at least this long for what comes next.
  void extend(double seconds) { left_ = std::max(left_, seconds); }
  /// One for each other symptom.
  std::vector<Trial>& other_failures() { return others_; }

 private:
  Trial attempt(const Case& c, Placement placement, Patience patience) override;

  Probe& subject_;
  Casebook& book_;
  Symptom symptom_;
  double left_;
  bool isolated_ = false;
  bool met_hang_ = false;
  std::vector<Trial> others_;
};

}  // namespace tensorvet
