#include "core/files/case_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/files/files.hpp"
#include "core/files/npy.hpp"
#include "core/files/tensor_json.hpp"
#include "core/text.hpp"
#include "core/verdicts/verdict.hpp"

namespace tensorvet {
namespace {

using Type = AttributeSpec::Type;

const Operation& read_operation(const Node& node, Operations operations) {
  std::vector<std::string_view> names;
  for (const Operation* op : operations) names.push_back(op->name());
  return *operations[node.choice(names)];
}

Attributes read_attributes(const Node& node, const Operation& op) {
  std::vector<AttributeSpec> specs = op.spec().attributes;
  if (op.spec().from_examples && node.json().is_object()) {
    for (auto item = node.json().begin(); item != node.json().end(); ++item) {
      specs.push_back({item.key(), Type::kAny});
    }
  }
  std::vector<std::string_view> names(specs.size());
  std::ranges::transform(specs, names.begin(), &AttributeSpec::name);
  node.allow_keys(names);
  Attributes attributes;
  for (const AttributeSpec& spec : specs) {
    const std::optional<Node> value = node.find(spec.name);
    if (!value) continue;
    if (spec.type == Type::kInteger) {
      attributes.set(spec.name, value->integer());
    } else if (spec.type == Type::kBoolean) {
      attributes.set(spec.name, int64_t{value->boolean()});
    } else if (spec.joiner != 0 && value->json().is_array()) {
      const std::string_view joiner(&spec.joiner, 1);
      attributes.set(spec.name, fmt::to_string(fmt::join(read_dims(*value, 0), joiner)));
    } else {
      if (spec.type == Type::kText) value->text();
      attributes.put(read_attribute(*value, spec.name, spec.type == Type::kReal));
    }
  }
  return attributes;
}

double read_tolerance(const Node& node, std::string_view key) {
  const std::optional<Node> tolerance = node.find(key);
  if (tolerance && tolerance->number() < 0) tolerance->fail("must not be negative");
  return tolerance ? tolerance->number() : 0;
}

LiteralOutput read_stated(const Node& node, DType dtype) {
  if (node.find("npy")) {
    node.allow_keys({"npy", "dtype", "atol", "rtol"});
    auto array = std::make_shared<const Tensor>(read_array(node));
    if (is_complex(array->dtype) != is_complex(dtype)) {
      node.at("npy").fail(
          fmt::format("holds {}, but the output is {}", name_of(array->dtype), name_of(dtype)));
    }
    return {array->shape, {}, read_tolerance(node, "atol"), read_tolerance(node, "rtol"), array};
  }
  if (const auto stray = node.find("dtype")) stray->fail(R"(goes with "npy" alone)");
  const Node values = node.at("values");
  LiteralOutput stated{.shape = read_dims(node.at("shape"), 0),
                       .values = read_values(values, dtype),
                       .atol = read_tolerance(node, "atol"),
                       .rtol = read_tolerance(node, "rtol")};
  const std::optional<int64_t> count = checked_count(stated.shape);
  if (count == static_cast<int64_t>(values.size())) return stated;
  values.fail(fmt::format("has {} values, but shape {} needs {}", values.size(),
                          to_text(stated.shape), count ? std::to_string(*count) : "more"));
}

LiteralOutcome read_outputs(const Node& node, const Case& c, const Expectation& oracle) {
  const std::vector<std::string_view> names = output_names(c);
  if (names.size() == 1) {
    node.allow_keys({"shape", "values", "npy", "dtype", "atol", "rtol", "error", "any_of"});
    return {.outputs = {read_stated(node, oracle.outputs[0].dtype)}};
  }
  node.allow_keys({"outputs", "error", "any_of"});
  const Node outputs = node.at("outputs");
  outputs.allow_keys(names);
  LiteralOutcome expected;
  for (size_t i = 0; i < names.size(); ++i) {
    const Node output = outputs.at(names[i]);
    output.allow_keys({"shape", "values", "npy", "dtype", "atol", "rtol"});
    expected.outputs.push_back(read_stated(output, oracle.outputs[i].dtype));
  }
  return expected;
}

void read_expect(const Node& node, const Expectation& oracle, Case& c) {
  if (const auto any_of = node.find("any_of")) {
    node.allow_keys({"any_of"});
    if (any_of->size() == 0) any_of->fail("is empty, so nothing could pass");
    for (size_t i = 0; i < any_of->size(); ++i) read_expect(any_of->item(i), oracle, c);
  } else if (const auto error = node.find("error")) {
    node.allow_keys({"error"});
    const size_t index = error->choice({kErrorNames.begin(), kErrorNames.end()});
    c.expect.push_back({.error = static_cast<ErrorClass>(index)});
  } else if (c.op->spec().predicate) {
    node.allow_keys({"result", "error", "any_of"});
    c.expect.push_back({.outputs = {{.values = {node.at("result").boolean() ? 1.0L : 0.0L}}}});
  } else {
    c.expect.push_back(read_outputs(node, c, oracle));
  }
}

RecordedRange read_recorded(const Node& node, const Operation& op) {
  node.allow_keys({"output", "index", "low", "high"});
  return {node.at("output").choice(op.spec().outputs), node.at("index").integer(0),
          node.at("low").number(), node.at("high").number()};
}

Case read_call(const Node& node, Operations operations) {
  Case c{.op = &read_operation(node.at("op"), operations)};
  if (const auto attributes = node.find("attributes")) {
    c.attributes = read_attributes(*attributes, *c.op);
  }
  const Node inputs = node.at("inputs");
  const std::vector<std::string_view> names = input_names(c);
  inputs.allow_keys(names);
  for (const std::string_view name : names) {
    c.inputs.push_back(read_tensor(inputs.at(name), c.op->spec().predicate));
  }
  size_t bytes = 0;
  for (const Tensor& tensor : c.inputs) bytes += tensor.data.size();
  if (bytes > kMaxLiteralBytes) {
    inputs.fail(fmt::format("take more than the limit of {} MiB together", kMaxLiteralBytes >> 20));
  }
  if (const std::string problem = c.op->beyond_limits(c); !problem.empty()) node.fail(problem);
  if (const auto id = node.find("id")) c.id = id->text();
  if (const auto note = node.find("note")) c.note = note->text();
  return c;
}

/// The node of a case, placed by its id where it has one.
Node named(const Node& node) {
  const Node id = node.at("id");
  if (id.text().empty()) id.fail("is empty");
  return Node(node.json(), fmt::format("{}: case {}", node.context(), in_quotes(id.text())))
      .in_folder(node.folder());
}

Json stated_json(const LiteralOutput& stated, DType dtype) {
  // Literal values are not rounded to the output's dtype, so they are written at full width.
  if (is_float(dtype)) dtype = DType::kFloat64;
  if (is_complex(dtype)) dtype = DType::kComplex128;
  Json json = stated.array ? array_json(*stated.array).value_or(Json()) : Json();
  if (json.is_null()) {
    const int parts = components_of(dtype);
    std::vector<Number> values(static_cast<size_t>(count_of(stated.shape) * parts));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[static_cast<size_t>(i)] =
          stated.value_at(i / parts, static_cast<int>(i % parts), dtype);
    }
    json = {{"shape", stated.shape}, {"values", values_json(values, dtype)}};
  }
  if (stated.atol != 0) json["atol"] = stated.atol;
  if (stated.rtol != 0) json["rtol"] = stated.rtol;
  return json;
}

Json expected_json(const LiteralOutcome& expected, const Case& c) {
  if (expected.error) return {{"error", name_of(*expected.error)}};
  if (c.op->spec().predicate) return {{"result", expected.outputs[0].values[0] != 0}};
  const Expectation oracle = c.op->expect(c);
  Json outputs;
  for (size_t i = 0; i < expected.outputs.size(); ++i) {
    outputs[std::string(output_names(c)[i])] =
        stated_json(expected.outputs[i], oracle.outputs[i].dtype);
  }
  return outputs.size() == 1 ? outputs.front() : Json{{"outputs", outputs}};
}

}  // namespace

