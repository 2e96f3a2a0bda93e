// What a shrunk failure of a declared operation needs, in the names of its declaration.

#include <fmt/format.h>

#include "ops/declared/operation.hpp"

namespace tensorvet::declared {
namespace {

constexpr size_t kVariantsOfAlternative = 12;

std::optional<std::string> layout_condition(const StorageFeatures& bits, const FeatureSet& needs) {
  const std::pair<size_t, std::string_view> kinds[] = {
      {bits.wide, "offsets past 2^31 in "},
      {bits.negative, "a negative stride in "},
      {bits.zero, "a broadcast "},
      {bits.permuted, "a permuted "},
      {bits.strided, "a strided "},
      {bits.offset, "a byte_offset in "},
      {bits.custom, "an unusual stride that addresses nothing in "}};
  for (const auto& [bit, words] : kinds) {
    if (needs[bit]) return std::string(words) + bits.input;
  }
  return std::nullopt;
}

}  // namespace

/// A shrunk case has the first dtype, the first value of an attribute or the least extent either
/// because its fault needs that or because shrinking leads there. And it may keep another because
/// the implementation takes no other. So this tries the alternatives.
FeatureSet Declared::generalize(const Case& c, const FeatureSet& features,
                                const FailsAlike& fails) const {
  // A missing check is one fault, whatever happens after it.
  if ((features & bits_.breaches).any()) return features & bits_.breaches;
  FeatureSet needed = features & triggers();
  SeededChoices choices(1);
  const auto fails_as = [&](const Case& variant) -> std::optional<bool> {
    const FeatureSet own = this->features(variant);
    if (!own[bits_.valid] || !beyond_limits(variant).empty()) return std::nullopt;
    std::vector<Case> cases{variant};
    for (size_t i = 0; i < 4 * kVariantsOfAlternative && cases.size() < kVariantsOfAlternative;
         ++i) {
      Case next = refill(variant, choices);
      if (contains(own, this->features(next) & triggers())) cases.push_back(std::move(next));
    }
    return fails(cases);
  };
  // `make` gives each of `count` alternatives to the feature `bit`.
  const auto weigh = [&](size_t bit, size_t count,
                         const std::function<std::optional<Case>(size_t)>& make) {
    bool any_passes = false;
    bool any_fails = false;
    for (size_t i = 0; i < count; ++i) {
      const std::optional<Case> variant = make(i);
      if (!variant || this->features(*variant)[bit]) continue;
      if (const std::optional<bool> failed = fails_as(*variant))
        (*failed ? any_fails : any_passes) = true;
    }
    needed[bit] = any_passes && (triggers()[bit] || !any_fails);
  };
  const auto weigh_choice = [&](size_t first, size_t count, const auto& make) {
    for (size_t bit = first; bit < first + count; ++bit) {
      if (features[bit]) weigh(bit, count, make);
    }
  };
  for (size_t i = 0; i < declaration_.inputs.size(); ++i) {
    const std::vector<DType>& dtypes = declaration_.inputs[i].dtypes;
    if (const std::optional<size_t> first = bits_.inputs[i].dtypes) {
      weigh_choice(*first, dtypes.size(), [&](size_t k) { return with_dtype(c, i, dtypes[k]); });
    }
  }
  for (size_t i = 0; i < declaration_.attributes.size(); ++i) {
    weigh_choice(bits_.attributes[i], declaration_.attributes[i].values.size(),
                 [&](size_t k) { return with_attribute(c, i, k); });
  }
  for (size_t i = 0; i < declaration_.axes.size(); ++i) {
    const Axis& axis = declaration_.axes[i];
    if (!features[bits_.axes[i].least]) continue;
    weigh(bits_.axes[i].least, 3,
          [&](size_t k) { return resized(c, i, axis.least() + (axis.step << k)); });
  }
  return needed;
}

std::vector<std::string> Declared::conditions(const Case& c, const FeatureSet& needs) const {
  std::vector<std::string> all;
  const Variables extents = bind_shapes(declaration_, c).variables;
  for (size_t i = 0; i < declaration_.axes.size(); ++i) {
    const Axis& axis = declaration_.axes[i];
    if (needs[bits_.axes[i].empty] || needs[bits_.axes[i].least]) {
      all.push_back(fmt::format("{} = {}", axis.name, extents[i]));
    } else if (needs[bits_.axes[i].several]) {
      all.push_back(fmt::format("{} > {}", axis.name, extents[i] - axis.step));
    }
  }
  for (const Features::OfInput& input : bits_.inputs) {
    if (auto condition = layout_condition(input.storage, needs))
      all.push_back(std::move(*condition));
    if (needs[input.storage.null]) all.push_back("NULL strides in " + input.storage.input);
  }
  if (needs[bits_.large_values]) all.push_back(fmt::format("a value past {}", kLargeValue));
  FeatureSet choices =
      features_about(Feature::Aspect::kType) | features_about(Feature::Aspect::kBranch);
  for (const Features::OfAxis& axis : bits_.axes) choices.reset(axis.least).reset(axis.several);
  std::ranges::move(names_of(needs & choices), std::back_inserter(all));
  return all;
}

const Rule* Declared::rule_broken(const Case& c, const Verdict& /*verdict*/,
                                  const FeatureSet& /*needs*/) const {
  const FeatureSet breaches = features(c) & bits_.breaches;
  return breaches.any() ? &rule_for(breaches) : nullptr;
}

}  // namespace tensorvet::declared
