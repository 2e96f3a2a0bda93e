#include "triage/known_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/case_file.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/tensor_json.hpp"

namespace tensorvet {
namespace {

struct SymptomName {
  std::string_view name;
  Mismatch mismatch;
  Fault::Type fault = Fault::Type::kSignal;
};

/// Lists store these names, so they never change.
constexpr SymptomName kSymptomNames[] = {
    {"wrong-value", Mismatch::kWrongValue},
    {"wrong-shape", Mismatch::kWrongShape},
    {"wrong-dtype", Mismatch::kWrongDType},
    {"no-output", Mismatch::kNoOutput},
    {"unreadable-output", Mismatch::kUnreadable},
    {"rejects", Mismatch::kRejectsValid},
    {"accepts", Mismatch::kAcceptsInvalid},
    {"wrong-error-class", Mismatch::kWrongErrorClass},
    {"no-message", Mismatch::kNoMessage},
    {"deletes-twice", Mismatch::kDeletedTwice},
    {"event", Mismatch::kEvent},
    {"wrong-device", Mismatch::kWrongDevice},
    {"heap-grows", Mismatch::kLeak},
    {"gives-up", Mismatch::kWithdrawn},
    {"other-reading", Mismatch::kOtherReading},
    {"signal", Mismatch::kFault, Fault::Type::kSignal},
    {"exit", Mismatch::kFault, Fault::Type::kExit},
    {"internal-error", Mismatch::kFault, Fault::Type::kInternalError},
    {"invalid-status", Mismatch::kFault, Fault::Type::kInvalidStatus},
    {"device-error", Mismatch::kFault, Fault::Type::kDeviceError},
    {"stray-access", Mismatch::kFault, Fault::Type::kStrayAccess},
    {"sanitizer-report", Mismatch::kFault, Fault::Type::kSanitizerReport},
    {"device-access", Mismatch::kFault, Fault::Type::kDeviceAccess},
    {"kernel-access", Mismatch::kFault, Fault::Type::kKernelAccess},
    {"deadlock", Mismatch::kFault, Fault::Type::kDeadlock},
    {"changes-input", Mismatch::kFault, Fault::Type::kChangedInput},
    {"changes-descriptor", Mismatch::kFault, Fault::Type::kChangedDescriptor},
    {"unwritten", Mismatch::kFault, Fault::Type::kUnwritten},
    {"overwrites-harness", Mismatch::kFault, Fault::Type::kOverwritesHarness},
    {"use-after-release", Mismatch::kFault, Fault::Type::kUseAfterRelease},
    {"reads-other-major", Mismatch::kFault, Fault::Type::kReadsOtherMajor},
    {"hang", Mismatch::kFault, Fault::Type::kHang},
    {"extra-output", Mismatch::kFault, Fault::Type::kExtraOutput},
    {"replaced-output", Mismatch::kFault, Fault::Type::kReplacedOutput},
    {"error-with-success", Mismatch::kFault, Fault::Type::kErrorWithSuccess},
    {"foreign-device", Mismatch::kFault, Fault::Type::kForeignDevice},
    {"unreachable-result", Mismatch::kFault, Fault::Type::kUnreachableResult}};

/// The entries of a key that holds one string or a list of them.
std::vector<Node> one_or_many(const Node& entry, std::string_view key) {
  const std::optional<Node> node = entry.find(key);
  if (!node) return {};
  if (!node->json().is_array()) return {*node};
  std::vector<Node> items;
  items.reserve(node->size());
  for (size_t i = 0; i < node->size(); ++i) items.push_back(node->item(i));
  return items;
}

[[noreturn]] void fail_unknown(const Node& node, std::string_view what, std::string_view hint) {
  node.fail(fmt::format("is {}, which is not {}; {}", in_quotes(node.text()), what, hint));
}

Kind read_kind(const Node& node) {
  if (const std::optional<Kind> kind = kind_named(node.text())) return *kind;
  fail_unknown(node, "a kind", "results name each finding's");
}

FeatureSet read_features(const Node& node, std::string_view key, const Operation& op) {
  FeatureSet features;
  for (const Node& feature : one_or_many(node, key)) {
    const std::optional<size_t> bit = op.feature_named(feature.text());
    if (!bit) fail_unknown(feature, "a feature of this operation", "see `tensorvet list features`");
    features.set(*bit);
  }
  return features;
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

Symptom read_symptom(const Node& did) {
  const Node name = did.at("symptom");
  std::vector<std::string_view> names;
  for (const SymptomName& known : kSymptomNames) {
    names.push_back(known.name);
    if (known.name != name.text()) continue;
    Symptom symptom{known.mismatch, known.fault};
    if (const auto output = did.find("output")) symptom.output = output->integer(0);
    if (const auto code = did.find("code")) symptom.code = code->integer();
    if (const auto heap = did.find("heap")) symptom.by_allocator = heap->boolean();
    if (const auto exception = did.find("exception")) symptom.exception = exception->text();
    if (symptom.mismatch != Mismatch::kEvent) return symptom;
    const std::optional<Event> event = event_named(did.at("event").text());
    if (!event) fail_unknown(did.at("event"), "an event", "results name each finding's");
    symptom.event = *event;
    return symptom;
  }
  name.fail_choice(names);
}

void read_deed(const Node& did, KnownWitness& known) {
  did.allow_keys({"kind", "symptom", "event", "code", "heap", "exception", "stray", "recurs",
                  "output", "element", "component", "value"});
  Witness& witness = known.witness;
  Verdict& verdict = witness.trial.verdict;
  witness.cause.symptom = read_symptom(did);
  if (witness.cause.symptom.output >= witness.trial.c.op->spec().outputs.size()) {
    did.at("output").fail("counts past the outputs of this operation");
  }
  verdict.kind = read_kind(did.at("kind"));
  if (const auto stray = did.find("stray")) witness.cause.stray = stray->boolean();
  if (!witness.trial.c.after.empty()) witness.recurrence = Recurrence::kAfterCalls;
  if (!witness.trial.c.expect.empty() || verdict.kind == Kind::kDisagreement) {
    witness.recurrence = Recurrence::kSingular;
  }
  if (const auto recurs = did.find("recurs"); recurs && !recurs->boolean()) {
    witness.recurrence = Recurrence::kNever;
  }
  const std::optional<Node> value = did.find("value");
  if (!value) return;
  verdict.value = read_number(*value, DType::kFloat64);
  verdict.element = did.at("element").integer(0);
  verdict.output = witness.cause.symptom.output;
  if (const auto component = did.find("component")) verdict.component = component->integer(0, 1);
  known.has_value = true;
}

void read_cause(const Node& node, Cause& cause) {
  node.allow_keys({"needs", "sizes", "diagnosis"});
  const Operation& op = *cause.op;
  cause.needs = read_features(node, "needs", op);
  if (const std::optional<Node> key = node.find("diagnosis")) {
    for (const Mistake& mistake : op.mistakes()) {
      if (mistake.key == key->text()) cause.mistake = &mistake;
    }
    if (!cause.mistake) fail_unknown(*key, "a diagnosis of this operation", "leave it out");
  }
  const std::optional<Node> sizes = node.find("sizes");
  if (!sizes) return;
  sizes->allow_keys(op.spec().size_names);
  for (const std::string_view name : op.spec().size_names) {
    SizeNeed& need = cause.sizes.emplace_back();
    const std::optional<Node> size = sizes->find(name);
    if (!size) continue;
    size->allow_keys({"from", "not"});
    if (const auto from = size->find("from")) need.least = from->integer(1);
    for (const Node& spared : one_or_many(*size, "not")) {
      need.spared |= 1U << spared.integer(1, SizeNeed::kSmall);
    }
  }
}

KnownWitness read_witness(const Node& node, Operations operations) {
  node.allow_keys({"case", "placement", "did", "cause"});
  KnownWitness known{Witness::unshrunk({read_case(node.at("case"), operations)})};
  Witness& witness = known.witness;
  if (const auto placement = node.find("placement")) {
    witness.trial.placement.front = placement->text() == "front";
    if (placement->text() != "front" && placement->text() != "back") {
      placement->fail_choice({"back", "front"});
    }
  }
  read_deed(node.at("did"), known);
  if (const auto cause = node.find("cause")) read_cause(*cause, witness.cause);
  witness.signature = witness.cause.needs;
  witness.shrunk = true;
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

Json deed_json(const KnownWitness& known) {
  const Witness& witness = known.witness;
  const Symptom& symptom = witness.cause.symptom;
  const Verdict& verdict = witness.trial.verdict;
  Json did{{"kind", name_of(verdict.kind)}};
  for (const SymptomName& named : kSymptomNames) {
    if (named.mismatch == symptom.mismatch && named.fault == symptom.fault) {
      did["symptom"] = named.name;
    }
  }
  if (symptom.mismatch == Mismatch::kEvent) did["event"] = name_of(symptom.event);
  if (symptom.code != 0) did["code"] = symptom.code;
  if (symptom.by_allocator) did["heap"] = true;
  if (!symptom.exception.empty()) did["exception"] = symptom.exception;
  if (witness.cause.stray) did["stray"] = true;
  if (witness.recurrence == Recurrence::kNever) did["recurs"] = false;
  if (symptom.output != 0) did["output"] = symptom.output;
  if (!known.has_value) return did;
  did["element"] = *verdict.element;
  if (verdict.component != 0) did["component"] = verdict.component;
  did["value"] = number_json(static_cast<double>(verdict.value), DType::kFloat64);
  return did;
}

Json cause_json(const Cause& cause) {
  Json json{{"needs", cause.op->names_of(cause.needs)}};
  for (size_t i = 0; i < cause.sizes.size(); ++i) {
    const SizeNeed& need = cause.sizes[i];
    if (need == SizeNeed()) continue;
    Json& size = json["sizes"][std::string(cause.op->spec().size_names[i])];
    size["from"] = need.least;
    for (int64_t n = 1; n <= SizeNeed::kSmall; ++n) {
      if (need.spares(n)) size["not"].push_back(n);
    }
  }
  if (cause.mistake) json["diagnosis"] = cause.mistake->key;
  return json;
}

}  // namespace

void read_known(const std::filesystem::path& path, Operations operations, KnownFailures& known) {
  parse_known(read_file(path), path.string(), operations, known);
}

void parse_known(std::string_view text, const std::string& source, Operations operations,
                 KnownFailures& known) {
  const Json json = parse_json(text, source);
  const Node root(json, source);
  root.check_format();
  root.allow_keys({"format", "note", "known"});
  if (const std::optional<Node> note = root.find("note")) {
    known.notes.push_back(note->json().is_string() ? note->text() : note->json().dump());
  }
  const Node entries = root.at("known");
  for (size_t i = 0; i < entries.size(); ++i) {
    KnownEntry entry = read_entry(entries.item(i), operations);
    entry.file = source;
    entry.index = i;
    known.add(std::move(entry));
  }
}

KnownWitness to_known(const Witness& witness) {
  const Trial& trial = witness.trial;
  const bool steady = !witness.cause.stray && witness.shrunk && !witness.depends_on_history();
  KnownWitness known{witness, steady && trial.verdict.element};
  Case& c = known.witness.trial.c;
  if (witness.recurrence == Recurrence::kSingular && !c.id.empty()) return known;
  c = trial.c.bare();
  c.after = trial.c.after;
  c.id = fmt::format("{}/witness-{}", c.op->name(), digest_of(c));
  return known;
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

Json to_json(const KnownWitness& known) {
  const Witness& witness = known.witness;
  Json json{{"case", to_json(witness.trial.c)}};
  if (witness.trial.placement.front) json["placement"] = "front";
  json["did"] = deed_json(known);
  json["cause"] = cause_json(witness.cause);
  return json;
}

}  // namespace tensorvet
