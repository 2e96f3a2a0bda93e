#include "run/controls.hpp"

#include <algorithm>

#include "core/cases/stream.hpp"
#include "core/files/case_file.hpp"

namespace tensorvet {
namespace {

constexpr uint64_t kControlSeed = 0x636f6e74726f6cU;
constexpr uint64_t kControlBlocks = 4;
constexpr int64_t kMaxControlWork = 1 << 16;
constexpr int kMaxRounds = 4;

std::vector<Case> candidates_for(const Operation& op, const Subject& subject,
                                 const Settings& settings) {
  std::vector<Case> cases;
  std::ranges::copy_if(settings.suite, std::back_inserter(cases),
                       [&](const Case& c) { return c.op == &op; });
  const Stream stream({{&op, {subject.undeclared(op)}}}, kControlSeed);
  for (uint64_t block = 0; block < kControlBlocks && !stream.empty(); ++block) {
    for (const Case& c : stream.block(block)) {
      if (op.plan(c).work <= kMaxControlWork && !is_vast(c.inputs[0])) {
        cases.push_back(as_control(c));
      }
    }
  }
  return cases;
}

void run_uncounted(std::vector<Case> cases, Subject& subject, Ledger& ledger) {
  // What earlier calls have left behind is in no history of this runner.
  subject.refresh();
  Runner(subject, ledger, Runner::Mode::kThorough, false).run(Queue(std::move(cases)));
}

bool has_witness(const Ledger& ledger, const Operation& op) {
  return std::ranges::any_of(ledger.findings, [&](const Finding& finding) {
    return std::ranges::count(finding.witnesses, &op, [](auto& w) { return &w.op(); }) != 0;
  });
}

}  // namespace

void record_controls(Subject& subject, Ledger& ledger, Operations operations) {
  for (const Operation* op : operations) {
    const std::vector<Case> cases = candidates_for(*op, subject, ledger.origin.settings);
    for (int round = 0; round < kMaxRounds; ++round) {
      const int64_t before = ledger.discoveries;
      run_uncounted(cases, subject, ledger);
      if (ledger.discoveries == before) break;
    }
    if (ledger.stop) return;
    std::set<std::string>& passed = ledger.passed[op];
    for (const auto& [digest, always] : ledger.outcomes[op]) {
      if (always && has_witness(ledger, *op)) passed.insert(digest);
    }
  }
}

void run_controls(Subject& subject, Ledger& ledger) {
  std::set<const Operation*> accepted;
  std::set<const Operation*> red;
  for (const Finding& finding : ledger.findings) {
    if (!finding.known) red.insert(&finding.op());
    if (!finding.known || !finding.known->list || finding.count + finding.avoided == 0) continue;
    for (const Witness& witness : finding.witnesses) accepted.insert(&witness.op());
  }
  std::set<std::string> done;
  for (const auto& [id, kind] : ledger.tally.named) done.insert(id);
  const Settings& settings = ledger.origin.settings;
  for (const Operation* op : settings.operations) {
    if (!accepted.contains(op) || red.contains(op)) continue;
    std::vector<Case> cases;
    for (const KnownEntry& entry : ledger.known.entries()) {
      for (const KnownWitness& known : entry.witnesses) {
        cases.insert(cases.end(), known.witness.controls.begin(), known.witness.controls.end());
      }
    }
    std::ranges::move(candidates_for(*op, subject, settings), std::back_inserter(cases));
    std::erase_if(cases, [&](const Case& c) {
      const auto has_it = [&](const auto& list) { return list->has_passed(c); };
      return c.op != op || std::ranges::none_of(ledger.known.lists, has_it) ||
             !done.insert(c.id).second;
    });
    ledger.controls += std::ssize(cases);
    run_uncounted(std::move(cases), subject, ledger);
  }
}

}  // namespace tensorvet
