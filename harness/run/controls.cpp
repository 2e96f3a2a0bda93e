#include "run/extra_cases.hpp"

#include <algorithm>

#include "core/cases/stream.hpp"
#include "core/files/case_file.hpp"

namespace tensorvet {
namespace {

constexpr uint64_t kControlSeed = 0x636f6e74726f6cU;
constexpr uint64_t kControlBlocks = 4;
/// A run has hundreds of such operations, and each of their calls loads a model.
constexpr size_t kControlsFromExamples = 32;
constexpr int64_t kMaxControlWork = 1 << 16;
constexpr int kMaxRounds = 4;

std::vector<Case> generated_controls(const Operation& op, const Subject& subject) {
  std::vector<Case> cases;
  const Aim aim = subject.aim_at(op);
  const Stream stream({{&op, aim}}, kControlSeed);
  if (op.spec().from_examples) {
    for (const Case& c : aim.examples ? stream.block(0) : std::vector<Case>()) {
      if (cases.size() < kControlsFromExamples && !op.plan(c).may_be_heavy)
        cases.push_back(as_control(c));
    }
    return cases;
  }
  for (uint64_t block = 0; block < kControlBlocks && !stream.empty(); ++block) {
    for (const Case& c : stream.block(block)) {
      if (op.plan(c).work <= kMaxControlWork && !c.has_vast_input()) {
        cases.push_back(as_control(c));
      }
    }
  }
  return cases;
}

std::vector<Case> suite_of(const Operation& op, const Settings& settings) {
  std::vector<Case> cases = op.part<OwnSuite>().suite();
  if (op.spec().from_examples) return cases;
  std::ranges::copy_if(settings.suite(), std::back_inserter(cases),
                       [&](const Case& c) { return c.op == &op; });
  return cases;
}

/// A list stores only digests of its generated controls, so they lapse when the generator or the
/// declaration changes. Digests that match no case may also be those of the user's own files, and
/// a generated case that is not listed may have failed. So it takes many of both to tell.
void note_lapsed(const Operation& op, const std::vector<Case>& suite,
                 const std::vector<Case>& generated, Ledger& ledger) {
  for (const auto& list : ledger.known.lists) {
    if (!list->passed.contains(&op)) continue;
    const std::set<std::string>& digests = list->passed.at(&op);
    const auto is_listed = [&](const Case& c) { return digests.contains(digest_of(c.id)); };
    const int64_t kept = std::ranges::count_if(generated, is_listed);
    const int64_t unmatched = std::ssize(digests) - kept - std::ranges::count_if(suite, is_listed);
    const int64_t lapsed = std::min(unmatched, std::ssize(generated) - kept);
    if (lapsed > kept) ledger.lapsed_controls[list->file] += lapsed;
  }
}

void run_uncounted(std::vector<Case> cases, Subject& subject, Ledger& ledger) {
  // This runner cannot repeat the earlier calls, so no state of theirs may remain.
  subject.refresh();
  Runner(subject, ledger, Runner::Mode::kThorough, Runner::Counts::kNothing)
      .run(Queue(std::move(cases)));
}

bool has_witness(const Ledger& ledger, const Operation& op) {
  return std::ranges::any_of(ledger.findings, [&](const Finding& finding) {
    return std::ranges::count(finding.witnesses, &op, [](auto& w) { return &w.op(); }) != 0;
  });
}

/// A case that has what a witness needs may have passed only because of the calls before it, as
/// when they have left a buffer allocated. So those of each finding run once more, by themselves.
void repeat_doubtful(const std::vector<Case>& cases, Subject& subject, Ledger& ledger) {
  std::vector<std::vector<Case>> groups;
  std::set<std::string> taken;
  for (const Finding& finding : ledger.findings) {
    std::vector<Case>& group = groups.emplace_back();
    for (const Case& c : cases) {
      const auto outcome = ledger.outcomes[c.op].find(digest_of(c.id));
      if (outcome == ledger.outcomes[c.op].end() || !outcome->second) continue;
      const auto is_met = [&, traits = Traits::of(c)](const Witness& w) {
        return &w.op() == c.op && w.key.needs.features.any() && w.key.needs.are_met_by(traits);
      };
      if (std::ranges::any_of(finding.witnesses, is_met) && taken.insert(c.id).second) {
        group.push_back(c);
      }
    }
  }
  for (std::vector<Case>& group : groups) {
    if (group.empty()) continue;
    // Triage makes other calls, so it gets the failures only after the whole group has run.
    subject.refresh();
    std::erase_if(group, [&](const Case& c) { return !subject.run(c, {}).failed(); });
    for (const Case& c : group) ledger.outcomes[c.op][digest_of(c.id)] = false;
    if (!group.empty()) run_uncounted(std::move(group), subject, ledger);
  }
}

}  // namespace

void record_controls(Subject& subject, Ledger& ledger, Operations operations) {
  for (const Operation* op : operations) {
    // Without examples, as in a replay, the list keeps the controls that it has.
    if (op->spec().from_examples && !(subject.aim_at(*op).examples && has_witness(ledger, *op))) {
      continue;
    }
    std::vector<Case> cases = suite_of(*op, ledger.origin.settings);
    std::ranges::move(generated_controls(*op, subject), std::back_inserter(cases));
    for (int round = 0; round < kMaxRounds; ++round) {
      const int64_t before = ledger.discoveries;
      run_uncounted(cases, subject, ledger);
      if (ledger.discoveries == before) break;
    }
    repeat_doubtful(cases, subject, ledger);
    if (ledger.stop) return;
    std::set<std::string>& passed = ledger.passed[op];
    if (!has_witness(ledger, *op)) continue;
    for (const auto& [digest, always] : ledger.outcomes[op]) {
      if (always) passed.insert(digest);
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
    std::vector<Case> suite = suite_of(*op, settings);
    std::vector<Case> generated = generated_controls(*op, subject);
    note_lapsed(*op, suite, generated, ledger);
    std::ranges::move(suite, std::back_inserter(cases));
    std::ranges::move(generated, std::back_inserter(cases));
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
