#pragma once

#include <map>

#include "exec/wire.hpp"

namespace tensorvet {

/// Whether a plug-in's declaration for a key lists a value. Nothing if it has none for that key.
std::optional<bool> declares(const Hello& hello, std::string_view op, std::string_view key,
                             std::string_view value);
/// Whether the rules of ownership and version apply to a plug-in's `op`. A native one must declare
/// so, since the ABI lets it ignore a deleter.
bool takes_ownership(const Hello& hello, std::string_view op);

/// What a plug-in declares that it supports.
class Support {
 public:
  /// Throws SetupError for a feature or a value that the operation does not have. Declarations for
  /// unknown operations are ignored, as they may be meant for a newer harness.
  Support(const Hello& hello, Operations operations);

  /// The first of a case's features that lies outside the declaration, or null.
  const std::string* excluded(const Operation& op, const FeatureSet& features) const;
  /// The features that lie outside it.
  FeatureSet outside(const Operation& op) const;
  /// The `op.key` of each declaration.
  const std::vector<std::string>& declared() const { return declared_; }

 private:
  std::map<const Operation*, FeatureSet> excluded_;
  std::vector<std::string> declared_;
};

}  // namespace tensorvet
