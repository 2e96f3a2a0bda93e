#include "triage/inquiry.hpp"

#include <algorithm>

namespace tensorvet {

Trial Inquiry::attempt(const Case& c, Placement placement, Patience patience) {
  if (left_ < 0) throw OutOfTime{};
  if (patience == Patience::kFull) {
    const std::lock_guard lock(book_.mutex);
    if (symptom_.is(Fault::Type::kHang) || met_hang_ || book_.expects_hang(c)) {
      patience = Patience::kBrief;
    }
  }
  const double begin = seconds();
  if (isolated_) refresh();
  Trial trial = subject_.run(c, placement, patience);
  const bool proves_hang = trial.hung() && patience == Patience::kFull;
  met_hang_ |= proves_hang;
  if (!proves_hang) left_ -= seconds() - begin;

  // A watched call is stopped for what may be harmless.
  if (placement.watch != Placement::Watch::kNothing) return trial;
  if (!trial.failed() || (trial.hung() && !proves_hang)) return trial;
  const Symptom symptom = symptom_of(trial);
  const auto has_it = [&](const Trial& other) { return look_alike(symptom_of(other), symptom); };
  if (!could_share_cause(symptom, symptom_) && std::ranges::none_of(others_, has_it)) {
    others_.push_back(trial);
  }
  return trial;
}

}  // namespace tensorvet
