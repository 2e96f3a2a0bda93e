#include "exec/processes/in_process.hpp"

#include "core/error.hpp"

namespace tensorvet {
namespace {

LoadedPlugin ready(const LoadedPlugin& loaded) {
  if (loaded.hello.state == Hello::State::kReady) return loaded;
  throw SetupError("the plug-in does not load: " + loaded.hello.message, loaded.hello.hint);
}

}  // namespace

InProcess::InProcess(const LoadedPlugin& loaded, Operations operations, Policy policy)
    : hello_(ready(loaded).hello),
      support_(hello_, operations),
      policy_(support_.added_to(std::move(policy))),
      invoker_(loaded) {
  compare_with(*this);
}

void InProcess::compare_with(InProcess& other) {
  Reference::Source source = reference_source(other.hello_, other.support_);
  const bool itself = &other == this;
  if (!itself) source.name = other.hello_.name.empty() ? "plug-in" : other.hello_.name;
  source.call = [&other, itself](std::span<const Case* const> cases) {
    std::vector<Observation> seen;
    for (const Case* c : cases) seen.push_back(other.call(*c, reference_placement(itself)));
    return seen;
  };
  policy_.reference = std::make_shared<Reference>(std::move(source));
}

std::optional<std::string> InProcess::excluded(const Case& c) const {
  return support_.names(*c.op) ? support_.exclusion(c, c.op->features(c)) : std::nullopt;
}

const Observation& InProcess::call(const Case& c, Placement placement) {
  request_ = make_request(c, placement);
  return invoker_.invoke(request_);
}

Trial InProcess::examine(const Case& c, bool samples_checks) {
  if (const std::optional<std::string> feature = excluded(c)) {
    return {.verdict = Verdict::unsupported({UnsupportedReason::Type::kUndeclared, *feature})};
  }
  Trial trial;
  const auto fails_in = [&](const Case& one, Placement placement) {
    // A copy, since judging may call this plug-in again.
    const Observation seen = call(one, placement);
    trial.verdict = judge(one, seen, policy_);
    if (trial.failed()) trial = {one, {placement.front}, seen, trial.verdict};
    return trial.failed();
  };
  for (const bool front : {false, true}) {
    const auto fails = [&](const Case& one) {
      const Placement placement{.front = front, .samples_checks = samples_checks};
      if (fails_in(one, placement)) return true;
      return std::ranges::any_of(
          policy_.reference->take_failed(), [&](const Reference::Failure& copy) {
            const Verdict own = trial.verdict;
            if (fails_in(copy.c, reference_placement(true))) return true;
            trial.verdict = own;
            // A fault counts even if it does not recur.
            if (copy.seen.ending == Ending::kFaulted) {
              trial = {copy.c, {}, copy.seen, judge(copy.c, copy.seen, policy_)};
            }
            return trial.failed();
          });
    };
    for (const Case& earlier : c.after) {
      if (!excluded(earlier) && fails(earlier)) return trial;
    }
    if (fails(c) || trial.verdict.kind != Kind::kPassed) break;
  }
  return trial;
}

}  // namespace tensorvet
