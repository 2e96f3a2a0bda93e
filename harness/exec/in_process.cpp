#include "exec/in_process.hpp"

#include "core/error.hpp"

namespace tensorvet {
namespace {

const TensorvetPlugin& ready(const LoadedPlugin& loaded) {
  if (loaded.hello.state == Hello::State::kReady) return loaded.plugin;
  throw SetupError("the plug-in does not load: " + loaded.hello.message, loaded.hello.hint);
}

}  // namespace

InProcess::InProcess(const LoadedPlugin& loaded, Operations operations, std::string like)
    : plugin_(ready(loaded)),
      support_(loaded.hello, operations),
      policy_{std::move(like), support_.declared()},
      invoker_(plugin_) {}

const std::string* InProcess::excluded(const Case& c) const {
  return support_.declared().empty() ? nullptr : support_.excluded(*c.op, c.op->features(c));
}

const Outcome& InProcess::call(const Case& c, Placement placement) {
  request_ = make_request(c, placement);
  return invoker_.invoke(request_);
}

Verdict InProcess::examine(const Case& c) {
  if (const std::string* feature = excluded(c)) return {Kind::kUnsupported, *feature};
  Verdict verdict;
  for (const bool front : {false, true}) {
    for (const Case& earlier : c.after) {
      if (!excluded(earlier)) call(earlier, {front});
    }
    verdict = judge(c, call(c, {front}), policy_);
    if (verdict.kind != Kind::kPassed) break;
  }
  return verdict;
}

}  // namespace tensorvet
