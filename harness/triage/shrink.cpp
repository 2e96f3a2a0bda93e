#include "triage/shrink.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/cases/arrange.hpp"
#include "core/cases/complexity.hpp"
#include "triage/locate.hpp"

namespace tensorvet {
namespace {

constexpr int kRedraws = 40;
constexpr size_t kGroupSize = 12;
/// A small step that keeps working would creep down a huge number, where a larger one may work too.
constexpr int kMaxRepeats = 8;
/// A failure that needs more earlier calls than this keeps them as they are.
constexpr size_t kMaxCallsSimplified = 3;

/// Redrawn cases that have the same triggers.
struct Group {
  FeatureSet triggers;
  std::vector<Case> cases;
};

Group& group_for(std::vector<Group>& groups, const FeatureSet& triggers) {
  const auto found = std::find_if(groups.begin(), groups.end(),
                                  [&](const Group& group) { return group.triggers == triggers; });
  return found != groups.end() ? *found : groups.emplace_back(Group{triggers, {}});
}

FeatureSet triggers_of(const Case& c) { return c.op->features(c) & c.op->triggers(); }

/// The largest finite magnitude among the values that a tensor lists.
Number largest_value(const Tensor& tensor) {
  const auto count = static_cast<int64_t>(tensor.data.size() / size_of(component_of(tensor.dtype)));
  Number largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Number size = std::fabs(load(tensor.dtype, tensor.data.data(), i));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  return largest;
}

/// A loop that counts up to a huge value would be shrunk until it is merely slow. So in a hang such
/// a value stays as it is, or goes altogether.
bool trims_huge_value(const Case& from, const Case& to) {
  constexpr Number kHuge = 0x1p16L;
  constexpr Number kEndless = 0x1p62L;
  for (size_t i = 0; i < std::min(from.inputs.size(), to.inputs.size()); ++i) {
    const Number now = largest_value(to.inputs[i]);
    if (now > kHuge && now < std::min(largest_value(from.inputs[i]), kEndless)) return true;
  }
  return false;
}

/// How many times its tolerance a wrong value is off, up to the margin that shrinking keeps. A
/// tolerance that is measured on the case would otherwise be met within a hair by the smallest one,
/// which then passes after any change and looks like a false alarm.
double margin_of(const Trial& failure) {
  constexpr double kClearMargin = 2;
  const std::vector<Acceptable::Range>& ranges = failure.verdict.acceptable.ranges;
  if (!failure.c.op->is_generic() || !failure.verdict.element || ranges.empty())
    return kClearMargin;
  const Number radius = (ranges[0].high - ranges[0].low) / 2;
  const Number margin = std::fabs(failure.verdict.value - (ranges[0].low + radius)) / radius;
  return margin < kClearMargin ? static_cast<double>(margin) : kClearMargin;
}

}  // namespace

bool is_cheap_to_repeat(const Case& c) {
  constexpr int64_t kMaxWork = int64_t{1} << 27;
  return c.op->plan(c).work <= kMaxWork;
}

void isolate(Trial& failure, Probe& probe) {
  const auto is_large = [](const Tensor& tensor) {
    return tensor.source.file && !fits_literal(tensor);
  };
  const std::optional<ElementRef> element = failure.verdict.wrong_element();
  if (!element || !failure.c.after.empty() || std::ranges::none_of(failure.c.inputs, is_large))
    return;
  std::optional<Case> part = failure.c.op->part<Causes>().isolated(failure.c, *element);
  if (!part) return;
  part->id = failure.c.id;
  Trial trial = probe.run(*part, failure.placement);
  if (trial.failed() && symptom_of(trial) == symptom_of(failure)) failure = std::move(trial);
}

std::optional<Trial> wrong_element_alone(const Trial& failure, Probe& probe) {
  const std::optional<ElementRef> element = failure.verdict.wrong_element();
  const std::optional<Case> part =
      element ? failure.c.op->part<Causes>().isolated(failure.c, *element) : std::nullopt;
  if (!part || !is_simpler(*part, failure.c)) return std::nullopt;
  Trial trial = probe.run(*part, failure.placement);
  if (!trial.verdict.element || trial.verdict.value != failure.verdict.value) return std::nullopt;
  return trial;
}

bool is_simpler(const Case& a, const Case& b) { return complexity_of(a) < complexity_of(b); }

Needs needs_after_calls(const Case& shrunk, const FeatureSet& features) {
  if (shrunk.after.size() > kMaxCallsSimplified) return {features & cause_features(*shrunk.op)};
  return {.features = features & shrunk.op->triggers(), .earlier = highest_earlier_call(shrunk)};
}

Shrinker::Shrinker(Trial& failure, Probe& probe, Filter is_taken)
    : failure_(failure), probe_(probe), is_taken_(std::move(is_taken)), own_(Key::of(failure)) {}

std::optional<Trial> Shrinker::failure_of(const Case& c) const {
  Trial trial = probe_.run(c, failure_.placement);
  if (!trial.failed() || !shows_alike(Key::of(trial), own_)) return std::nullopt;
  if (c.after.empty()) {
    examine(trial, probe_);
    if (symptom_of(trial) != own_.symptom || !shows_alike(Key::of(trial), own_))
      return std::nullopt;
  }
  if (is_taken_ && is_taken_(trial)) return std::nullopt;
  return trial;
}

bool Shrinker::adopt(const Case& candidate) {
  if (failure_.hung() && trims_huge_value(failure_.c, candidate)) return false;
  // What sets the earlier calls apart becomes a need of the failure, so no step may add to it.
  if (highest_earlier_call(candidate) > highest_earlier_call(failure_.c)) return false;
  std::optional<Trial> trial = failure_of(candidate);
  if (!trial || margin_of(*trial) < margin_of(failure_)) return false;
  failure_ = std::move(*trial);
  return true;
}

bool Shrinker::admissible(const Case& c) const {
  return contains(triggers_of(failure_.c), triggers_of(c));
}

/// Takes every step that keeps the failure, until none does.
void Shrinker::descend() {
  const Operation& op = *failure_.c.op;
  for (bool progress = true; std::exchange(progress, false);) {
    std::vector<Step> steps = op.simplify(failure_.c);
    Complexity complexity = complexity_of(failure_.c);
    int repeats = 0;
    for (size_t i = 0; i < steps.size();) {
      const Case candidate = steps[i]();
      const bool simpler = candidate != failure_.c && op.beyond_limits(candidate).empty() &&
                           admissible(candidate) && complexity_of(candidate) < complexity;
      if (!simpler || ++repeats > kMaxRepeats || !adopt(candidate)) {
        repeats = 0;
        ++i;
        continue;
      }
      // Steps that were tried just now would fail again, so the pass goes on from about here.
      const size_t before = steps.size();
      steps = op.simplify(failure_.c);
      if (steps.size() < before) i -= std::min(i, before - steps.size());
      complexity = complexity_of(failure_.c);
      progress = true;
    }
  }
}

/// A step that removes a trigger can pass by coincidence: on these very values the fault happens
/// not to show. So this tries each such step on other values. The trigger goes if that leaves the
/// failure about as frequent. If it gets far rarer, what remains is likely another fault.
bool Shrinker::drop_trigger() {
  const Operation& op = *failure_.c.op;
  const FeatureSet own = triggers_of(failure_.c);
  std::vector<Group> groups;
  std::vector<FeatureSet> tried;
  const auto redraw_from = [&](const Case& base) {
    const FeatureSet triggers = triggers_of(base);
    if (std::find(tried.begin(), tried.end(), triggers) != tried.end()) return;
    tried.push_back(triggers);
    if ((own & ~triggers).none() && &base != &failure_.c) return;
    for (int i = 0; i < kRedraws; ++i) {
      std::optional<Case> other = op.part<Variations>().redraw(base, choices_);
      if (!other) return;
      if (!admissible(*other)) continue;
      Group& group = group_for(groups, triggers_of(*other));
      if (group.cases.size() < kGroupSize) group.cases.push_back(std::move(*other));
    }
  };
  redraw_from(failure_.c);
  for (const Step& step : op.simplify(failure_.c)) redraw_from(step());

  const std::vector<Case> alike = std::move(group_for(groups, own).cases);
  std::erase_if(groups, [&](const Group& group) { return group.triggers == own; });
  std::sort(groups.begin(), groups.end(),
            [](const Group& a, const Group& b) { return a.triggers.count() < b.triggers.count(); });
  std::optional<double> own_rate;
  for (const Group& group : groups) {
    size_t failures = 0;
    for (const Case& c : group.cases) {
      if (!fails(c)) continue;
      if (!own_rate) {
        const auto count =
            std::count_if(alike.begin(), alike.end(), [&](auto& a) { return fails(a); });
        own_rate = static_cast<double>(count) / static_cast<double>(alike.size() + 1);
      }
      const double rate = static_cast<double>(++failures) / static_cast<double>(group.cases.size());
      if (rate >= *own_rate / 4 && adopt(c)) return true;
    }
  }
  return false;
}

void Shrinker::shrink() {
  do {
    descend();
  } while (drop_trigger());
}

void Shrinker::drop_earlier_calls() {
  const auto without = [&](size_t begin, size_t end) {
    Case candidate = failure_.c;
    candidate.after.erase(candidate.after.begin() + static_cast<ptrdiff_t>(begin),
                          candidate.after.begin() + static_cast<ptrdiff_t>(end));
    return adopt(candidate);
  };
  const std::vector<Case>& calls = failure_.c.after;
  // State tends to live in a session or a plan that only like calls share, and each try with all
  // the others can take seconds.
  Case alike = failure_.c;
  const auto is_unlike = [&](const Case& c) {
    return c.op != alike.op || c.attributes != alike.attributes ||
           !std::ranges::equal(c.inputs, alike.inputs, {}, &Tensor::dtype, &Tensor::dtype);
  };
  if (std::erase_if(alike.after, is_unlike) > 0 && !alike.after.empty()) adopt(alike);
  for (size_t kept = 1; kept < calls.size() && !without(0, calls.size() - kept);) kept *= 4;
  for (size_t run = calls.size() / 2; run >= 1; run /= 2) {
    for (size_t at = 0; at < calls.size() && calls.size() > 1;) {
      if (!without(at, std::min(at + run, calls.size()))) at += run;
    }
  }
}

/// Takes the same step in each of a run of calls, the failing one being the last of all. Stale
/// state usually needs their shapes to stay equal.
bool Shrinker::simplify_calls(size_t first, size_t count) {
  bool progress = false;
  std::vector<std::vector<Step>> steps;
  const auto call = [](Case& c, size_t i) -> Case& { return i < c.after.size() ? c.after[i] : c; };
  for (size_t step = 0;; ++step) {
    for (size_t i = first + steps.size(); i < first + count; ++i) {
      steps.push_back(call(failure_.c, i).op->simplify(call(failure_.c, i)));
    }
    Case candidate = failure_.c;
    for (size_t i = 0; i < count; ++i) {
      if (step >= steps[i].size()) return progress;
      Case simpler = steps[i][step]();
      if (!simpler.op->beyond_limits(simpler).empty()) continue;
      call(candidate, first + i).attributes = std::move(simpler.attributes);
      call(candidate, first + i).inputs = std::move(simpler.inputs);
    }
    // A last call that fails alone as well shows another fault than one of state.
    const bool changes_last = first + count > candidate.after.size();
    if (complexity_of(candidate) < complexity_of(failure_.c) &&
        !(changes_last && fails(candidate.bare())) && adopt(candidate)) {
      steps.clear();
      progress = true;
    }
  }
}

/// Simplifies an attribute or a dtype of the failing call, and of the earlier ones that share it.
bool Shrinker::simplify_shared_settings() {
  const Case old = failure_.c;
  const Case last = old.bare();
  if (last.op->spec().from_examples) return false;  // Its calls need not have the same inputs.
  for (const Step& step : last.op->simplify(last)) {
    Case candidate = step();
    if (kind_of(candidate, last) <= EarlierCall::kOtherShapes || !is_simpler(candidate, last))
      continue;
    bool can_run = last.op->beyond_limits(candidate).empty();
    for (Case earlier : old.after) {
      for (size_t i = 0; earlier.op == last.op && i < last.inputs.size(); ++i) {
        const DType dtype = candidate.inputs[i].dtype;
        Tensor& input = earlier.inputs[i];
        if (input.dtype == last.inputs[i].dtype && input.dtype != dtype)
          input = converted(input, dtype);
      }
      if (earlier.op == last.op && earlier.attributes == last.attributes)
        earlier.attributes = candidate.attributes;
      can_run &= earlier.op->beyond_limits(earlier).empty();
      candidate.after.push_back(std::move(earlier));
    }
    if (can_run && !fails(candidate.bare()) && adopt(candidate)) return true;
  }
  return false;
}

void Shrinker::shrink_with_history() {
  drop_earlier_calls();
  if (failure_.c.after.size() > kMaxCallsSimplified) return;
  // Where any earlier call will do, the failing one with other values does too.
  Case repeated = failure_.c;
  for (Case& earlier : repeated.after)
    earlier = repeated.op->part<Variations>().refill(failure_.c.bare(), choices_);
  if (highest_earlier_call(repeated) < highest_earlier_call(failure_.c)) adopt(repeated);
  while (simplify_shared_settings()) {
  }
  const size_t calls = failure_.c.after.size() + 1;
  while (simplify_calls(0, calls)) {
  }
  for (size_t i = 0; i < calls; ++i) {
    while (simplify_calls(i, 1)) {
    }
  }
}

}  // namespace tensorvet