Attribute read_attribute(const Node& node, std::string_view name, bool as_real) {
  const Json& json = node.json();
  Attribute attribute{std::string(name)};
  if (json.is_string()) {
    attribute.text = node.text();
    if (attribute.text->find('\0') == std::string::npos) return attribute;
    node.fail("holds a NUL character, which cannot be passed on");
  }
  if (json.is_boolean() || (json.is_number_integer() && !as_real)) {
    attribute.integer = json.is_boolean() ? int64_t{node.boolean()} : node.integer();
    if (json.is_boolean()) attribute.form = Attribute::Form::kBoolean;
    return attribute;
  }
  if (!json.is_number() && !json.is_array()) {
    node.fail("must be a number, true, false, a string or a list");
  }
  attribute.form = Attribute::Form::kJson;
  Json value =
      json.is_array() ? Json::array() : Json(attribute.numbers.emplace_back(node.number()));
  for (size_t i = 0; json.is_array() && i < json.size(); ++i) {
    if (!json[i].is_string()) attribute.numbers.push_back(node.item(i).number());
    value.push_back(as_real && json[i].is_number() ? Json(attribute.numbers.back()) : json[i]);
  }
  attribute.text = value.dump();
  return attribute;
}

Json to_json(const Attribute& attribute) {
  if (attribute.form == Attribute::Form::kBoolean) return attribute.integer != 0;
  if (!attribute.text) return attribute.integer;
  return attribute.form == Attribute::Form::kJson ? Json::parse(*attribute.text)
                                                  : Json(*attribute.text);
}

