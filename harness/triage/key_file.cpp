#include "triage/key_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/files/json.hpp"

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
    {"other-value", Mismatch::kOtherValue},
    {"other-shape", Mismatch::kOtherShape},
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

/// In the order of Stop::Type.
constexpr std::string_view kStopNames[] = {
    "read", "write", "access", "freed", "free", "race", "refused-launch", "empty-launch", "other"};

Symptom read_symptom(const Node& did, const Operation& op) {
  std::vector<std::string_view> names;
  for (const SymptomName& known : kSymptomNames) names.push_back(known.name);
  const SymptomName& named = kSymptomNames[did.at("symptom").choice(names)];
  Symptom symptom{named.mismatch, named.fault};
  if (const auto output = did.find("output")) {
    symptom.output =
        output->integer(0, op.spec().from_examples ? INT32_MAX : std::ssize(op.spec().outputs) - 1);
  }
  if (const auto code = did.find("code")) symptom.code = code->integer();
  if (const auto heap = did.find("heap")) symptom.by_allocator = heap->boolean();
  if (const auto stray = did.find("stray")) symptom.stray = stray->boolean();
  if (const auto exception = did.find("exception")) symptom.exception = exception->text();
  if (symptom.mismatch != Mismatch::kEvent) return symptom;
  const std::optional<Event> event = event_named(did.at("event").text());
  if (!event) fail_unknown(did.at("event"), "an event", "results name each finding's");
  symptom.event = *event;
  return symptom;
}

Stop read_stop(const Node& node) {
  node.allow_keys({"at", "tensor", "in"});
  const size_t type = node.at("at").choice({std::begin(kStopNames), std::end(kStopNames)});
  Stop stop{.type = static_cast<Stop::Type>(type), .functions = node.at("in").texts()};
  if (stop.functions.empty()) node.at("in").fail("is empty");
  if (const auto tensor = node.find("tensor")) {
    stop.tensor = tensor->json() == "heap" ? Fault::kHeapBlock : tensor->integer(0);
  }
  return stop;
}

void read_cause(const Node& node, Key& key) {
  node.allow_keys({"needs", "sizes", "calls", "diagnosis"});
  if (const auto calls = node.find("calls"))
    key.needs.calls = static_cast<size_t>(calls->integer(1));
  const Operation& op = *key.op;
  key.needs.features = read_features(node, "needs", op);
  if (const std::optional<Node> name = node.find("diagnosis")) {
    for (const Mistake& mistake : op.part<Diagnoses>().mistakes()) {
      if (mistake.key == name->text()) key.mistake = &mistake;
    }
    if (!key.mistake) fail_unknown(*name, "a diagnosis of this operation", "leave it out");
  }
  const std::optional<Node> sizes = node.find("sizes");
  if (!sizes) return;
  sizes->allow_keys(op.part<Sizes>().size_names());
  for (const std::string_view name : op.part<Sizes>().size_names()) {
    SizeNeed& need = key.needs.sizes.emplace_back();
    const std::optional<Node> size = sizes->find(name);
    if (!size) continue;
    size->allow_keys({"from", "not"});
    if (const auto from = size->find("from")) need.least = from->integer(1);
    for (const Node& passing : one_or_many(*size, "not")) {
      need.passing |= 1U << passing.integer(1, SizeNeed::kSmall);
    }
  }
}

Json did_json(const Key& key) {
  const Symptom& symptom = key.symptom;
  Json did = Json::object();
  for (const SymptomName& named : kSymptomNames) {
    if (named.mismatch == symptom.mismatch && named.fault == symptom.fault) {
      did["symptom"] = named.name;
    }
  }
  if (symptom.mismatch == Mismatch::kEvent) did["event"] = name_of(symptom.event);
  if (symptom.code != 0) did["code"] = symptom.code;
  if (symptom.by_allocator) did["heap"] = true;
  if (!symptom.exception.empty()) did["exception"] = symptom.exception;
  if (symptom.stray) did["stray"] = true;
  if (symptom.output != 0) did["output"] = symptom.output;
  if (key.recurrence == Recurrence::kNever) did["recurs"] = false;
  if (key.on_error_path) did["error_path"] = true;
  if (!key.stop) return did;
  did["stop"]["at"] = kStopNames[static_cast<size_t>(key.stop->type)];
  if (const std::optional<size_t> tensor = key.stop->tensor) {
    did["stop"]["tensor"] = tensor == Fault::kHeapBlock ? Json("heap") : Json(*tensor);
  }
  did["stop"]["in"] = key.stop->functions;
  return did;
}

Json cause_json(const Key& key) {
  Json json{{"needs", key.op->names_of(key.needs.features)}};
  if (key.needs.too_few_calls() != 0) json["calls"] = key.needs.calls;
  if (!key.needs.sizes.empty()) json["sizes"] = Json::object();
  for (size_t i = 0; i < key.needs.sizes.size(); ++i) {
    const SizeNeed& need = key.needs.sizes[i];
    if (need == SizeNeed()) continue;
    Json& size = json["sizes"][std::string(key.op->part<Sizes>().size_names()[i])];
    size["from"] = need.least;
    for (int64_t n = 1; n <= SizeNeed::kSmall; ++n) {
      if (need.passes_at(n)) size["not"].push_back(n);
    }
  }
  if (key.mistake) json["diagnosis"] = key.mistake->key;
  return json;
}

}  // namespace

std::vector<Node> one_or_many(const Node& node, std::string_view key) {
  const std::optional<Node> found = node.find(key);
  if (!found) return {};
  if (!found->json().is_array()) return {*found};
  std::vector<Node> items;
  items.reserve(found->size());
  for (size_t i = 0; i < found->size(); ++i) items.push_back(found->item(i));
  return items;
}

void fail_unknown(const Node& node, std::string_view what, std::string_view hint) {
  node.fail(fmt::format("is {}, which is not {}; {}", in_quotes(node.text()), what, hint));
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

Key read_key(const Node& node, const Operation& op) {
  const Node did = node.at("did");
  Key key{&op, read_symptom(did, op)};
  if (const auto stop = did.find("stop")) key.stop = read_stop(*stop);
  if (const auto error_path = did.find("error_path")) key.on_error_path = error_path->boolean();
  if (const auto recurs = did.find("recurs"); recurs && !recurs->boolean()) {
    key.recurrence = Recurrence::kNever;
  }
  if (const auto cause = node.find("cause")) read_cause(*cause, key);
  return key;
}

Json to_json(const Key& key) { return {{"did", did_json(key)}, {"cause", cause_json(key)}}; }

}  // namespace tensorvet
