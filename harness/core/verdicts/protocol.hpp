#pragma once

#include <utility>

#include "core/verdicts/verdict.hpp"

namespace tensorvet {

/// An event breaks a rule, or shows one of its readings.
struct EventRule {
  Event event;
  const Rule* rule;
  /// Of the failure, if it is one.
  Kind kind = Kind::kProtocol;
  std::optional<size_t> reading;
  /// Whether the result is then of another kind than the case asks for.
  bool declines = false;

  static EventRule shows(Event event, const Rule& rule, size_t reading, bool declines = false) {
    return {event, &rule, Kind::kProtocol, reading, declines};
  }
};

/// What the events of a call mean to its operation. Those without a rule are ignored.
struct Protocol {
  explicit Protocol(std::vector<EventRule> own) : rules(std::move(own)) {}
  virtual ~Protocol() = default;

  /// Set if the implementation took a path on which the case does not test what it is about.
  virtual std::optional<UnsupportedReason::Type> why_untested(const Expectation&,
                                                              const Observation&) const {
    return std::nullopt;
  }
  /// The key of an optional feature that a refusal shows the implementation to lack, if any.
  virtual std::string_view feature_lacked(const Observation&) const { return {}; }
  /// Whether an event counts towards its rule's reading in this call.
  virtual bool shows_reading(Event, const Observation&, bool /*gave_result*/) const { return true; }

  std::vector<EventRule> rules;
};

}  // namespace tensorvet
