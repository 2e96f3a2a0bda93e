#include "report/record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"
#include "triage/key_file.hpp"

namespace tensorvet {
namespace {

/// Far more than a run can reach, and small enough that sums of counts fit.
constexpr int64_t kMaxCount = int64_t{1} << 48;

std::string text_at(const Node& node, std::string_view key) {
  const std::optional<Node> found = node.find(key);
  return found && !found->json().is_null() ? found->text() : "";
}

bool flag_at(const Node& node, std::string_view key) {
  return node.find(key) && node.at(key).boolean();
}

std::vector<std::string> texts_at(const Node& node, std::string_view key) {
  const std::optional<Node> found = node.find(key);
  return found ? found->texts() : std::vector<std::string>();
}

std::vector<Node> items_at(const Node& node, std::string_view key) {
  const std::optional<Node> list = node.find(key);
  std::vector<Node> items;
  for (size_t i = 0; list && i < list->size(); ++i) items.push_back(list->item(i));
  return items;
}

std::vector<std::pair<std::string, Node>> members_at(const Node& node, std::string_view key) {
  std::vector<std::pair<std::string, Node>> members;
  const std::optional<Node> object = node.find(key);
  if (!object) return members;
  if (!object->json().is_object()) object->fail("must be an object");
  for (const auto& item : object->json().items()) {
    members.emplace_back(item.key(), object->at(item.key()));
  }
  return members;
}

int64_t count_at(const Node& node, std::string_view key) {
  return node.at(key).integer(0, kMaxCount);
}

CaseCounts read_counts(const Node& node) {
  return {count_at(node, "passed"), count_at(node, "failed"), count_at(node, "unsupported"),
          count_at(node, "known")};
}

/// A case that cannot be read, perhaps of a newer operation, costs only its picture and export.
void read_example(Json json, const std::string& source, Operations ops, FindingRecord& finding) {
  try {
    if (json.is_object() && !json.contains("id")) json["id"] = finding.rule;
    finding.c = read_case(Node(json, source), ops);
  } catch (const SetupError& error) {
    finding.case_problem = error.what();
    finding.element.reset();
    return;
  }
  if (finding.input.empty()) finding.input = to_lines(*finding.c);
  const Expectation oracle = finding.c->op->expect(*finding.c);
  const std::optional<ElementRef> wrong = finding.element;
  if (wrong && (!oracle.may_succeed() || wrong->output >= oracle.outputs.size() ||
                wrong->index >= checked_count(oracle.outputs[wrong->output].shape))) {
    finding.element.reset();
  }
}

FindingRecord read_finding(const Node& node, const Json& example, Operations ops) {
  FindingRecord finding{
      .op = node.at("op").text(),
      .kind = node.at("kind").text(),
      .rule = node.at("rule").text(),
      .summary = text_at(node, "summary"),
      .acceptable = text_at(node, "acceptable"),
      .actual = text_at(node, "actual"),
      .input = texts_at(node, "input"),
      .kinds = texts_at(node, "kinds"),
      .notes = texts_at(node, "notes"),
      .ids = texts_at(node, "cases"),
      .replay = text_at(node, "replay"),
      .policy = {text_at(node, "like"), precision_named(text_at(node, "precision"))},
      .only_with = texts_at(node, "only_with"),
      .front = text_at(node, "placement") == "front"};
  if (const auto diagnosis = node.find("diagnosis"))
    finding.diagnosis = text_at(*diagnosis, "text");
  if (const auto stack = node.find("stack")) finding.stack = read_stack(*stack);
  if (const auto stack = node.find("allocation")) finding.allocation = read_stack(*stack);
  if (const auto bytes = node.find("block_bytes")) finding.block_bytes = bytes->integer(0);
  if (const auto reads = node.find("reads_beside_inputs"))
    finding.reads_beside_inputs = reads->boolean();
  if (finding.kinds.empty()) finding.kinds = {finding.kind};
  if (const auto count = node.find("count")) finding.count = count->integer(0, kMaxCount);
  if (const auto features = node.find("features")) finding.features = features->texts();
  if (const auto element = node.find("element")) {
    const std::optional<Node> output = node.find("output");
    finding.element = {output ? static_cast<size_t>(output->integer(0)) : 0, element->integer(0)};
  }
  for (const std::string& name : texts_at(node, "events")) {
    if (const std::optional<Event> event = event_named(name)) finding.events.push_back(*event);
  }
  finding.event = event_named(text_at(node, "event"));
  read_example(example, node.context(), ops, finding);
  finding.broken = rule_named(ops, finding.rule);
  finding.harm = harm_of(kind_named(finding.kind), finding.c ? &*finding.c : nullptr);
  for (const Node& item : items_at(node, "keys")) {
    const Operation* const op = operation_named(ops, item.at("op").text());
    if (!op || !finding.c) continue;
    Key& key = finding.keys.emplace_back(read_key(item, *op));
    if (!finding.c->after.empty()) key.recurrence = Recurrence::kAfterCalls;
    if (node.find("oracle_disagrees") || key.symptom.mismatch == Mismatch::kOtherReading)
      key.tie_to_case(*finding.c);
  }
  return finding;
}

void read_findings_of(const Node& node, Registry& registry, Record& record) {
  node.at("findings");
  for (const bool known : {false, true}) {
    std::multimap<Harm, FindingRecord> by_harm;
    for (const Node& item : items_at(node, known ? "known_findings" : "findings")) {
      const std::optional<Node> example = item.find("case");
      FindingRecord finding =
          read_finding(item, example ? example->json() : Json(), registry.scope_of(item));
      if (known) finding.known = text_at(item, "reason");
      const Harm harm = finding.harm;
      by_harm.emplace(harm, std::move(finding));
    }
    for (auto& [harm, finding] : by_harm) record.findings.push_back(std::move(finding));
  }
}

void read_lists(const Node& node, Record& record) {
  const auto note_update = [&](const Node& item) {
    if (item.find("update")) record.updates.insert(text_at(item, "update"));
  };
  for (const Node& entry : items_at(node, "known_entries")) {
    record.entries.push_back(
        {fmt::format("{}: known[{}]", text_at(entry, "file"), count_at(entry, "index")),
         text_at(entry, "reason"), count_at(entry, "absorbed"), count_at(entry, "avoided"),
         count_at(entry, "witnesses"), count_at(entry, "untested"),
         std::ssize(texts_at(entry, "passing"))});
    note_update(entry);
  }
  for (const Node& list : items_at(node, "lapsed_controls")) {
    record.list_warnings.push_back(fmt::format(
        "{} records {} passing cases that this run does not generate, as tensorvet or the declared "
        "support has changed. Until it is updated, a new fault that resembles a known one is "
        "easier to miss.",
        text_at(list, "file"), count_at(list, "count")));
    note_update(list);
  }
}

void read_fates(const Node& node, Record& record) {
  const std::optional<Node> lists = node.find("cases");
  if (!lists) return;
  const std::pair<const char*, Fate> fates[] = {{"passed", Fate::kPassed},
                                                {"failed", Fate::kFailed},
                                                {"unsupported", Fate::kUnsupported},
                                                {"known", Fate::kKnown}};
  for (const auto& [key, fate] : fates) {
    for (const std::string& id : texts_at(*lists, key)) record.cases[id] = fate;
  }
  for (const Node& known : items_at(node, "known_cases")) {
    for (const std::string& id : texts_at(known, "id")) {
      record.known_reasons[id] = text_at(known, "reason");
    }
  }
}

Record read_identity(const Node& node, const char* name_key) {
  return {.name = text_at(node, name_key),
          .version = text_at(node, "version"),
          .emulated = flag_at(node, "emulated"),
          .spec = text_at(node, "spec"),
          .path = text_at(node, "path"),
          .options = texts_at(node, "options")};
}

Record read_record(const Node& root, const Node& node, Registry& registry) {
  node.at("name");
  Record record = read_identity(node, "name");
  record.command = text_at(root, "command");
  if (const auto seed = root.find("seed")) {
    if (!seed->json().is_number_unsigned()) seed->integer(0);
    record.seed = seed->json().get<uint64_t>();
  }
  record.interrupted = flag_at(root, "interrupted");
  record.cut_short = record.interrupted || flag_at(node, "cut_short");
  if (const auto skipped = node.find("skipped")) record.skipped = skipped->text();
  if (const auto seconds = node.find("seconds")) record.seconds = seconds->number();
  record.counts = read_counts(node);
  read_findings_of(node, registry, record);
  read_fates(node, record);
  record.unexpected_passes = texts_at(node, "unexpected_passes");
  record.problems = texts_at(node, "problems");
  if (const auto avoided = node.find("avoided")) record.avoided = avoided->integer(0, kMaxCount);
  if (node.find("heavy")) record.heavy = count_at(node, "heavy");
  for (const auto& [op, row] : members_at(node, "operators")) {
    record.operators[op] = {count_at(row, "judged"), count_at(row, "results"),
                            count_at(row, "unsupported"), count_at(row, "heavy")};
  }
  if (const auto shard = node.find("shard")) {
    if (shard->size() != 2) shard->fail("must hold two numbers");
    record.shard_count = shard->item(1).integer(1, kMaxShards);
    record.shards = {shard->item(0).integer(1, record.shard_count)};
  }
  read_lists(node, record);
  for (const auto& [id, rule] : members_at(node, "rules")) {
    record.rules[id] = {read_counts(rule), texts_at(rule, "readings")};
  }
  for (const auto& [reason, count] : members_at(node, "unsupported_features")) {
    record.unsupported_features[reason] = count.integer(0, kMaxCount);
  }
  for (const Node& row : items_at(node, "takes")) {
    record.survey[{row.at("op").text(), row.at("feature").text()}] = {
        count_at(row, "taken"), count_at(row, "declined"), count_at(row, "failed")};
  }
  record.unsupported_operations = texts_at(node, "unsupported_operations");
  for (const auto& [op, spread] : members_at(node, "spread")) record.fuzzed.insert(op);
  if (node.find("spread")) {
    record.fuzzed.insert(record.unsupported_operations.begin(),
                         record.unsupported_operations.end());
  }
  if (node.find("rules")) return record;
  for (const FindingRecord& finding : record.findings) {
    CaseCounts& counts = record.rules[finding.rule].counts;
    (finding.known ? counts.known : counts.failed) += finding.count;
  }
  return record;
}

}  // namespace

Records to_records(const Json& results, const std::string& source, Registry& registry) {
  const Node root(results, source);
  if (!root.find("implementations")) {
    throw SetupError(source + ": these are not results: the key \"implementations\" is missing",
                     "check, fuzz and replay write results with --json FILE");
  }
  root.check_format();
  Records records;
  for (const Node& node : items_at(root, "implementations")) {
    records.push_back(read_record(root, node, registry));
  }
  if (records.empty()) root.at("implementations").fail("is empty");
  return records;
}

Records read_records(const std::filesystem::path& path, Registry& registry) {
  return to_records(parse_json(read_file(path), path), path, registry);
}

Records read_findings(const std::filesystem::path& path, Registry& registry) {
  const std::string text = read_file(path);
  const Json json = parse_json(text, path);
  const Node root(json, path);
  if (root.find("implementations")) return to_records(json, path, registry);
  // The `finding` of a case file is free-form, so it counts only if it looks like one of ours.
  std::optional<Node> about = root.find("finding");
  for (const char* key : {"op", "kind", "rule"}) {
    if (about && !about->json().contains(key)) about.reset();
  }
  Record record = about ? read_identity(*about, "implementation") : Record();
  for (Case& c : parse_cases(text, path, registry)) {
    if (about) {
      record.findings.push_back(read_finding(*about, to_json(c), registry.scope_of(root)));
    } else {
      record.findings.push_back({.op = std::string(c.op->name()), .c = std::move(c)});
    }
  }
  return {record};
}

std::string counted(int64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string operation_in(const std::string& name) {
  // The name of an ONNX operator has a colon too, but no space after that.
  return name.substr(0, std::min(name.find('.'), name.find(": ")));
}

std::string Record::use_of(const EntryRecord& entry) const {
  const auto all = static_cast<double>(std::max<int64_t>(counts.total() + avoided, 1));
  const auto share = [&](int64_t count) {
    return fmt::format("{} ({:.3g}%)", counted(count, "case"),
                       100 * static_cast<double>(count) / all);
  };
  std::string text = "accepts " + share(entry.absorbed);
  if (entry.avoided != 0) text += ", keeps " + share(entry.avoided) + " from running";
  if (entry.untested != 0) text += fmt::format("; {} of its own cases unsupported", entry.untested);
  if (entry.passing == 0) return text;
  const std::string of = entry.witnesses == 0 ? "" : fmt::format(" {}", entry.witnesses);
  return text + fmt::format("; stale: {} of its{} own cases no longer failing", entry.passing, of);
}

std::string FindingRecord::headline() const {
  return "[" + kind + "] " + (rule.empty() ? op : rule) + (summary.empty() ? "" : ": " + summary);
}

std::string Record::title() const {
  std::string text = version.empty() ? name : name + " " + version;
  if (emulated) text += " (emulated)";
  for (const std::string& option : options) text += " " + option;
  return text;
}

size_t Record::new_findings() const {
  return std::count_if(findings.begin(), findings.end(), [](const auto& f) { return !f.known; });
}

int64_t Record::findings_of(std::string_view op, bool known) const {
  return std::ranges::count_if(findings, [&](const FindingRecord& finding) {
    return finding.op == op && finding.known.has_value() == known;
  });
}

bool Record::has_run(std::string_view op) const {
  return std::ranges::any_of(rules, [&](const auto& rule) {
    return operation_in(rule.first) == op && rule.second.counts.ran() != 0;
  });
}

std::vector<NamedList> Record::lists() const {
  std::vector<NamedList> all;
  const auto add = [&](std::string_view title, const std::string& name, std::string text) {
    if (all.empty() || all.back().title != title) all.push_back({title});
    all.back().items.emplace_back(name, std::move(text));
  };
  for (const FindingRecord& finding : findings) {
    if (finding.known) add("Known failures", finding.headline(), *finding.known);
  }
  for (const auto& [id, reason] : known_reasons) add("Known failures", id, reason);
  for (const EntryRecord& entry : entries)
    add("What each entry accepts", entry.reason, use_of(entry));
  for (const std::string& id : unexpected_passes) add("Listed as known failures", id, "passes");
  constexpr std::string_view kUntested = "Unsupported, and so not tested";
  for (const std::string& op : unsupported_operations) add(kUntested, op, "all cases");
  for (const auto& [why, count] : unsupported_features) add(kUntested, why, counted(count, "case"));
  return all;
}

std::string Record::findings_verdict() const {
  if (skipped) return "skipped";
  if (new_findings() != 0) return counted(static_cast<int64_t>(new_findings()), "finding");
  if (has_failed()) return "failed";
  return counts.ran() == 0 ? "nothing ran" : "no findings";
}

std::string Record::verdict() const {
  const bool clean = !skipped && !has_failed() && counts.ran() != 0;
  return clean && interrupted ? "interrupted" : findings_verdict();
}

std::map<std::string, const FindingRecord*> Record::findings_by_case() const {
  std::map<std::string, const FindingRecord*> by_case;
  for (const FindingRecord& finding : findings) {
    for (const std::string& id : finding.ids) by_case.emplace(id, &finding);
  }
  return by_case;
}

Harm harm_of(std::optional<Kind> kind, const Case* c) {
  using enum Kind;
  constexpr Kind kOrder[] = {kMemory, kCrash,    kTimeout,      kWrongResult,  kWrongRejection,
                             kLeak,   kProtocol, kDisagreement, kMissingError, kWrongError};
  bool invalid = kind == kMissingError || kind == kWrongError;
  if (c && !invalid) {
    // The oracle lets a contiguity test answer anything for a negative extent.
    const std::optional<size_t> not_valid = c->op->feature_named("valid=no");
    invalid = !c->op->expect(*c).may_succeed() || (not_valid && c->op->features(*c)[*not_valid]);
  }
  return {invalid, static_cast<int>(std::find(kOrder, std::end(kOrder), kind) - kOrder)};
}

}  // namespace tensorvet
