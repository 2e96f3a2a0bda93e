#include "run/extra_cases.hpp"

#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

/// The first round is short, so an operation that exists costs few calls, and each one is tried
/// before the implementation has had many calls in which to give up.
constexpr size_t kFirstRoundCases = 4;
/// An operation that takes 1 case in 200 answers one of four blocks 99 times in 100.
constexpr uint64_t kProbeBlocks = 4;
/// A Python host tells whether a call has reached a function of the plug-in. If none has, there is
/// no such function. If one has, the operation most likely exists for some inputs.
constexpr uint64_t kProbeBlocksWithoutFunction = 1;
constexpr uint64_t kProbeBlocksWithFunction = 64;

}  // namespace

std::vector<const Operation*> missing_operations(const std::vector<Stream::Source>& sources,
                                                 const FuzzPlan& plan, Subject& subject,
                                                 Ledger& ledger) {
  std::vector<std::pair<const Operation*, Stream>> undeclared;
  for (const Stream::Source& source : sources) {
    if (subject.support().names(*source.op) || source.aim.examples) continue;
    Stream stream({source}, ~plan.seed, plan.shapes);
    if (!stream.empty()) undeclared.emplace_back(source.op, std::move(stream));
  }
  std::set<const Operation*> answered;
  std::set<const Operation*> called;
  Runner runner(subject, ledger, Runner::Mode::kCounted, Runner::Counts::kFailures);
  runner.on_verdict = [&](const Case& c, const Observation& seen, const Verdict& verdict) {
    if (verdict.kind != Kind::kUnsupported) answered.insert(c.op);
    if (!seen.by_harness) called.insert(c.op);
  };
  for (uint64_t round = 0; round <= kProbeBlocksWithFunction; ++round) {
    for (const auto& [op, stream] : undeclared) {
      if (ledger.stop || interrupted()) return {};
      uint64_t last = called.contains(op) ? kProbeBlocksWithFunction : kProbeBlocksWithoutFunction;
      if (!subject.hello().hosted) last = kProbeBlocks;
      if (answered.contains(op) || round > last) continue;
      std::vector<Case> cases = stream.block(round);
      if (round == 0) cases.resize(kFirstRoundCases);
      runner.run(Queue(std::move(cases)));
    }
  }
  // The run cannot repeat these calls, so no state of theirs may remain.
  if (!called.empty()) subject.refresh();
  std::vector<const Operation*> missing;
  for (const auto& [op, stream] : undeclared) {
    if (!answered.contains(op)) missing.push_back(op);
  }
  return missing;
}

}  // namespace tensorvet
