#include "core/cases/limits.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

/// With fewer refusals, a value may have gone without a result by chance.
constexpr int64_t kEnoughRefusals = 16;

}  // namespace

LimitFinder::LimitFinder(const Operation& op) : op_(&op) {
  for (size_t i = 0; i < op.spec().features.size(); ++i) {
    declarable_[i] = std::ranges::count(op.spec().keys.limitable, op.spec().features[i].key()) != 0;
  }
}

void LimitFinder::add(const FeatureSet& features, const Verdict& verdict) {
  const bool unsupported = verdict.kind == Kind::kUnsupported;
  if (unsupported && !verdict.why_unsupported.was_sent()) return;
  seen_ |= features;
  if (unsupported || verdict.is_wrong_refusal()) ++refused_[features & declarable_];
  // An empty output may come from a return before the checks.
  if (verdict.elements_judged > 0 || verdict.kind == Kind::kWrongResult) accepted_ |= features;
}

Limit LimitFinder::limit_for(std::string_view key) const {
  const Operation::Spec& spec = op_->spec();
  Limit limit{key};
  for (size_t i = 0; i < spec.features.size(); ++i) {
    const Feature& feature = spec.features[i];
    if (feature.key() != key) continue;
    // Invalid cases must still be sent, or a missing check would go unseen.
    const bool invalid =
        seen_[i] && std::ranges::count(spec.keys.always_invalid, feature.name) != 0;
    if (accepted_[i] || invalid) {
      limit.values.push_back(feature.value());
    } else {
      limit.excluded.set(i);
    }
  }
  return limit;
}

std::vector<Limit> LimitFinder::limits() const {
  const auto ruled_out_by = [&](const std::vector<Limit>& limits) {
    FeatureSet excluded;
    for (const Limit& limit : limits) excluded |= limit.excluded;
    int64_t total = 0;
    for (const auto& [features, count] : refused_) total += (features & excluded).any() ? count : 0;
    return total;
  };
  std::vector<Limit> limits;
  for (const std::string_view key : op_->spec().keys.limitable) limits.push_back(limit_for(key));
  const int64_t most = ruled_out_by(limits);
  if (accepted_.none() || most < kEnoughRefusals) return {};
  for (size_t i = limits.size(); i-- > 0;) {
    std::vector<Limit> fewer = limits;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
    if (ruled_out_by(fewer) == most) limits = std::move(fewer);
  }
  return limits;
}

}  // namespace tensorvet
