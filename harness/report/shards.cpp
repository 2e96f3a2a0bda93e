#include "report/record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tensorvet {
namespace {

/// The same shard twice is of another run.
bool belongs_to(const Record& whole, const Record& part) {
  const auto run_of = [](const Record& r) {
    return std::tuple(r.title(), r.command, r.shard_count);
  };
  return part.shard_count != 0 && run_of(whole) == run_of(part) &&
         !whole.shards.contains(*part.shards.begin());
}

/// Shards have no operation in common, so most of what they hold goes side by side.
void absorb(Record& whole, Record part) {
  const auto merge = [&](auto... lists) { ((whole.*lists).merge(part.*lists), ...); };
  for (const auto count :
       {&CaseCounts::passed, &CaseCounts::failed, &CaseCounts::unsupported, &CaseCounts::known}) {
    whole.counts.*count += part.counts.*count;
  }
  whole.seconds += part.seconds;
  whole.avoided += part.avoided;
  whole.heavy += part.heavy;
  whole.interrupted |= part.interrupted;
  whole.cut_short |= part.cut_short;
  if (whole.seed != part.seed) whole.seed.reset();
  if (!whole.skipped != !part.skipped)
    whole.problems.emplace_back("some of its shards were skipped");
  if (!part.skipped) whole.skipped.reset();
  for (const auto& [reason, count] : part.unsupported_features)
    whole.unsupported_features[reason] += count;
  for (EntryRecord& entry : part.entries) {
    const auto same = std::ranges::find(whole.entries, entry.place, &EntryRecord::place);
    if (same == whole.entries.end()) {
      whole.entries.push_back(std::move(entry));
      continue;
    }
    for (const auto count : {&EntryRecord::absorbed, &EntryRecord::avoided, &EntryRecord::untested,
                             &EntryRecord::passing}) {
      (*same).*count += entry.*count;
    }
  }
  for (FindingRecord& finding : part.findings) {
    const auto order = [](const FindingRecord& f) {
      return std::pair(f.known.has_value(), f.harm);
    };
    const auto place = std::ranges::upper_bound(whole.findings, order(finding), {}, order);
    whole.findings.insert(place, std::move(finding));
  }
  for (const auto list : {&Record::unsupported_operations, &Record::unexpected_passes,
                          &Record::list_warnings, &Record::problems}) {
    std::ranges::move(part.*list, std::back_inserter(whole.*list));
  }
  merge(&Record::rules, &Record::survey, &Record::fuzzed, &Record::cases, &Record::known_reasons,
        &Record::updates, &Record::operators, &Record::shards);
}

}  // namespace

Records join_shards(Records records) {
  Records joined;
  for (Record& record : records) {
    const auto whole =
        std::ranges::find_if(joined, [&](const Record& r) { return belongs_to(r, record); });
    whole == joined.end() ? joined.push_back(std::move(record)) : absorb(*whole, std::move(record));
  }
  for (Record& record : joined) {
    std::vector<int64_t> missing;
    for (int64_t shard = 1; shard <= record.shard_count; ++shard) {
      if (!record.shards.contains(shard)) missing.push_back(shard);
    }
    if (missing.empty()) continue;
    record.problems.push_back(fmt::format("of its {} shards, these have no results here: {}",
                                          record.shard_count, fmt::join(missing, ", ")));
  }
  return joined;
}

}  // namespace tensorvet
