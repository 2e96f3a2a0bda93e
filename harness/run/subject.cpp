#include "run/subject.hpp"

#include <algorithm>
#include <fstream>
#include <limits>

#include "core/parts.hpp"
#include "run/reference_worker.hpp"
#include "run/symbols.hpp"

namespace tensorvet {
namespace {

/// Below this many bytes, a case is not worth asking the system about.
constexpr int64_t kSurelyFits = int64_t{1} << 24;

/// These cost as much as so many small calls.
constexpr int64_t kCallsForALoad = 50;
constexpr int64_t kCallsForAHang = 20;
/// A call that reads so many elements costs one more.
constexpr int64_t kWorkForACall = 1 << 14;

constexpr size_t kAskedKept = 64;

/// The number that follows `label` in a file, or that starts it. Infinity if there is none.
double number_in(const char* path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  double number = 0;
  return file >> number ? number : std::numeric_limits<double>::infinity();
}

double available_bytes() {
  return std::min({number_in("/proc/meminfo", "MemAvailable:") * 1024,
                   number_in("/sys/fs/cgroup/memory.max"),
                   number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes")});
}

std::optional<UnsupportedReason> memory_shortage(const Case& c, bool sweeps) {
  const CallPlan plan = c.op->plan(c);
  int64_t needed = plan.output_bytes;
  for (const Tensor& tensor : c.inputs) {
    int64_t span = storage_bytes(tensor);
    if (span > kMaxSpanBytes)
      return UnsupportedReason{.type = UnsupportedReason::Type::kHostMemory, .bytes = span};
    if (plan.backed && !sweeps && &tensor == c.inputs.data()) span = std::min(span, kVastBytes);
    // Each element of a sparse tensor can take a page of its own.
    needed += is_sparse(tensor) ? std::min(span, count_of(tensor.shape) * 4096) : span;
  }
  if (needed < kSurelyFits || static_cast<double>(needed) * 1.25 < available_bytes()) return {};
  return UnsupportedReason{.type = UnsupportedReason::Type::kHostMemory,
                           .bytes = needed + needed / 4};
}

}  // namespace

Subject::Subject(const Target& target, const Settings& settings,
                 const std::function<bool()>& cancelled)
    : worker_(target.launch, cancelled, settings.limits),
      support_(worker_.hello(), settings.operations),
      policy_(support_.added_to(settings.policy)) {
  // A call from examples has dense inputs alone, so it gains nothing from being its own reference.
  const auto is_compared = [&](const Operation* op) {
    return op->is_generic() && (settings.reference || !op->spec().from_examples);
  };
  if (hello().state == Hello::State::kReady &&
      std::ranges::any_of(settings.operations, is_compared)) {
    policy_.reference = make_reference(target, hello(), settings, cancelled);
  }
}

Aim Subject::aim_at(const Operation& op, const FeatureSet& wanted) const {
  return {undeclared(op), wanted, examples_.contains(&op) ? examples_.at(&op) : nullptr};
}

void Subject::take_examples(const Operation& op, std::vector<ExampleCall> examples) {
  examples_[&op] = std::make_shared<const std::vector<ExampleCall>>(std::move(examples));
}

Stream::Source Subject::source_of(const Operation& op, const FeatureSet& wanted) const {
  Stream::Source source{&op, aim_at(op, wanted)};
  if (!support_.excludes_more(op)) return source;
  source.filter = [this](const Case& c, const FeatureSet& features) {
    return !support_.exclusion(c, features);
  };
  return source;
}

std::optional<UnsupportedReason> Subject::exclusion(const Case& c,
                                                    const FeatureSet& features) const {
  if (std::optional<std::string> breach = support_.exclusion(c, features)) {
    return UnsupportedReason{UnsupportedReason::Type::kUndeclared, std::move(*breach)};
  }
  return c.id.empty() ? std::nullopt : memory_shortage(c, false);  // Generated cases need little.
}

/// Whether the implementation would go through all of the vast first input of a case, as far as a
/// scaled-down copy can tell.
bool Subject::sweeps(const Case& c, Placement placement, Timeout timeout) {
  const std::optional<Case> smaller = c.op->part<LargeCases>().scaled_down(c);
  if (!smaller) return true;
  Trial trial = attempt(*smaller, placement, timeout);
  const bool swept = trial.observation.swept || trial.hung();
  if (trial.failed()) failed_copy_ = std::move(trial);
  return swept;
}

Verdict Subject::judge_again(const Case& c, const Observation& seen) const {
  Verdict verdict = judge(c, seen, policy_);
  if (verdict.kind != Kind::kUnsupported || verdict.is_heavy()) return verdict;
  return {Kind::kProtocol, Mismatch::kWithdrawn};
}

Trial Subject::retry(const Reference::Failure& failure, Timeout timeout) {
  Trial trial = run(failure.c, {.other_poison = true, .other_order = true}, timeout);
  if (trial.failed() || failure.seen.ending != Ending::kFaulted) return trial;
  trial.observation = failure.seen;
  trial.verdict = judge(trial.c, trial.observation, policy_);
  symbolize(trial.observation);
  return trial;
}

std::vector<Case> Subject::asked() const {
  std::vector<Case> cases;
  for (const auto& [process, c] : asked_) {
    if (process == worker_.processes() && !worker_.restarts()) cases.push_back(c);
  }
  return cases;
}

int64_t Subject::effort() const { return effort_ + kCallsForALoad * worker_.loads(); }

Trial Subject::attempt(const Case& c, Placement placement, Timeout timeout) {
  std::optional<UnsupportedReason> why_unsupported = exclusion(c, c.op->features(c));
  failed_copy_.reset();
  placement.traces_allocations |= traces_allocations_;
  const bool swept = !why_unsupported && c.has_vast_input() && sweeps(c, placement, timeout);
  if (swept && !sweeps_allowed_)
    why_unsupported = UnsupportedReason{UnsupportedReason::Type::kSweeps};
  // Triage makes cases larger too.
  if (!why_unsupported) why_unsupported = memory_shortage(c, swept);
  if (why_unsupported) return {c, placement, {}, Verdict::unsupported(std::move(*why_unsupported))};
  std::vector<Job> jobs;
  for (const Case& earlier : c.after) {
    if (exclusion(earlier, earlier.op->features(earlier))) continue;
    jobs.push_back({&earlier, placement, timeout, earlier.has_vast_input()});
  }
  if (!jobs.empty()) worker_.refresh();
  jobs.push_back({&c, placement, timeout, swept});

  Trial trial{c, placement};
  bool answered_before = false;
  std::optional<Trial> earlier_failure;
  for (size_t done = 0; done < jobs.size();) {
    for (const Observation& seen : worker_.run(std::span(jobs).subspan(done))) {
      const Case& call = *jobs[done++].c;
      if (&call == &c) {
        trial.observation = seen;
        continue;
      }
      const bool same_call = call.attributes == c.attributes && call.inputs == c.inputs;
      // The earlier calls that triage lists were judged when they first ran. Those of a file were
      // not.
      if (!same_call && (c.id.empty() || earlier_failure)) continue;
      Verdict verdict = judge(call, seen, policy_);
      answered_before |= same_call && call.op == c.op && verdict.kind != Kind::kUnsupported;
      if (!verdict.failed() || c.id.empty() || earlier_failure) continue;
      earlier_failure = {call.bare(), placement, seen, std::move(verdict)};
      earlier_failure->c.id = c.id;
      earlier_failure->c.after.assign(c.after.data(), &call);
    }
  }
  trial.verdict =
      answered_before ? judge_again(c, trial.observation) : judge(c, trial.observation, policy_);
  if (asked_.size() == kAskedKept) asked_.pop_front();
  if (c.op->plan(c).work <= kWorkForACall && !c.has_vast_input()) {
    asked_.emplace_back(worker_.processes(), c.bare());
  }
  effort_ += (trial.hung() ? kCallsForAHang : 1) + c.op->plan(c).work / kWorkForACall;
  if (earlier_failure && !trial.failed()) trial = std::move(*earlier_failure);
  if (trial.observation.misuses_heap_block() && !std::exchange(traces_allocations_, true)) {
    Trial traced = attempt(c, placement, timeout);
    if (traced.observation.misuses_heap_block()) return traced;
  }
  symbolize(trial.observation);
  return trial;
}

}  // namespace tensorvet
