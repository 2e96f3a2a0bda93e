#include "exec/support.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "exec/loader.hpp"

namespace tensorvet {

std::optional<bool> declares(const Hello& hello, std::string_view op, std::string_view key,
                             std::string_view value) {
  for (const Hello::Support& support : hello.supports) {
    if (support.op != op || support.feature != key) continue;
    return std::ranges::count(split_list(support.values), value) != 0;
  }
  return std::nullopt;
}

bool takes_ownership(const Hello& hello, std::string_view op) {
  return declares(hello, op, kOwnershipKey, "yes").value_or(hello.hosted);
}

Support::Support(const Hello& hello, Operations operations) {
  for (const Operation* op : operations) {
    const std::optional<size_t> bit = op->feature_named(fmt::format("{}=yes", kOwnershipKey));
    if (bit && !takes_ownership(hello, op->name())) excluded_[op].set(*bit);
  }
  for (const Hello::Support& support : hello.supports) {
    const Operation* const op = operation_named(operations, support.op);
    if (!op) continue;
    const auto fail = [&](const std::string& what) {
      throw SetupError(fmt::format("{} declares support for {}, which {} does not have", hello.name,
                                   what, support.op),
                       "`tensorvet list features` shows each operation's features");
    };
    const std::string prefix = support.feature + "=";
    FeatureSet others;
    for (size_t i = 0; i < op->spec().features.size(); ++i) {
      others[i] = op->spec().features[i].name.starts_with(prefix);
    }
    if (others.none()) fail(fmt::format("the feature \"{}\"", support.feature));
    for (const std::string& value : split_list(support.values)) {
      const std::optional<size_t> bit = op->feature_named(prefix + value);
      if (!bit) fail(prefix + value);
      others.reset(*bit);
    }
    excluded_[op] |= others;
    declared_.push_back(support.op + "." + support.feature);
  }
}

FeatureSet Support::outside(const Operation& op) const {
  const auto found = excluded_.find(&op);
  return found == excluded_.end() ? FeatureSet() : found->second;
}

const std::string* Support::excluded(const Operation& op, const FeatureSet& features) const {
  const FeatureSet beyond = features & outside(op);
  for (size_t i = 0; beyond.any(); ++i) {
    if (beyond[i]) return &op.spec().features[i].name;
  }
  return nullptr;
}

}  // namespace tensorvet
