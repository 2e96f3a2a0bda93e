// verify: the oracle judges the results that case files state. No implementation runs.

#include <fmt/format.h>

#include "cli/installation.hpp"
#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/files.hpp"
#include "core/files/tensor_json.hpp"
#include "core/printable.hpp"
#include "ops/operations.hpp"
#include "report/record.hpp"
#include "report/wording.hpp"

namespace tensorvet {
namespace {

Trial verified(Case c, const Policy& policy, const std::string& path) {
  const auto refuse = [&](std::string_view why) {
    throw SetupError(fmt::format("{}: case {}: {}", path, in_quotes(c.id), why));
  };
  if (c.op->plan(c).is_exchange()) refuse("a DLPack exchange is judged while it runs; use `check`");
  if (c.expect.size() != 1 || c.expect[0].error) refuse("expect must be the one result to judge");
  Observation seen = observation_of(c.expect[0], c.op->expect(c));
  c.expect.clear();
  Verdict verdict = judge_in_order(c, seen, policy);
  return {std::move(c), {}, std::move(seen), std::move(verdict)};
}

/// A result that the bounds say little about is neither right nor wrong.
bool is_unjudged(const Verdict& verdict) { return !verdict.failed() && verdict.unconstrained; }

Json verdict_json(const Trial& trial, const std::string& message) {
  const Verdict& verdict = trial.verdict;
  Json json{{"id", trial.c.id},
            {"kind", is_unjudged(verdict) ? "unconstrained" : name_of(verdict.kind)},
            {"message", message},
            {"elements_judged", verdict.elements_judged},
            {"elements_free", verdict.elements_free}};
  if (verdict.kind == Kind::kWrongResult) json["output"] = output_names(trial.c)[verdict.output];
  if (is_unjudged(verdict)) {
    json["output"] = output_names(trial.c)[verdict.unconstrained->output];
  }
  if (verdict.element) {
    json["index"] = unflatten(*verdict.element, trial.observation.outputs[verdict.output].shape);
  }
  return json;
}

std::string verdict_words(const Trial& trial, const Policy& policy) {
  const Verdict& verdict = trial.verdict;
  if (is_unjudged(verdict)) {
    const auto [output, elements, free] = *verdict.unconstrained;
    return fmt::format(
        "not verified: the bounds leave {} of the {} elements of {} unconstrained, so a wrong "
        "result would pass too\n  {}",
        free, elements, output_names(trial.c)[output],
        policy.precision == Precision::kNative
            ? "native precision lets 16-bit positions be off by whole pixels; try the default"
            : "look for values that are not finite or near overflow, and for points far outside");
  }
  if (!verdict.failed()) {
    return fmt::format("right in all {}, of which {} may have any value",
                       counted(verdict.elements_judged, "element"), verdict.elements_free);
  }
  const FailureText text = to_words(trial, policy);
  return fmt::format("{} {}\n  acceptable  {}\n  actual      {}", trial.c.op->name(), text.summary,
                     text.acceptable, text.actual);
}

}  // namespace

int verify_command(const VerifyOptions& options) {
  const Policy policy{options.like, precision_named(options.precision)};
  Json results = Json::array();
  bool failed = false;
  bool unjudged = false;
  for (const std::string& path : options.paths) {
    for (Case& c : read_cases(path, registry())) {
      const Trial trial = verified(std::move(c), policy, path);
      const std::string message = verdict_words(trial, policy);
      failed |= trial.failed();
      unjudged |= is_unjudged(trial.verdict);
      results.push_back(verdict_json(trial, message));
      if (options.json != "-") write_file("-", printable(trial.c.id) + ": " + message + "\n");
    }
  }
  if (results.empty()) throw SetupError("there are no cases to verify");
  if (!options.json.empty()) {
    write_file(options.json, to_pretty({{"format", kFormat}, {"verdicts", results}}));
  }
  if (failed) return kExitFindings;
  return unjudged ? kExitCouldNotRun : kExitClean;
}

}  // namespace tensorvet
