#pragma once

#include <set>

#include "report/record.hpp"

namespace tensorvet {

/// The faults of one run, in which those of another can be looked up.
class FaultIndex {
 public:
  /// Where either run has a finding without keys, both are compared by kinds and features alone.
  FaultIndex(const Record& record, const Record& other);

  /// Whether a finding of the other run is the same fault as one of this run's.
  bool has(const FindingRecord& finding) const;

 private:
  std::vector<Key> keys_of(const FindingRecord& finding, bool as_fault) const;

  bool exact_;
  /// By what two keys of one fault must have in common. Each is there once.
  std::map<std::pair<const Operation*, std::string>, std::vector<Key>> keys_;
  std::set<std::string> texts_;
};

}  // namespace tensorvet
