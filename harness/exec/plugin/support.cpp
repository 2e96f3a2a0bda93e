#include "exec/plugin/support.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/restatements.hpp"
#include "exec/plugin/loader.hpp"

namespace tensorvet {
namespace {

/// In place of an operation, for a line on the whole plug-in.
constexpr std::string_view kWholePlugin = "*";
constexpr std::string_view kPrecisionKey = "precision";

}  // namespace

std::optional<bool> declares(const Hello& hello, std::string_view op, std::string_view key,
                             std::string_view value) {
  for (const Hello::Support& support : hello.supports) {
    if (support.op != op || support.feature != key) continue;
    const std::vector<std::string> words = split_list(support.values);
    const bool negated = !words.empty() && words[0] == "not";
    return (std::ranges::count(words, value) != 0) != negated;
  }
  return std::nullopt;
}

bool takes_ownership(const Hello& hello, std::string_view op) {
  return declares(hello, op, kOwnershipKey, "yes").value_or(true);
}

Support::Support(const Hello& hello, Operations operations) {
  for (const Hello::Support& line : hello.supports) {
    try {
      add(line, operations);
    } catch (const SetupError& error) {
      const std::string limit =
          line.feature.empty() ? "" : fmt::format(R"(, "{}": "{}")", line.feature, line.values);
      throw SetupError(fmt::format(R"({} declares support for "{}"{}: {})", hello.name, line.op,
                                   limit, error.what()),
                       "`tensorvet list features` shows each operation with its features");
    }
  }
}

void Support::add(const Hello::Support& line, Operations operations) {
  if (line.op == kWholePlugin || line.feature == kPrecisionKey) {
    precision_ = precision_named(line.values);
    if (line.op != kWholePlugin || line.feature != kPrecisionKey ||
        precision_ == Precision::kDefault) {
      throw SetupError(
          R"(a line on "*" or "precision" must be "*", "precision": "native" or "strict")");
    }
    return;
  }
  if (!operation_named(operations, line.op) &&
      std::ranges::none_of(operations, &Operation::is_generic)) {
    throw SetupError("there is no such operation; if it is one of your own, give --define");
  }
  for (const Operation* op : operations) {
    if (op->name() == line.op) add(line, *op);
  }
}

void Support::add(const Hello::Support& line, const Operation& op) {
  Declaration& declaration = operations_[&op];
  declaration.promises |= line.feature != kOwnershipKey;
  if (line.feature.empty() && line.values.empty()) return;
  Clause clause(op, line);
  if (clause.is_plain()) {
    declaration.excluded |= clause.excluded();
    declared_.push_back(line.op + "." + line.feature);
  } else {
    declaration.others.push_back(std::move(clause));
  }
}

FeatureSet Support::outside(const Operation& op) const {
  return names(op) ? operations_.at(&op).excluded : FeatureSet();
}

bool Support::excludes_more(const Operation& op) const {
  return names(op) && !std::ranges::all_of(operations_.at(&op).others, &Clause::is_soft);
}

std::optional<std::string> Support::exclusion(const Case& c, const FeatureSet& features) const {
  const auto found = operations_.find(c.op);
  if (found == operations_.end()) return std::nullopt;
  const FeatureSet beyond = features & found->second.excluded;
  if (beyond.any()) return c.op->names_of(beyond).front();
  for (const Clause& clause : found->second.others) {
    if (clause.is_soft()) continue;
    if (std::optional<std::string> breach = clause.breach(c, features)) return breach;
  }
  return std::nullopt;
}

std::optional<Case> Support::restated(const Case& c) const {
  const auto found = operations_.find(c.op);
  if (found == operations_.end()) return std::nullopt;
  const FeatureSet own = c.op->features(c);
  const bool excluded = exclusion(c, own).has_value();
  for (Case& other : c.op->part<Restatements>().restatements(c)) {
    const FeatureSet features = c.op->features(other);
    // A soft limit counts only if it is on a feature that restating changes.
    const auto is_lifted = [&](const Clause& clause) {
      return (clause.excluded() & own & ~features).any() && clause.breach(c, own) &&
             !clause.breach(other, features);
    };
    if (exclusion(other, features)) continue;
    if (!excluded && std::ranges::none_of(found->second.others, is_lifted)) continue;
    for (Case& earlier : other.after) earlier = restated(earlier).value_or(earlier);
    return std::move(other);
  }
  return std::nullopt;
}

bool Support::promises(const Case& c) const {
  const auto found = operations_.find(c.op);
  if (found == operations_.end() || !found->second.promises) return false;
  // An odd descriptor has the features of the valid tensor behind it, so a declared limit on dtypes
  // cannot exclude it, and the plug-in may call it unsupported.
  if (c.op->plan(c).offer.is_odd()) return false;
  const FeatureSet features = c.op->features(c);
  return (features & found->second.excluded).none() &&
         std::ranges::none_of(found->second.others, [&](const Clause& clause) {
           return clause.breach(c, features).has_value();
         });
}

Policy Support::added_to(Policy policy) const {
  if (policy.precision == Precision::kDefault) policy.precision = precision_;
  policy.declared = declared_;
  // Policies are copied often, and may outlive this.
  policy.promised = [self = std::make_shared<const Support>(*this)](const Case& c) {
    return self->promises(c);
  };
  return policy;
}

Reference::Source reference_source(const Hello& hello, const Support& support) {
  return {.covers =
              [support](const Case& c) {
                return !support.names(*c.op) || !support.exclusion(c, c.op->features(c));
              },
          .takes_float64 =
              [hello](const Operation& op) {
                return declares(hello, op.name(), "dtype", "float64").value_or(hello.hosted);
              }};
}

}  // namespace tensorvet
