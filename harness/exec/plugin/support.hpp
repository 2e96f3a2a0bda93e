#pragma once

#include <map>

#include "core/verdicts/reference.hpp"
#include "exec/plugin/clause.hpp"

namespace tensorvet {

/// Whether a plug-in's plain limit on a key allows a value. Nothing if it has none on that key.
std::optional<bool> declares(const Hello& hello, std::string_view op, std::string_view key,
                             std::string_view value);
/// Whether the rules of ownership and version apply to a plug-in's `op`: unless it opts out.
bool takes_ownership(const Hello& hello, std::string_view op);

/// What a plug-in declares that it supports.
class Support {
 public:
  /// Throws SetupError for an operation, a feature or a value that does not exist. A run with
  /// generic operations need not have all those of the plug-in, so it ignores lines on others.
  Support(const Hello& hello, Operations operations);

  /// Whether the declaration has a line on this operation.
  bool names(const Operation& op) const { return operations_.contains(&op); }
  /// What puts a case outside the declaration, so that it is not sent.
  std::optional<std::string> exclusion(const Case& c, const FeatureSet& features) const;
  /// The features that do so in every case.
  FeatureSet outside(const Operation& op) const;
  /// Whether exclusion() can rule out a case that has none of those.
  bool excludes_more(const Operation& op) const;
  /// For a case that is beyond a limit, soft or not, on the version of its operation: the same case
  /// in the terms of a version that is within it, if there is one.
  std::optional<Case> restated(const Case& c) const;
  /// Whether the plug-in has promised to answer this case.
  bool promises(const Case& c) const;

  /// `policy`, with what judging needs to know of this declaration. A declared precision takes the
  /// place of the default alone.
  Policy added_to(Policy policy) const;

 private:
  struct Declaration {
    /// By its plain clauses, which `others` leaves out.
    FeatureSet excluded;
    std::vector<Clause> others;
    /// Whether it says which cases it covers, and not only whether it takes ownership.
    bool promises = false;
  };

  void add(const Hello::Support& line, Operations operations);
  void add(const Hello::Support& line, const Operation& op);

  std::map<const Operation*, Declaration> operations_;
  std::vector<std::string> declared_;
  Precision precision_ = Precision::kDefault;
};

/// What a plug-in takes as a reference. It has no name and no way to make calls yet.
Reference::Source reference_source(const Hello& hello, const Support& support);

}  // namespace tensorvet
