#include "triage/known_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "core/files/case_file.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/files/tensor_json.hpp"
#include "triage/key_file.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

Kind read_kind(const Node& node) {
  if (const std::optional<Kind> kind = kind_named(node.text())) return *kind;
  fail_unknown(node, "a kind", "results name each finding's");
}

KnownEntry::Pattern read_pattern(const Node& entry, Operations operations) {
  KnownEntry::Pattern pattern;
  if (const std::optional<Node> rule = entry.find("rule")) {
    pattern.rule = rule_named(operations, rule->text());
    if (!pattern.rule) fail_unknown(*rule, "a rule", "see `tensorvet list rules`");
    const std::string_view id = pattern.rule->id;
    pattern.op = operation_named(operations, id.substr(0, id.find('.')));
  }
  if (const std::optional<Node> op = entry.find("op")) {
    const Operation* named = operation_named(operations, op->text());
    if (!named) fail_unknown(*op, "an operation", "see `tensorvet list operations`");
    if (pattern.op && named != pattern.op) op->fail("is not the operation of its rule");
    pattern.op = named;
  }
  pattern.features = read_features(entry, "features", *pattern.op);
  if (const auto after = entry.find("after")) pattern.only_after_calls = after->boolean();
  return pattern;
}

KnownWitness read_witness(const Node& node, Operations operations) {
  node.allow_keys({"case", "placement", "did", "cause", "controls"});
  const Node did = node.at("did");
  did.allow_keys({"kind", "symptom", "event", "code", "heap", "exception", "stray", "recurs",
                  "error_path", "stop", "output", "element", "component", "value"});
  KnownWitness known{{.trial = {read_case(node.at("case"), operations)}, .shrunk = true}};
  Trial& trial = known.witness.trial;
  Key& key = known.witness.key = read_key(node, *trial.c.op);
  if (!node.find("cause")) key.needs.features = trial.features() & trial.c.op->triggers();
  if (const auto placement = node.find("placement")) {
    trial.placement.front = placement->choice({"back", "front"}) == 1;
  }
  key.needs.earlier = needs_after_calls(trial.c, {}).earlier;
  Verdict& verdict = trial.verdict;
  verdict.kind = read_kind(did.at("kind"));
  if (key.recurrence == Recurrence::kAlone) {
    if (!trial.c.after.empty()) key.recurrence = Recurrence::kAfterCalls;
    if (!trial.c.expect.empty() || key.symptom.mismatch == Mismatch::kOtherReading)
      key.tie_to_case(trial.c);
  }
  if (const std::optional<Node> value = did.find("value")) {
    verdict.value = read_number(*value, DType::kFloat64);
    verdict.element = did.at("element").integer(0);
    verdict.output = key.symptom.output;
    if (const auto part = did.find("component")) verdict.component = part->integer(0, 1);
    known.has_value = true;
  }
  for (const Node& control : one_or_many(node, "controls")) {
    known.witness.controls.push_back(read_case(control, operations));
  }
  return known;
}

KnownEntry read_entry(const Node& node, Operations operations) {
  node.allow_keys({"reason", "witnesses", "id", "op", "rule", "kind", "features", "after"});
  KnownEntry entry{.reason = node.at("reason").text()};
  if (entry.reason.empty()) node.at("reason").fail("is empty");
  if (const std::optional<Node> witnesses = node.find("witnesses")) {
    node.allow_keys({"reason", "witnesses"});
    if (witnesses->size() == 0) witnesses->fail("is empty");
    for (const Node& witness : one_or_many(node, "witnesses")) {
      entry.witnesses.push_back(read_witness(witness, operations));
    }
    return entry;
  }
  for (const Node& id : one_or_many(node, "id")) entry.ids.push_back(id.text());
  if (node.find("rule") || node.find("op")) {
    entry.pattern = read_pattern(node, operations);
  } else if (!node.find("id") || node.find("features") || node.find("after")) {
    node.fail(R"(needs a "rule" or an "op", or else "witnesses", or an "id")");
  }
  for (const Node& kind : one_or_many(node, "kind")) entry.kinds.push_back(read_kind(kind));
  return entry;
}

