#include "run/canaries.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

constexpr int64_t kMaxCanaryWork = 1 << 12;
constexpr int64_t kMaxUnsupportedBetweenChecks = 4096;

}  // namespace

void Canaries::note_passed(const Case& c, const FeatureSet& features, Placement placement) {
  FeatureSet& seen = features_[c.op];
  if (contains(seen, features) && seen.any()) return;
  if (!c.after.empty() || c.op->plan(c).work > kMaxCanaryWork) return;
  if (features.none() && std::ranges::count(kept_, c.op, [](auto& k) { return k.c.op; })) return;
  seen |= features;
  // A run has hundreds of such operations, so each gets one.
  if (c.op->spec().from_examples) seen.set();
  kept_.push_back({c.bare(), placement});
  kept_.back().c.expect = c.expect;
}

std::optional<Trial> Canaries::check(Subject& subject) {
  if (std::exchange(unsupported_, 0) == 0) return std::nullopt;
  interval_ = std::min(4 * interval_, kMaxUnsupportedBetweenChecks);
  std::vector<Job> jobs;
  jobs.reserve(kept_.size());
  for (const Canary& canary : kept_) jobs.push_back({&canary.c, canary.placement});
  for (size_t done = 0; done < jobs.size();) {
    for (const Observation& seen : subject.worker().run(std::span(jobs).subspan(done))) {
      const Job& job = jobs[done++];
      Verdict verdict = subject.judge_again(*job.c, seen);
      if (verdict.failed()) return Trial{*job.c, job.placement, seen, std::move(verdict)};
    }
  }
  return std::nullopt;
}

}  // namespace tensorvet
