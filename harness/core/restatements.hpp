#pragma once

#include "core/cases/case.hpp"

namespace tensorvet {

/// The optional part of an operation that has several versions, which spell one call differently.
struct Restatements {
  virtual ~Restatements() = default;

  /// The case in the terms of each other version that accepts exactly the same answers to it, the
  /// newest first. They keep its id and its `expect`.
  virtual std::vector<Case> restatements(const Case&) const { return {}; }
};

}  // namespace tensorvet