void read_passed(const Node& node, Operations operations, KnownList& list) {
  std::vector<std::string_view> names;
  for (const Operation* op : operations) names.push_back(op->name());
  node.allow_keys(names);
  for (const Operation* op : operations) {
    const std::optional<Node> text = node.find(op->name());
    std::istringstream words(text ? text->text() : "");
    for (std::string digest; words >> digest;) {
      if (digest.size() != 8 || digest.find_first_not_of("0123456789abcdef") != digest.npos) {
        text->fail(fmt::format("has {}, which is not 8 hexadecimal digits", in_quotes(digest)));
      }
      list.passed[op].insert(digest);
    }
  }
}

Json to_json(const KnownWitness& known) {
  const Trial& trial = known.witness.trial;
  Json json{{"case", to_json(trial.c)}};
  if (trial.placement.front) json["placement"] = "front";
  json["did"]["kind"] = name_of(trial.verdict.kind);
  json.update(to_json(known.witness.key), true);
  if (known.has_value) {
    json["did"]["element"] = *trial.verdict.element;
    if (trial.verdict.component != 0) json["did"]["component"] = trial.verdict.component;
    json["did"]["value"] = number_json(static_cast<double>(trial.verdict.value), DType::kFloat64);
  }
  for (const Case& control : known.witness.controls) json["controls"].push_back(to_json(control));
  return json;
}

Json to_json(const KnownEntry& entry) {
  Json json{{"reason", entry.reason}};
  for (const KnownWitness& witness : entry.witnesses) json["witnesses"].push_back(to_json(witness));
  if (!entry.ids.empty()) json["id"] = entry.ids;
  if (const std::optional<KnownEntry::Pattern>& pattern = entry.pattern) {
    json["op"] = pattern->op->name();
    if (pattern->rule) json["rule"] = pattern->rule->id;
    if (pattern->features.any()) json["features"] = pattern->op->names_of(pattern->features);
    if (pattern->only_after_calls) json["after"] = true;
  }
  for (const Kind kind : entry.kinds) json["kind"].push_back(name_of(kind));
  return json;
}

}  // namespace

void read_known(const std::filesystem::path& path, Registry& registry, KnownFailures& known) {
  parse_known(read_file(path), path.string(), registry, known);
}

void parse_known(std::string_view text, const std::string& source, Registry& registry,
                 KnownFailures& known) {
  const Json json = parse_json(text, source);
  const Node root(json, source);
  root.check_format();
  root.allow_keys({"format", "note", "operations", "known", "passed"});
  const std::vector<const Operation*> operations = registry.scope_of(root);
  const auto list = std::make_shared<KnownList>(KnownList{source});
  if (const std::optional<Node> note = root.find("note")) {
    list->note = note->json().is_string() ? note->text() : note->json().dump();
  }
  if (const std::optional<Node> passed = root.find("passed"))
    read_passed(*passed, operations, *list);
  known.lists.push_back(list);
  const Node entries = root.at("known");
  for (size_t i = 0; i < entries.size(); ++i) {
    KnownEntry entry = read_entry(entries.item(i), operations);
    entry.list = list;
    entry.index = i;
    for (const KnownWitness& one : entry.witnesses) {
      for (const Case& c : one.witness.controls) list->near_witnesses[c.op].insert(digest_of(c.id));
    }
    known.add(std::move(entry));
  }
}

std::string to_text(const KnownList& list, const std::vector<KnownEntry>& entries) {
  Json json{{"format", kFormat}};
  if (!list.note.empty()) json["note"] = list.note;
  for (const KnownEntry& entry : entries) {
    for (const KnownWitness& known : entry.witnesses) declare_in(json, known.witness.trial.c);
    if (entry.pattern) declare_in(json, *entry.pattern->op);
  }
  json["known"] = Json::array();
  for (const KnownEntry& entry : entries) json["known"].push_back(to_json(entry));
  std::map<std::string, std::string> passed;
  for (const auto& [op, digests] : list.passed) {
    passed[std::string(op->name())] = fmt::to_string(fmt::join(digests, " "));
  }
  if (!passed.empty()) json["passed"] = passed;
  return to_pretty(json);
}

}  // namespace tensorvet
