#include "cli/sources.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "cli/installation.hpp"
#include "cli/node_tests.hpp"
#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/parts.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

bool is_json(const fs::path& path) {
  return fnmatch("*.json", path.c_str(), FNM_CASEFOLD) == 0 || path.extension() == ".jsonc";
}

/// The files below a folder, in a fixed order. Hidden files, schemas, notes and the tolerances of
/// a node test are not cases.
std::vector<fs::path> files_in(const fs::path& folder, bool with_raw) {
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != end(entry); ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) entry.disable_recursion_pending();
    if (!entry->is_regular_file() || name.starts_with('.') || name.ends_with(".schema.json"))
      continue;
    if (name == "data.json" && fs::exists(entry->path().parent_path() / "model.onnx")) continue;
    if (is_json(name) || (with_raw && is_named_like_raw_input(*entry))) files.push_back(*entry);
  }
  std::sort(files.begin(), files.end());
  return files;
}

/// Any bytes are a fuzzer's input, so a case file under another name must not be taken for one.
bool looks_like_case_file(std::string_view text) {
  return text.find("\"cases\"") != std::string_view::npos;
}

bool matches(const std::vector<std::string>& patterns, std::string_view text) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return pattern == text || fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
  });
}

bool is_wanted(const Operation& op, const RunOptions& options) {
  if (!options.ops.empty()) return matches(options.ops, op.name());
  const bool has_examples = options.verb == "fuzz" && !options.paths.empty();
  if (has_examples && op.spec().from_examples) return true;
  return (options.definitions.empty() && !has_examples) ||
         std::ranges::count(registry().defined(), &op) != 0;
}

/// Shards take the wanted operations in turn. Those of files that are read later come last.
bool is_selected_operation(const Operation& op, const RunOptions& options) {
  if (!is_wanted(op, options)) return false;
  if (!options.shard) return true;
  const Operations all = registry().all();
  const auto earlier =
      std::count_if(all.begin(), std::ranges::find(all, &op),
                    [&](const Operation* other) { return is_wanted(*other, options); });
  return static_cast<size_t>(earlier) % options.shard->second + 1 == options.shard->first;
}

/// A case is about the rules that it names, or else those that its features exercise.
bool is_about(const Case& c, const std::vector<std::string>& patterns) {
  std::vector<std::string_view> ids(c.rules.begin(), c.rules.end());
  const FeatureSet features = c.op->features(c);
  for (size_t i = 0; c.rules.empty() && i < c.op->spec().features.size(); ++i) {
    const Rule* const rule = c.op->spec().features[i].rule;
    if (features[i] && rule) ids.push_back(rule->id);
  }
  return std::any_of(ids.begin(), ids.end(), [&](auto id) { return matches(patterns, id); });
}

/// Any implementation passes an invalid case by refusing it, so a slip in a file would test
/// nothing. A case is invalid on purpose if it expects an error, or cites a rule as that of a
/// finding does.
std::optional<InvalidCase> invalid_by_accident(const Case& c, const fs::path& file) {
  const auto is_error = [](const LiteralOutcome& expected) { return expected.error.has_value(); };
  if (std::ranges::any_of(c.expect, is_error)) return std::nullopt;
  const Expectation oracle = c.op->expect(c);
  if (oracle.may_succeed()) return std::nullopt;
  const FeatureSet features = c.op->features(c);
  FeatureSet faults;
  for (size_t i = 0; i < c.op->spec().features.size(); ++i) {
    faults[i] = features[i] && c.op->spec().features[i].key() == "invalid";
  }
  const Rule& broken = c.op->rule_for(faults.any() ? faults : features);
  const auto cites = [&](const Rule& rule) { return std::ranges::count(c.rules, rule.id) != 0; };
  if (c.expect.empty() && (cites(broken) || cites(*c.op->spec().safety))) return std::nullopt;
  return InvalidCase{file.string(), c.id, oracle.reason, &broken};
}

class Collection {
 public:
  explicit Collection(const RunOptions& options)
      : options_(options), replay_(options.verb == "replay") {}

  void add(const fs::path& path) {
    if (path.filename() == "model.onnx") return add(fs::absolute(path).parent_path());
    if (!fs::is_directory(path)) return has_models(path) ? void() : add_file(path);
    const std::vector<fs::path> files = files_in(path, replay_);
    if (has_models(path)) {
      if (!selects_onnx(options_)) add_cases({read_node_tests(path, options_.python)}, path, false);
    } else if (files.empty() && !options_.allow_empty) {
      throw SetupError(fmt::format("{}: this folder has no case files", path.string()));
    }
    for (const fs::path& file : files) add_file(file);
  }

