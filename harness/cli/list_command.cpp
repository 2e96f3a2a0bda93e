#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/installation.hpp"
#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"
#include "ops/operations.hpp"
#include "run/results.hpp"

namespace tensorvet {
namespace {

Operations listed_operations() {
  return registry().defined().empty() ? operations() : registry().defined();
}

/// Each topic adds itself to the JSON and returns its text.
using Topic = std::string (*)(const ListOptions&, Json&);

std::string list_operations(const ListOptions&, Json& json) {
  std::string text;
  for (const Operation* op : listed_operations()) {
    std::vector<std::string_view> attributes;
    for (const AttributeSpec& spec : op->spec().attributes) attributes.push_back(spec.name);
    json.push_back({{"name", op->name()},
                    {"inputs", op->spec().inputs},
                    {"attributes", attributes},
                    {"outputs", op->spec().outputs},
                    {"predicate", op->spec().predicate}});
    text += fmt::format("  {}({}{}{})\n", op->name(), fmt::join(op->spec().inputs, ", "),
                        attributes.empty() ? "" : "; ", fmt::join(attributes, ", "));
  }
  return text;
}

std::string list_rules(const ListOptions&, Json& json) {
  std::string text;
  for (const Operation* op : listed_operations()) {
    for (const Rule* rule : op->spec().rules) {
      json.push_back(to_json(*rule));
      text += fmt::format("  {} ({})\n      {}\n", rule->id, name_of(rule->basis), rule->text);
      if (!rule->source.empty()) text += fmt::format("      Source: {}\n", rule->source);
    }
  }
  return text;
}

std::string list_features(const ListOptions&, Json& json) {
  std::string text;
  for (const Operation* op : listed_operations()) {
    std::map<std::string, std::vector<std::string>> values;
    for (const Feature& feature : op->spec().features) {
      const size_t equals = feature.name.find('=');
      values[feature.name.substr(0, equals)].push_back(feature.name.substr(equals + 1));
    }
    json.push_back({{"op", op->name()}, {"features", values}});
    text += fmt::format("  {}\n", op->name());
    for (const auto& [key, all] : values) {
      text += fmt::format("      {}: {}\n", key, fmt::join(all, ", "));
    }
  }
  return text;
}

/// Loads each one, since nothing else tells for certain whether it runs here.
std::string list_implementations(const ListOptions& options, Json& json) {
  std::string text;
  for (const std::string& name : builtin_implementations()) {
    bool available = false;
    std::string detail;
    try {
      const Worker worker(resolve(name, {.python = options.python}).launch, [] { return false; });
      available = worker.hello().state == Hello::State::kReady;
      detail = available ? worker.hello().version : worker.hello().message;
    } catch (const SetupError& error) {
      detail = error.what();
    }
    detail.resize(std::min(detail.size(), detail.find('\n')));
    json.push_back(
        {{"name", name}, {"available", available}, {available ? "version" : "reason", detail}});
    text += fmt::format("  {:<20}{:<13}{}\n", name, available ? "runs here" : "cannot run",
                        printable(detail));
  }
  return text;
}

}  // namespace

int list_command(const ListOptions& options) {
  for (const std::string& path : options.definitions) registry().define(path);
  const std::pair<const char*, Topic> topics[] = {{"operations", list_operations},
                                                  {"rules", list_rules},
                                                  {"features", list_features},
                                                  {"adapters", list_implementations}};
  Json json{{"format", kFormat}};
  std::string text;
  for (const auto& [name, topic] : topics) {
    const bool wanted = options.topic.empty() ? topic != list_features : options.topic == name;
    if (wanted) text += fmt::format("{}:\n{}", name, topic(options, json[name]));
  }
  if (options.json != "-") write_file("-", text);
  if (!options.json.empty()) write_file(options.json, to_pretty(json));
  return kExitClean;
}

}  // namespace tensorvet
