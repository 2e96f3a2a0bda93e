#pragma once

// Results as values. Reports read these, so that only one file parses and checks the JSON.

#include <compare>
#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <set>

#include "core/operation.hpp"
#include "core/registry.hpp"
#include "core/verdicts/verdict.hpp"
#include "report/stack_words.hpp"
#include "triage/key.hpp"

namespace tensorvet {

inline constexpr int64_t kMaxShards = 1000;

struct CaseCounts {
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t unsupported = 0;
  int64_t known = 0;

  int64_t ran() const { return passed + failed + known; }
  int64_t total() const { return ran() + unsupported; }
};

/// The order of findings in every report, the most harmful first. Any fault on valid input comes
/// before those that only an invalid input shows.
struct Harm {
  bool invalid_input = false;
  int rank_of_kind = 0;

  auto operator<=>(const Harm&) const = default;
};

/// Stored results may have a kind that this release does not know, or no readable case.
Harm harm_of(std::optional<Kind> kind, const Case* c);

/// Results that another tool wrote may have only `op`, `kind`, `rule` and `count`.
struct FindingRecord {
  std::string op;
  std::string kind;
  std::string rule;
  int64_t count = 1;
  std::string summary;
  std::string acceptable;
  std::string actual;
  std::vector<std::string> input;
  std::optional<std::vector<std::string>> features;
  /// One for each way in which it has shown, that of its case first. Not all results have them.
  std::vector<Key> keys;
  /// The kinds that it may show as, its own included.
  std::vector<std::string> kinds;
  /// The mistake that explains it, in words. Empty if none does.
  std::string diagnosis;
  std::vector<std::string> notes;
  std::vector<std::string> ids;
  std::string replay;
  Policy policy;
  std::vector<FrameRecord> stack;
  /// Of the heap block that it misuses.
  std::vector<FrameRecord> allocation;
  std::optional<int64_t> block_bytes;
  /// The features that it needs, and that its input would have anyway.
  std::vector<std::string> only_with;
  bool front = false;
  /// Whether its wrong value comes from the poison around or between the inputs' elements.
  bool reads_beside_inputs = false;
  /// What became of a managed tensor, and the one event of those that breaks the rule, if one does.
  std::vector<Event> events;
  std::optional<Event> event;
  /// An element that the case's output has.
  std::optional<ElementRef> element;
  /// The reason given for it, if it is a known failure.
  std::optional<std::string> known;

  std::optional<Case> c;
  /// Why there is no case.
  std::string case_problem;
  /// Null if this release has no such rule.
  const Rule* broken = nullptr;
  Harm harm;

  /// "[kind] rule: summary"
  std::string headline() const;
};

/// What became of the cases with one feature.
struct SurveyCounts {
  int64_t taken = 0;
  /// Refused as the rules allow, or unsupported.
  int64_t declined = 0;
  int64_t failed = 0;
};

/// What became of the cases of one ONNX operator.
struct OperatorCounts {
  int64_t judged = 0;
  /// The judged ones that passed with a result, and not by a refusal.
  int64_t results = 0;
  int64_t unsupported = 0;
  int64_t heavy = 0;
};

struct RuleRecord {
  CaseCounts counts;
  std::vector<std::string> readings;
};

/// How a run used one entry of a known-failure list.
struct EntryRecord {
  /// "known.json: known[2]"
  std::string place;
  std::string reason;
  int64_t absorbed = 0;
  int64_t avoided = 0;
  int64_t witnesses = 0;
  int64_t untested = 0;
  int64_t passing = 0;
};

struct NamedList {
  std::string_view title;
  /// Each is a name and a remark on it. Either may come from a plug-in or a file.
  std::vector<std::pair<std::string, std::string>> items;
};

enum class Fate : uint8_t { kPassed, kFailed, kUnsupported, kKnown };

/// What one run found out about one implementation.
struct Record {
  std::string name;
  std::string version;
  /// Whether its CUDA code ran on the host.
  bool emulated = false;
  std::string spec;
  /// The file that `spec` named. A relative path starts from the folder of the saved finding.
  std::string path;
  std::vector<std::string> options;
  /// The verb, and the seed of a fuzz run.
  std::string command;
  std::optional<uint64_t> seed;
  bool interrupted = false;
  /// By an interrupt, an error or --fail-fast.
  bool cut_short = false;
  std::optional<std::string> skipped;

  CaseCounts counts;
  double seconds = 0;
  /// The most harmful first, and the known ones last.
  std::vector<FindingRecord> findings;
  std::map<std::string, RuleRecord> rules;
  /// The operations of which it supports no case.
  std::vector<std::string> unsupported_operations;
  /// Cases, by "operation: reason".
  std::map<std::string, int64_t> unsupported_features;
  /// By operation and feature.
  std::map<std::pair<std::string, std::string>, SurveyCounts> survey;
  /// The operations that were to be fuzzed, the unsupported ones included.
  std::set<std::string> fuzzed;
  /// Cases from files, by id, and the reasons for those that are known by their ids.
  std::map<std::string, Fate> cases;
  std::map<std::string, std::string> known_reasons;
  std::vector<std::string> unexpected_passes;
  std::vector<EntryRecord> entries;
  std::vector<std::string> list_warnings;
  /// The commands that bring its lists up to date.
  std::set<std::string> updates;
  int64_t avoided = 0;
  int64_t heavy = 0;
  std::map<std::string, OperatorCounts> operators;
  /// Under --shard: the parts that it holds, and how many there are.
  std::set<int64_t> shards;
  int64_t shard_count = 0;
  /// What makes the run fail, other than findings.
  std::vector<std::string> problems;

  /// The name with its version and options.
  std::string title() const;
  size_t new_findings() const;
  bool has_failed() const { return new_findings() != 0 || counts.failed != 0 || !problems.empty(); }
  /// Of one operation: the new ones, or else the known ones.
  int64_t findings_of(std::string_view op, bool known) const;
  /// Whether a case of this operation was judged.
  bool has_run(std::string_view op) const;
  /// An entry's shares of this run's cases, and whether it is stale.
  std::string use_of(const EntryRecord& entry) const;
  /// What a page says of the cases that neither passed nor failed. No list is empty.
  std::vector<NamedList> lists() const;
  /// "3 findings", "no findings", "failed", "nothing ran" or "skipped".
  std::string findings_verdict() const;
  /// The same, but "interrupted" in place of "no findings" for a run that did not finish.
  std::string verdict() const;
  /// The finding that each failed or known case belongs to.
  std::map<std::string, const FindingRecord*> findings_by_case() const;
};

using Records = std::vector<Record>;

/// These throw a SetupError that names `source`, the key and the cause.
Records to_records(const nlohmann::ordered_json& results, const std::string& source,
                   Registry& registry);
Records read_records(const std::filesystem::path& path, Registry& registry);
/// Also takes a saved finding, and a case file, whose cases become findings without a kind.
Records read_findings(const std::filesystem::path& path, Registry& registry);

/// With the shards of each run as one record. One that lacks a shard has that among its problems.
Records join_shards(Records records);

/// The operation that a rule's id, or a key of `unsupported_features`, begins with.
std::string operation_in(const std::string& name);

/// "1 case", "2 cases"
std::string counted(int64_t count, std::string_view noun);

}  // namespace tensorvet
