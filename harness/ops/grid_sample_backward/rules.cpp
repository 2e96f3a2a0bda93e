#include "ops/grid_sample_backward/rules.hpp"

#include <map>

namespace tensorvet::grid_sample_backward {

const Rule* carried(const Rule* forward) {
  struct Renamed {
    std::string id;
    Rule rule;
  };
  static const auto renamed = [] {
    std::map<const Rule*, Renamed> all;
    for (const Rule* rule : grid_sample::all_rules()) {
      Renamed& own = all[rule];
      own = {std::string("grid_sample_backward").append(rule->id.substr(rule->id.find('.'))),
             *rule};
      own.rule.id = own.id;
    }
    return all;
  }();
  if (!forward || forward == &grid_sample::kInteger || forward == &grid_sample::kIntegerCast) {
    return nullptr;
  }
  if (forward == &grid_sample::kOutput) return &kOutputs;
  if (forward == &grid_sample::kEmptyOutput) return &kEmptyOutput;
  return forward == &grid_sample::kNonFinite ? &kNonFinite : &renamed.at(forward).rule;
}

std::vector<const Rule*> all_rules() {
  std::vector<const Rule*> rules{&kGradOutput, &kGradX, &kGradGrid, &kKink};
  for (const Rule* forward : grid_sample::all_rules()) {
    if (const Rule* const rule = carried(forward)) rules.push_back(rule);
  }
  return rules;
}

}  // namespace tensorvet::grid_sample_backward