  void add_example(const ExampleCall& example) {
    if (origins_.contains(example.c.id)) {
      throw SetupError(fmt::format("two examples have the id {}", in_quotes(example.c.id)),
                       "give their folders different names");
    }
    add_cases({{example.c}}, "an example", false);
  }

  void add_inline(const std::string& text) {
    const std::string source = "--inline";
    Json json = parse_json(text, source);
    if (json.is_object() && !json.contains("id")) json["id"] = "inline";
    const std::vector<const Operation*> scope = registry().scope_of(Node(json, source));
    json.erase("operations");
    add_cases(
        {.cases = {read_case(Node(json, source), scope)}, .is_finding = true, .is_shrunk = true},
        source, false);
  }

  /// The suite's files, and the cases of the operations that have their own.
  void add_suite() {
    const std::vector<const Operation*> selected = selected_operations(options_);
    if (!std::ranges::all_of(selected, &Operation::is_generic)) add(share_folder() / "suite");
    for (const Operation* op : selected) {
      add_cases({op->part<OwnSuite>().suite()}, "the built-in cases", false);
    }
    for (const std::string& path : options_.definitions) add(path);
  }

  LoadedCases take() && {
    if (origins_.empty() && options_.allow_empty) return {};
    const std::vector<const Operation*> selected = selected_operations(options_);
    const bool grows = options_.large && std::ranges::any_of(selected, &Operation::is_generic);
    if (loaded_.cases.empty() && !grows) {
      const bool undefined =
          options_.definitions.empty() && registry().all().size() > operations().size();
      throw SetupError(
          origins_.empty() ? "there are no cases to run" : "no case matches the filters",
          undefined ? "--define FILE tests the operations that a file declares" : "");
    }
    loaded_.filters = filters();
    loaded_.precision = precision();
    if (const auto native = found_under_.find(Precision::kNative);
        native != found_under_.end() && loaded_.precision != Precision::kNative &&
        options_.precision.empty()) {
      loaded_.warnings.push_back(
          fmt::format("{} was found under --precision native, and other cases were not; without "
                      "that flag it may fail for its precision alone",
                      native->second.string()));
    }
    for (const auto& [like, file] : other_likes_) {
      loaded_.warnings.push_back(fmt::format(
          "{} was found under --like {}, and may pass without that flag", file.string(), like));
    }
    return std::move(loaded_);
  }

 private:
  std::vector<CaseFilter> filters() const {
    std::vector<CaseFilter> all;
    const auto add = [&](CaseFilter filter, const auto& selects) {
      for (const Case& c : loaded_.cases) {
        if (selects(c)) filter.ids.push_back(c.id);
      }
      if (filter.ids.empty() && filter.rules.empty()) {
        throw SetupError(filter.flag + ": no case of this run matches it");
      }
      all.push_back(std::move(filter));
    };
    for (const std::string& pattern : options_.case_patterns) {
      add({"--case " + pattern}, [&](const Case& c) { return matches({pattern}, c.id); });
    }
    for (const std::string& pattern : options_.rule_patterns) {
      CaseFilter filter{"--rule " + pattern};
      if (options_.large) filter.rules = rules_like(pattern, selected_operations(options_));
      add(std::move(filter), [&](const Case& c) { return is_about(c, {pattern}); });
    }
    return all;
  }

  /// The tightest that the cases record: under a looser one, a finding can pass with its fault
  /// still there.
  Precision precision() const {
    if (!options_.precision.empty()) return precision_named(options_.precision);
    if (found_under_.contains(Precision::kStrict)) return Precision::kStrict;
    const bool only_native = found_under_.size() == 1 && found_under_.contains(Precision::kNative);
    return only_native ? Precision::kNative : Precision::kDefault;
  }

  void add_file(const fs::path& path) {
    const std::string text = read_file(path);
    if (replay_ && !is_json(path) && !looks_like_case_file(text)) {
      return add_cases({cases_of_raw_input(path, text, selected_operations(options_)),
                        {},
                        is_named_like_failure(path)},
                       path, false);
    }
    CaseFile file = parse_case_file(text, path.string(), registry());
    const bool is_users =
        !file.is_finding &&
        (!options_.paths.empty() || std::ranges::count(options_.definitions, path.string()) != 0);
    add_cases(std::move(file), path, is_users);
  }