Case read_case(const Node& unnamed, Operations operations) {
  const Node node = named(unnamed);
  node.allow_keys({"id", "op", "note", "rules", "links", "attributes", "inputs", "expect", "after",
                   "recorded"});
  Case c = read_call(node, operations);
  if (const auto links = node.find("links")) c.links = links->texts();
  if (const auto rules = node.find("rules")) c.rules = rules->texts();
  if (const auto expect = node.find("expect")) read_expect(*expect, c.op->expect(c), c);
  if (const auto recorded = node.find("recorded")) c.recorded = read_recorded(*recorded, *c.op);
  if (const auto after = node.find("after")) {
    for (size_t i = 0; i < after->size(); ++i) {
      after->item(i).allow_keys({"id", "op", "note", "attributes", "inputs"});
      c.after.push_back(read_call(after->item(i), operations));
    }
  }
  return c;
}

CaseFile parse_case_file(std::string_view text, const std::string& source, Registry& registry) {
  Json json = parse_json(text, source);
  const Node root = Node(json, source).in_folder(std::filesystem::path(source).parent_path());
  if (root.find("op")) {
    const std::vector<const Operation*> operations = registry.scope_of(root);
    json.erase("operations");
    return {.cases = {read_case(root, operations)}};
  }
  root.check_format();
  root.allow_keys({"format", "note", "$schema", "finding", "operations", "cases"});
  if (const auto note = root.find("note")) note->text();
  const std::vector<const Operation*> operations = registry.scope_of(root);
  if (root.find("operations") && !root.find("cases")) return {};
  const Node list = root.at("cases");
  std::vector<Case> cases;
  std::set<std::string> ids;
  for (size_t i = 0; i < list.size(); ++i) {
    cases.push_back(read_case(list.item(i), operations));
    if (ids.insert(cases.back().id).second) continue;
    named(list.item(i)).at("id").fail("is a duplicate: an earlier case has the same id");
  }
  // People may have written anything under "finding", which does not make the cases wrong.
  const auto recorded = [&](const std::string& key) {
    const Json::json_pointer place("/finding/" + key);
    return json.contains(place) && json[place].is_string() ? json[place].get<std::string>() : "";
  };
  return {std::move(cases),
          {recorded("like"), precision_named(recorded("precision"))},
          !recorded("kind").empty(),
          recorded("kind") == name_of(Kind::kLeak),
          !recorded("kind").empty() && json["finding"].contains("shrunk")};
}

std::vector<Case> parse_cases(std::string_view text, const std::string& source,
                              Registry& registry) {
  return parse_case_file(text, source, registry).cases;
}

std::vector<Case> read_cases(const std::filesystem::path& path, Registry& registry) {
  return parse_cases(read_file(path), path.string(), registry);
}

Json to_json(const Case& c) {
  Json json = Json::object();
  if (!c.id.empty()) json["id"] = c.id;
  json["op"] = c.op->name();
  if (!c.note.empty()) json["note"] = c.note;
  if (!c.rules.empty()) json["rules"] = c.rules;
  if (!c.links.empty()) json["links"] = c.links;
  for (const AttributeSpec& spec : attribute_specs(c)) {
    const Attribute* attribute = c.attributes.find(spec.name);
    json["attributes"][attribute->name] =
        spec.type == Type::kBoolean ? Json(attribute->integer != 0) : to_json(*attribute);
  }
  json["inputs"] = Json::object();
  const std::vector<std::string_view> names = input_names(c);
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    json["inputs"][std::string(names[i])] = to_json(c.inputs[i]);
  }
  if (c.expect.size() == 1) {
    json["expect"] = expected_json(c.expect[0], c);
  } else {
    for (const LiteralOutcome& one : c.expect)
      json["expect"]["any_of"].push_back(expected_json(one, c));
  }
  if (const std::optional<RecordedRange>& range = c.recorded) {
    json["recorded"] = {{"output", c.op->spec().outputs[range->output]},
                        {"index", range->index},
                        {"low", range->low},
                        {"high", range->high}};
  }
  for (const Case& earlier : c.after) json["after"].push_back(to_json(earlier));
  return json;
}

std::string digest_of(std::string_view text) {
  uint32_t hash = 2166136261U;  // FNV-1a
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  return fmt::format("{:08x}", hash);
}

std::string digest_of(const Case& c) {
  Case call = c.bare();
  call.after = c.after;
  return digest_of(to_json(call).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string to_file_text(const std::vector<Case>& cases) {
  Json json{{"format", kFormat}};
  for (const Case& c : cases) declare_in(json, c);
  json["cases"] = Json::array();
  for (const Case& c : cases) json["cases"].push_back(to_json(c));
  return to_pretty(json);
}

}  // namespace tensorvet
