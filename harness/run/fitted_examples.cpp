#include "run/fitted_examples.hpp"

#include <set>

namespace tensorvet {
namespace {

struct Attempt {
  Case c;
  const ExampleCall::Version* version;
  Observation seen;

  bool is_answered() const {
    return seen.ending == Ending::kReturned || seen.ending == Ending::kFaulted ||
           seen.ending == Ending::kHeavy;
  }
};

/// Each example goes through its versions until one is answered.
std::vector<std::vector<Attempt>> try_versions(std::span<const ExampleCall* const> examples,
                                               const Calls& call) {
  std::vector<std::vector<Attempt>> attempts(examples.size());
  for (size_t round = 0;; ++round) {
    std::vector<size_t> asked;
    std::vector<Case> cases;
    for (size_t i = 0; i < examples.size(); ++i) {
      const std::vector<ExampleCall::Version>& versions = examples[i]->versions;
      if (round >= versions.size() || (round > 0 && attempts[i].back().is_answered())) continue;
      asked.push_back(i);
      cases.emplace_back(examples[i]->c).attributes.put(versions[round].attribute);
    }
    if (cases.empty()) return attempts;
    std::vector<Observation> seen = call(cases);
    for (size_t k = 0; k < asked.size(); ++k) {
      attempts[asked[k]].push_back(
          {std::move(cases[k]), &examples[asked[k]]->versions[round], std::move(seen[k])});
    }
  }
}

}  // namespace

std::vector<FittedExample> fit_examples(std::span<const ExampleCall* const> examples,
                                        const Calls& call) {
  using enum UnsupportedReason::Type;
  const std::vector<std::vector<Attempt>> attempts = try_versions(examples, call);
  // Runtimes refuse a version that they lack as they refuse anything else. So a refusal is wrong
  // only in a version in which some example is answered.
  std::set<int64_t> present;
  for (const std::vector<Attempt>& own : attempts) {
    if (own.back().is_answered()) present.insert(own.back().version->attribute.integer);
  }
  const auto is_wrong_refusal = [&](const Attempt& attempt) {
    return attempt.seen.ending == Ending::kRejected && attempt.version->means_the_same &&
           present.contains(attempt.version->attribute.integer);
  };
  std::vector<FittedExample> all(examples.size());
  for (size_t i = 0; i < all.size(); ++i) {
    FittedExample& fitted = all[i];
    const Attempt& last = attempts[i].back();
    const Observation& first = attempts[i][0].seen;
    fitted.why_not = {first.ending == Ending::kRejected ? kRefusesExample : kAnswered,
                      first.message};
    if (last.is_answered()) {
      fitted.answered = last.c.bare();
      fitted.faults = last.seen.ending == Ending::kFaulted;
      fitted.why_not = {kOtherMeaning};
      if (last.version->means_the_same || fitted.faults || !judge(last.c, last.seen).failed()) {
        fitted.judged = last.c;
      }
    }
    const auto refusal = std::ranges::find_if(attempts[i], is_wrong_refusal);
    if (refusal != attempts[i].end() && !last.c.expect.empty() && !fitted.faults) {
      fitted.judged = refusal->c;
    }
    if (examples[i]->may_be_refused && !fitted.judged) fitted.judged = examples[i]->c;
  }
  return all;
}

}  // namespace tensorvet
