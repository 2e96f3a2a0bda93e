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
    : support_(ready(loaded).hello, operations),
      policy_(support_.added_to(std::move(policy))),
      invoker_(loaded) {}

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
  for (const bool front : {false, true}) {
    const auto fails = [&](const Case& one) {
      const Observation& seen = call(one, {.front = front, .samples_checks = samples_checks});
      trial.verdict = judge(one, seen, policy_);
      if (trial.failed()) trial = {one, {front}, seen, trial.verdict};
      return trial.failed();
    };
    for (const Case& earlier : c.after) {
      if (!excluded(earlier) && fails(earlier)) return trial;
    }
    if (fails(c) || trial.verdict.kind != Kind::kPassed) break;
  }
  return trial;
}

}  // namespace tensorvet
