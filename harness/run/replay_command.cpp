#include "run/finding_file.hpp"

#include <fmt/format.h>

#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

/// A longer line is hard to copy from a log.
constexpr size_t kMaxInlineBytes = 2000;

std::string inline_case(const Finding& finding) {
  const Trial& trial = finding.example.trial;
  Case c = trial.c.bare();
  c.after = trial.c.after;
  if (trial.verdict.oracle_disagrees) c.expect = trial.c.expect;
  if (trial.verdict.oracle_disagrees) c.recorded = trial.c.recorded;
  Json json = to_json(c);
  declare_in(json, c);
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string flag(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" --{} {}", name, shell_word(value));
}

/// With a second implementation on the line, each option must name the one that it is for.
std::string option_flags(const Target& target, bool alone) {
  std::string flags;
  for (const std::string& option : target.options) {
    flags += flag("option", alone ? option : target.launch.spec + ":" + option);
  }
  return flags;
}

std::string impl_flags(const Target& target, bool alone) {
  return flag("impl", target.launch.spec) + flag("python", target.python) +
         option_flags(target, alone);
}

}  // namespace

std::string flags_to_agree_with(const Target& other) {
  return impl_flags(other, false) + " --agree";
}

bool needs_a_file(const Finding& finding) { return inline_case(finding).size() > kMaxInlineBytes; }

std::string replay_command(const Finding& finding, const Origin& origin) {
  const Settings& settings = origin.settings;
  // The baseline would hide a known finding, and a disagreement is never put to it.
  const bool agrees = !finding.replay_flags.empty();
  const Target* const baseline =
      settings.baseline && !finding.known && !agrees ? &*settings.baseline : nullptr;
  const Target* const reference =
      settings.reference && finding.op().is_generic() ? &*settings.reference : nullptr;
  std::string line = settings.program + " replay" + finding.replay_flags +
                     impl_flags(origin.target, !baseline && !agrees);
  if (reference) {
    line += flag("reference", reference->launch.spec) + option_flags(*reference, false);
    if (origin.target.python.empty()) line += flag("python", reference->python);
  }
  if (baseline) {
    line += flag("baseline", baseline->launch.spec) + flag("baseline-python", baseline->python);
    if (baseline->launch.spec != origin.target.launch.spec) line += option_flags(*baseline, false);
  }
  line +=
      flag("like", settings.policy.like) + flag("precision", name_of(settings.policy.precision));
  line += settings.replay_flags;
  const std::string& path = finding.file.path;
  if (path.empty()) return line + flag("inline", inline_case(finding));
  return line + " " + shell_word(path.starts_with('-') ? "./" + path : path);
}

}  // namespace tensorvet
