#include "run/finding_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"
#include "report/stack_words.hpp"
#include "report/wording.hpp"
#include "triage/key_file.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxCallsShown = 3;

/// A name that stays the same as long as the case fails in the same way.
std::string label_of(const Finding& finding) {
  const Witness& example = finding.example;
  const Verdict& verdict = example.trial.verdict;
  Json identity{digest_of(example.trial.c), to_json(example.key)};
  if (const auto& stop = example.key.stop; stop && !stop->is_access()) identity += stop->lines;
  if (verdict.element && !example.key.symptom.stray) {
    identity += fmt::format("{:.3}", static_cast<double>(verdict.value));
  }
  const std::string_view rule = finding.rule().id;
  return fmt::format("{}-{}-{}", rule.substr(rule.find('.') + 1), name_of(finding.kind()),
                     digest_of(to_pretty(identity)));
}

/// What the reference accepts of a wrong element, if that is finite.
std::optional<RecordedRange> range_of(const Trial& trial) {
  const Verdict& verdict = trial.verdict;
  if (!verdict.element || verdict.acceptable.ranges.empty()) return std::nullopt;
  const auto lowest = std::ranges::min(verdict.acceptable.ranges, {}, &Acceptable::Range::low);
  const auto highest = std::ranges::max(verdict.acceptable.ranges, {}, &Acceptable::Range::high);
  if (!std::isfinite(highest.high - lowest.low)) return std::nullopt;
  const DType dtype = trial.c.op->expect(trial.c).outputs[verdict.output].dtype;
  return {{verdict.output, *verdict.element * components_of(dtype) + verdict.component,
           static_cast<double>(lowest.low), static_cast<double>(highest.high)}};
}

/// What every way in which the fault has shown needs.
std::vector<std::string> conditions_of(const Finding& finding) {
  const auto of = [](const Witness& witness) {
    return witness.op().part<Causes>().conditions(witness.trial.c, witness.key.needs.features);
  };
  // The order of emulated threads follows from the shapes, so those that a race needs are chance.
  const bool races = finding.example.trial.observation.hazard == Hazard::kRace;
  if (!finding.example.shrunk || (races && finding.op().is_generic())) return {};
  std::vector<std::string> shared = of(finding.example);
  for (const Witness& witness : finding.witnesses) {
    std::erase_if(shared, [&, own = of(witness)](const std::string& condition) {
      return std::ranges::count(own, condition) == 0;
    });
  }
  return shared;
}

Case named_case(const Finding& finding, const Origin& origin) {
  Case c = finding.example.trial.c;
  if (c.op->is_generic() && !c.op->spec().from_examples && origin.settings.reference)
    c.recorded = range_of(finding.example.trial);
  if (const auto& disagreement = finding.example.trial.verdict.disagreement) {
    c.expect = disagreement->record;
    c.rules = {std::string(finding.rule().id)};
  }
  if (!c.id.empty()) return c;
  c.id = fmt::format("{}/{}", c.op->name(), label_of(finding));
  c.rules = {std::string(finding.rule().id)};
  return c;
}

std::vector<std::string> input_lines(const Case& c) {
  std::vector<std::string> lines;
  if (c.after.size() > kMaxCallsShown) {
    lines.push_back(
        fmt::format("first {} other calls, which the saved case lists", c.after.size()));
  }
  for (size_t i = 0; i < c.after.size() && c.after.size() <= kMaxCallsShown; ++i) {
    lines.push_back(fmt::format("{} {}", i == 0 ? "first" : "then", c.after[i].op->name()));
    for (const std::string& line : to_lines(c.after[i])) lines.push_back("  " + line);
  }
  if (!c.after.empty()) lines.push_back(fmt::format("then {}", c.op->name()));
  for (const std::string& line : to_lines(c)) lines.push_back((c.after.empty() ? "" : "  ") + line);
  return lines;
}

/// Each way in which the fault has shown, that of its example first.
Json keys_of(const Finding& finding) {
  Json keys = Json::array();
  const auto add = [&](const Witness& witness) {
    Json key{{"op", witness.op().name()}};
    key.update(to_json(witness.key));
    if (std::ranges::count(keys, key) == 0) keys.push_back(std::move(key));
  };
  add(finding.example);
  for (const Witness& witness : finding.witnesses) add(witness);
  return keys;
}

