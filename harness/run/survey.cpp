#include "run/extra_cases.hpp"

#include <algorithm>

#include "core/cases/stream.hpp"
#include "core/parts.hpp"
#include "run/interrupt.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// The survey ends after so many small calls without a discovery, or so many in all.
constexpr int64_t kQuietCalls = 40'000;
constexpr int64_t kMaxCalls = 160'000;
constexpr int64_t kCallsForAProcess = 20;
/// Blocks of the run itself have low numbers.
constexpr uint64_t kFirstSurveyBlock = uint64_t{1} << 40;
constexpr int kMaxBlocksSearched = 24;
/// Of the cases that a witness covers already, one in so many is run.
constexpr uint64_t kCoveredOdds = 4;

/// Whether a case costs no more than a large generated one.
bool is_modest(const Case& c) {
  constexpr int64_t kMaxElementsTouched = 1 << 18;
  const auto fits = [](const Tensor& tensor) {
    const int64_t size = storage_size(tensor);
    return size <= kMaxElementsTouched ||
           (is_sparse(tensor) &&
            size <= kMaxSpanBytes / static_cast<int64_t>(size_of(tensor.dtype)));
  };
  return c.op->beyond_limits(c).empty() && c.op->plan(c).work <= kMaxElementsTouched &&
         std::ranges::all_of(c.inputs, fits);
}

/// Makes cases that lie at the edges of what the witnesses cover.
class NeighbourSearch {
 public:
  explicit NeighbourSearch(uint64_t seed) : seed_(seed), choices_(seed, kFirstSurveyBlock - 1) {}

  /// Returns whether there is anything to survey.
  bool update(Ledger& ledger) {
    const std::lock_guard lock(ledger.mutex);
    keys_.clear();
    failing_.clear();
    for (const Finding& finding : ledger.findings) {
      for (const Witness& witness : finding.witnesses) {
        const Recurrence recurrence = witness.key.recurrence;
        const bool repeats =
            recurrence == Recurrence::kAlone || recurrence == Recurrence::kAfterCalls;
        if (!repeats || witness.contradicts_list || !witness.trial.failed() ||
            !is_cheap_to_repeat(witness.trial.c))
          continue;
        if (std::ranges::count(operations_, &witness.op()) == 0) {
          operations_.push_back(&witness.op());
        }
        keys_.push_back(witness.key);
        failing_.push_back(witness.trial.c.bare());
        stateful_ |= witness.key.depends_on_history();
      }
    }
    return !keys_.empty();
  }

  /// Generated cases that lack at most one of the features that a witness needs.
  std::vector<Case> generate_near(const Subject& subject) {
    if (streamed_ != operations_.size()) {
      std::vector<Stream::Source> sources;
      sources.reserve(operations_.size());
      for (const Operation* op : operations_) sources.push_back({op, subject.aim_at(*op)});
      stream_ = Stream(sources, seed_);
      streamed_ = operations_.size();
    }
    std::vector<Case> cases;
    for (int i = 0; i < kMaxBlocksSearched && cases.size() < kBlockCases; ++i) {
      for (Case& c : stream_.block(next_block_++)) {
        const Traits traits = Traits::of(c);
        if (subject.exclusion(c, traits.features)) continue;
        const auto is_near = [&](const Key& key) {
          return key.op == c.op && (key.needs.features & ~traits.features).count() <= 1;
        };
        if (stateful_ || (std::ranges::any_of(keys_, is_near) && is_worth_running(c))) {
          cases.push_back(std::move(c));
        }
      }
    }
    return cases;
  }

  /// Failing cases, each with a few things changed.
  std::vector<Case> vary() {
    std::vector<Case> cases;
    for (size_t i = 0; i < 2 * kBlockCases && cases.size() < kBlockCases; ++i) {
      Case c = failing_[choices_.below(failing_.size())];
      for (int64_t changes = choices_.between(1, 3); changes > 0; --changes) change(c);
      if (is_worth_running(c)) cases.push_back(std::move(c));
    }
    return cases;
  }

 private:
  bool is_worth_running(const Case& c) {
    const Traits traits = Traits::of(c);
    const auto covers = [&](const Key& key) {
      return key.op == c.op && key.needs.are_met_by(traits);
    };
    return choices_.one_in(kCoveredOdds) || std::ranges::none_of(keys_, covers);
  }

  void change(Case& c) {
    const Operation& op = *c.op;
    std::optional<Case> other;
    const uint64_t how = choices_.below(8);
    if (how < 3) {
      other = op.part<Variations>().follow(c, choices_, {});
    } else if (how < 5) {
      other = op.part<Variations>().redraw(c, choices_);
    } else if (how < 7 && !op.part<Sizes>().size_names().empty()) {
      other = op.part<Sizes>().resized(c, choices_.below(op.part<Sizes>().size_names().size()),
                                       choices_.between(1, 5));
    } else if (const std::vector<Step> steps = op.simplify(c); !steps.empty()) {
      other = steps[choices_.below(steps.size())]();
    }
    if (other && is_modest(*other)) c = std::move(*other);
  }

  uint64_t seed_;
  SeededChoices choices_;
  uint64_t next_block_ = kFirstSurveyBlock;
  std::vector<const Operation*> operations_;
  /// It has the first `streamed_` of those.
  Stream stream_{{}, 0};
  size_t streamed_ = 0;
  std::vector<Key> keys_;
  std::vector<Case> failing_;
  bool stateful_ = false;
};

}  // namespace

void survey(Subject& subject, Ledger& ledger, uint64_t seed, double seconds) {
  Runner runner(subject, ledger, Runner::Mode::kCounted, Runner::Counts::kNothing);
  NeighbourSearch search(seed);
  subject.refresh();
  const double end = subject.seconds() + seconds;
  int64_t cases = 0;
  const auto spent = [&] {
    return cases + subject.effort() + kCallsForAProcess * subject.worker().processes();
  };
  const int64_t begin = spent();
  for (int64_t last = begin; spent() - last < kQuietCalls && spent() - begin < kMaxCalls;) {
    if (ledger.stop || interrupted() || subject.seconds() > end || !search.update(ledger)) return;
    const int64_t before = ledger.discoveries;
    runner.run(Queue(search.generate_near(subject)));
    runner.run(Queue(search.vary()));
    cases += 2 * kBlockCases;
    if (ledger.discoveries != before) last = spent();
  }
}

}  // namespace tensorvet
