#pragma once

#include "core/verdicts/probe.hpp"
#include "exec/plugin/invoker.hpp"
#include "exec/plugin/loader.hpp"
#include "exec/plugin/support.hpp"

namespace tensorvet {

/// A plug-in that is called and judged in this process, for libFuzzer and for property tests. Its
/// crashes are the process's own.
class InProcess {
 public:
  /// Throws SetupError if the plug-in did not load.
  InProcess(const LoadedPlugin& loaded, Operations operations, Policy policy = {});

  /// Makes one call, without judgement. The result is valid until the next one.
  const Observation& call(const Case& c, Placement placement = {});
  /// Judges a case and the calls in its `after`, in both placements. The first failure counts. Of
  /// any other trial, only the verdict is filled in. `hurried` is as in Placement.
  Trial examine(const Case& c, bool samples_checks = false);
  /// Makes `other` the reference of generic operations. Otherwise this one is its own.
  void compare_with(InProcess& other);
  const Policy& policy() const { return policy_; }
  Invoker& invoker() { return invoker_; }
  /// What puts a case outside the plug-in's declaration, if anything does.
  std::optional<std::string> excluded(const Case& c) const;

 private:
  Hello hello_;
  Support support_;
  Policy policy_;
  Invoker invoker_;
  Request request_;
};

}  // namespace tensorvet
