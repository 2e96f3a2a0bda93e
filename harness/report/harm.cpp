#include "report/harm.hpp"

#include <algorithm>

namespace tensorvet {

Harm harm_of(std::optional<Kind> kind, const Case* c) {
  using enum Kind;
  constexpr Kind kOrder[] = {kMemory, kCrash,    kTimeout,      kWrongResult,  kWrongRejection,
                             kLeak,   kProtocol, kDisagreement, kMissingError, kWrongError};
  bool invalid = kind == kMissingError || kind == kWrongError;
  if (c && !invalid) {
    // The oracle lets a contiguity test answer anything for a negative extent.
    const std::optional<size_t> not_valid = c->op->feature_named("valid=no");
    invalid = !c->op->expect(*c).may_succeed() || (not_valid && c->op->features(*c)[*not_valid]);
  }
  return {invalid, static_cast<int>(std::find(kOrder, std::end(kOrder), kind) - kOrder)};
}

}  // namespace tensorvet