  void add_cases(CaseFile file, const fs::path& path, bool is_users) {
    const Policy& found = file.found_under;
    SavedFinding finding{path.string()};
    for (Case& c : file.cases) {
      const std::string id = c.id;
      auto invalid = is_users && is_selected(c) ? invalid_by_accident(c, path) : std::nullopt;
      if (!add_case(std::move(c), path)) continue;
      if (invalid) loaded_.invalid.push_back(std::move(*invalid));
      finding.ids.push_back(id);
      if (replay_ && file.is_shrunk) loaded_.shrunk.insert(id);
      if (file.is_leak) loaded_.leaks.insert(id);
      found_under_.try_emplace(found.precision, path);
      if (!found.like.empty() && found.like != options_.like) {
        other_likes_.try_emplace(found.like, path);
      }
    }
    if (replay_ && file.is_finding && !finding.ids.empty())
      loaded_.findings.push_back(std::move(finding));
  }

  bool is_selected(const Case& c) const {
    return is_selected_operation(*c.op, options_) &&
           (options_.case_patterns.empty() || matches(options_.case_patterns, c.id)) &&
           (options_.rule_patterns.empty() || is_about(c, options_.rule_patterns));
  }

  /// Whether the case is among those to run.
  bool add_case(Case c, const fs::path& path) {
    const size_t digest = std::hash<std::string>{}(replay_ ? to_file_text({c}) : path.string());
    const auto [origin, is_new] = origins_.try_emplace(c.id, path, digest);
    if (!is_new) {
      // Runs on several implementations, or at several times, save the same finding.
      if (origin->second.second == digest) return is_selected(c);
      throw SetupError(fmt::format("{}: case \"{}\": id is a duplicate of a case in {}",
                                   path.string(), c.id, origin->second.first.string()));
    }
    if (!is_selected(c)) return false;
    loaded_.cases.push_back(std::move(c));
    return true;
  }

  const RunOptions& options_;
  bool replay_;
  std::map<std::string, std::pair<fs::path, size_t>> origins_;
  LoadedCases loaded_;
  /// A file for each precision that the cases record.
  std::map<Precision, fs::path> found_under_;
  /// A file for each --like that findings were made under and that this run lacks.
  std::map<std::string, fs::path> other_likes_;
};

}  // namespace

std::vector<const Operation*> selected_operations(const RunOptions& options) {
  for (const std::string& name : options.ops) {
    const auto is_named = [&](const Operation* op) { return matches({name}, op->name()); };
    if (std::ranges::any_of(registry().all(), is_named)) continue;
    if (name.starts_with("onnx:")) {
      throw SetupError(fmt::format("--op {}: there is no example of such an operator", name),
                       "give a node-test folder or a model of one node that has it");
    }
    throw SetupError(fmt::format("--op {}: there is no such operation", name),
                     "`tensorvet list operations` names them, and --define FILE adds your own");
  }
  std::vector<const Operation*> selected;
  for (const Operation* op : registry().all()) {
    if (is_selected_operation(*op, options)) selected.push_back(op);
  }
  if (selected.empty() && options.shard) {
    throw SetupError("--shard: the run has too few operations for this shard to get one");
  }
  if (selected.empty()) throw SetupError("there is no example to fuzz");
  return selected;
}

std::vector<const Rule*> rules_like(const std::string& pattern, Operations selected) {
  std::vector<const Rule*> rules;
  for (const Operation* op : selected) {
    std::ranges::copy_if(op->spec().rules, std::back_inserter(rules),
                         [&](const Rule* rule) { return matches({pattern}, rule->id); });
  }
  return rules;
}

std::vector<const Rule*> selected_rules(const RunOptions& options, Operations selected) {
  std::vector<const Rule*> rules;
  for (const std::string& pattern : options.rule_patterns) {
    const std::vector<const Rule*> named = rules_like(pattern, selected);
    rules.insert(rules.end(), named.begin(), named.end());
    if (!named.empty()) continue;
    throw SetupError(
        fmt::format("--rule {}: the operations of this run have no such rule", pattern),
        "`tensorvet list rules` names them");
  }
  return rules;
}

LoadedCases load_cases(const RunOptions& options, std::span<const ExampleCall> examples) {
  Collection collection(options);
  for (const ExampleCall& example : examples) collection.add_example(example);
  if (options.large) collection.add(share_folder() / "large");
  if (!options.inline_case.empty()) {
    collection.add_inline(options.inline_case);
  } else if (options.paths.empty() && !options.large) {
    if (options.verb == "replay") throw SetupError("replay needs a file, a folder or --inline");
    collection.add_suite();
  }
  for (const std::string& path : options.paths) collection.add(path);
  return std::move(collection).take();
}

}  // namespace tensorvet
