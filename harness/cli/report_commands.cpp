// diff and report: they read results, and run nothing.

#include "cli/installation.hpp"
#include "core/files/files.hpp"
#include "ops/operations.hpp"
#include "report/reports.hpp"

namespace tensorvet {

int diff_command(const DiffOptions& options) {
  const Records before = read_records(options.before, registry());
  const Diff changes = diff(before, read_records(options.after, registry()), options.verbose);
  write_file("-", changes.text);
  if (changes.worse) return kExitFindings;
  return changes.incomplete ? kExitCouldNotRun : kExitClean;
}

int report_command(const ReportOptions& options) {
  Records records;
  for (const std::string& path : options.paths) {
    for (Record& record : read_records(path, registry())) records.push_back(std::move(record));
  }
  write_file(options.html, to_html(join_shards(std::move(records)), registry().all()));
  return kExitClean;
}

}  // namespace tensorvet