std::vector<std::string_view> kinds_of(const Finding& finding) {
  std::vector<std::string_view> kinds{name_of(finding.kind())};
  for (const Witness& witness : finding.witnesses) {
    const std::string_view kind = name_of(witness.trial.verdict.kind);
    if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
  }
  return kinds;
}

/// People commit their findings, so those say nothing of where things lie on this machine.
void make_portable(Json& about, const Finding& finding, const Origin& origin) {
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::current_path(ignored);
  std::vector<std::string> known{about.at("spec"), finding.file.path};
  if (const auto& reference = origin.settings.reference) known.push_back(reference->launch.spec);
  for (const Stack* stack : {&finding.stack(), &finding.example.trial.observation.allocation}) {
    for (const Frame& frame : *stack) known.insert(known.end(), {frame.file, frame.module});
  }
  const auto clean = [&](Json& text) { text = without_absolute_paths(text, folder, known); };
  for (const char* key : {"implementation", "spec", "summary", "actual", "replay"})
    clean(about.at(key));
  for (const char* key : {"stack", "allocation"}) {
    if (!about.contains(key)) continue;
    for (Json& frame : about.at(key)) clean(frame.at("file"));
  }
}

}  // namespace

Json to_json(const Finding& finding, const Origin& origin) {
  const Trial& trial = finding.example.trial;
  const Verdict& verdict = trial.verdict;
  // A known witness that was not replayed has only what its list says.
  FailureText text;
  if (verdict.mismatch != Mismatch::kNone) text = to_words(trial, origin.policy);
  std::vector<std::string> notes;
  notes.reserve(finding.notes.size());
  for (const Note note : finding.notes) {
    // An example's outputs are all the rule that there is.
    if (note == Note::kOnlyFileObjects && finding.op().spec().from_examples) continue;
    notes.emplace_back(to_words(note));
  }
  if (trial.observation.shows_damaged_heap()) notes.emplace_back(to_words(Note::kDamagedHeap));
  const auto misreads = [](const Witness& w) {
    return w.key.stop && w.trial.verdict.kind == Kind::kWrongResult &&
           w.trial.observation.stack.empty();
  };
  if (finding.kind() == Kind::kMemory && std::ranges::any_of(finding.witnesses, misreads)) {
    notes.emplace_back(to_words(Note::kAlsoMisreads));
  }
  if (finding.op().is_generic() && verdict.element && !verdict.oracle_disagrees &&
      trial.c.expect.empty() && !origin.settings.reference) {
    notes.emplace_back(to_words(Note::kOwnReference));
  }
  std::set<std::string_view> other_ops;
  for (const Witness& witness : finding.witnesses) other_ops.insert(witness.op().name());
  other_ops.erase(finding.op().name());
  for (const std::string_view op : other_ops) notes.push_back(same_stop_words(op));
  Json json{{"op", finding.op().name()},
            {"kind", name_of(finding.kind())},
            {"rule", finding.rule().id},
            {"count", std::max<int64_t>(finding.count, 1)},
            {"summary", text.summary},
            {"acceptable", text.acceptable},
            {"actual", text.actual},
            {"input", input_lines(trial.c)},
            {"features", finding.op().names_of(finding.needs())},
            {"keys", keys_of(finding)},
            {"kinds", kinds_of(finding)},
            {"notes", notes},
            {"placement", trial.placement.front ? "front" : "back"},
            {"replay", replay_command(finding, origin)},
            {"cases", finding.ids}};
  if (const Mistake* mistake = finding.example.key.mistake) {
    json["diagnosis"] = {{"id", mistake->id}, {"text", mistake->text}};
  }
  if (!other_ops.empty()) json["other_ops"] = other_ops;
  if (verdict.mismatch == Mismatch::kEvent) json["event"] = name_of(verdict.event);
  if (trial.c.op->plan(trial.c).is_exchange()) {
    for (const Event event : trial.observation.events) json["events"].push_back(name_of(event));
  }
  if (verdict.output != 0) json["output"] = verdict.output;
  if (verdict.element) json["element"] = *verdict.element;
  if (const auto conditions = conditions_of(finding); !conditions.empty()) {
    json["only_with"] = conditions;
  }
  if (const Stack& stack = finding.stack(); !stack.empty()) json["stack"] = to_json(stack);
  if (const Stack& stack = trial.observation.allocation; !stack.empty())
    json["allocation"] = to_json(stack);
  if (trial.observation.misuses_heap_block()) json["block_bytes"] = trial.observation.fault.size;
  if (finding.example.reads_beside_inputs) json["reads_beside_inputs"] = true;
  if (origin.emulated) json["emulated"] = true;
  if (const auto& kernel = trial.observation.kernel; kernel && kernel->in_kernel) {
    json["block"] = kernel->thread.block;
    json["thread"] = kernel->thread.thread;
  }
  if (!origin.policy.like.empty()) json["like"] = origin.policy.like;
  if (origin.policy.precision != Precision::kDefault) {
    json["precision"] = name_of(origin.policy.precision);
  }
  if (finding.example.shrunk) json["shrunk"] = true;
  if (verdict.oracle_disagrees) json["oracle_disagrees"] = true;
  if (!finding.file.path.empty()) json["file"] = finding.file.path;
  if (!finding.other_files.empty()) json["other_files"] = finding.other_files;
  declare_in(json, trial.c);
  json["case"] = to_json(named_case(finding, origin));
  return json;
}

void save(Finding& finding, const Origin& origin, const std::filesystem::path& folder) {
  std::string stem =
      fmt::format("{:.60}-{}-{}", origin.name, finding.op().name(), label_of(finding));
  // Two implementations can have one name, and one can be started in two ways.
  const Target& target = origin.target;
  const std::string file = std::filesystem::path(target.launch.spec).filename();
  stem += "-" + digest_of(to_pretty(Json{file, origin.version, target.options})).substr(0, 4);
  std::replace_if(
      stem.begin(), stem.end(), [](unsigned char c) { return !std::isalnum(c) && c != '_'; }, '-');
  const std::string path = folder / (stem + ".json");
  const SavedFile before = finding.file;
  // A file of an earlier run is only ever rewritten with its own case.
  const bool moves = path != before.path && !(before.announced && before.owned);
  std::error_code ignored;
  if (moves) finding.file = {path, !std::filesystem::exists(path, ignored)};

  Json about{{"implementation", origin.name},
             {"version", origin.version},
             {"spec", origin.target.launch.spec}};
  if (!origin.target.options.empty()) about["options"] = origin.target.options;
  // So that `export` finds the plug-in from another folder too.
  const std::filesystem::path spec = origin.target.launch.spec;
  if (std::filesystem::is_regular_file(spec, ignored)) {
    about["path"] = std::filesystem::relative(std::filesystem::absolute(spec),
                                              std::filesystem::absolute(folder), ignored)
                        .string();
  }
  about.update(to_json(finding, origin));
  Json cases = Json::array({std::move(about.at("case"))});
  for (const char* key : {"case", "cases", "file", "other_files", "input", "operations"})
    about.erase(key);
  make_portable(about, finding, origin);
  Json whole{{"format", kFormat}, {"finding", about}};
  declare_in(whole, finding.example.trial.c);
  whole["cases"] = std::move(cases);
  try {
    write_file(finding.file.path, to_pretty(whole));
  } catch (const SetupError&) {
    finding.file = before;
    throw;
  }
  if (moves) discard(before);
}

void discard(const SavedFile& file) {
  std::error_code ignored;
  if (file.owned && !file.announced) std::filesystem::remove(file.path, ignored);
}

std::string without_absolute_paths(std::string text, const std::filesystem::path& folder,
                                   const std::vector<std::string>& known) {
  constexpr std::string_view kBeforePath = " \t\n\"'`([=,";
  constexpr std::string_view kAfterPath = " \t\n\"'`()[],";
  const std::string prefix = folder / "";
  for (size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    if (at != 0 && kBeforePath.find(text[at - 1]) == std::string_view::npos) continue;
    const std::string_view rest = std::string_view(text).substr(at);
    if (prefix != "/" && rest.starts_with(prefix)) {
      text.erase(at, prefix.size());
      continue;
    }
    std::string_view path = rest.substr(0, rest.find_first_of(kAfterPath));
    for (const std::string& whole : known) {
      if (whole.size() > path.size() && rest.starts_with(whole)) path = whole;
    }
    // A slash by itself is a division.
    if (path.size() > 1) text.erase(at, path.rfind('/') + 1);
  }
  return text;
}

}  // namespace tensorvet
