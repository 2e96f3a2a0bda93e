#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include "cli/installation.hpp"
#include "cli/node_tests.hpp"
#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/text.hpp"
#include "export/library_script.hpp"
#include "export/model_script.hpp"
#include "export/onnx.hpp"
#include "export/retest.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

/// Of a file, or of each .json file under a folder.
Records records_in(const fs::path& path) {
  std::vector<fs::path> files{path};
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    files.clear();
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      if (entry.path().extension() == ".json" && !entry.is_directory()) files.push_back(entry);
    }
    std::sort(files.begin(), files.end());
  }
  Records records;
  for (const fs::path& file : files) {
    for (Record& record : read_findings(file, registry())) {
      // An absolute path replaces the folder.
      if (!record.path.empty())
        record.path = fs::weakly_canonical(fs::absolute(file).parent_path() / record.path);
      records.push_back(std::move(record));
    }
  }
  return records;
}

std::vector<Reproducer> select_findings(const Records& records, const ExportOptions& options) {
  std::vector<Reproducer> chosen;
  for (const Record& record : records) {
    for (const FindingRecord& finding : record.findings) {
      if (!finding.c) throw SetupError(finding.case_problem);
      const std::string& pattern = options.case_pattern;
      const std::string& id = finding.c->id;
      if (!pattern.empty() && pattern != id && fnmatch(pattern.c_str(), id.c_str(), 0) != 0)
        continue;
      if (finding.kind == "disagreement" && !finding.c->op->spec().from_examples) {
        throw SetupError(
            fmt::format("{}: case \"{}\" is a disagreement, in which each side is right",
                        options.path, id),
            "replay it with --like and --out to get a finding against one of them");
      }
      chosen.emplace_back(record, finding);
    }
  }
  if (!chosen.empty()) return chosen;
  throw SetupError(options.path + (options.case_pattern.empty() ? ": it has no findings"
                                                                : ": no case matches --case"));
}

RetestSetup retest_setup(const ExportOptions& options) {
  for (const std::string& option : options.plugin_options) {
    if (option.find('=') != std::string::npos && option[0] != '=') continue;
    throw SetupError(fmt::format("--option {} is not of the form KEY=VALUE", option));
  }
  RetestSetup setup{fs::read_symlink("/proc/self/exe")};
  if (!options.impl.empty() || !options.plugin_options.empty()) {
    setup.options = options.plugin_options;
  }
  return setup;
}

/// A built-in name, or the path of a plug-in. That of a finding need not be on this machine.
std::string spec_of(const Record& record, const ExportOptions& options) {
  std::string spec = options.impl;
  if (spec.empty()) spec = record.path.empty() ? record.spec : record.path;
  if (spec.empty()) spec = record.name;
  if (std::ranges::count(builtin_implementations(), spec) != 0) return spec;
  std::error_code ignored;
  if (spec.find_first_of("/.") != std::string::npos || fs::is_regular_file(spec, ignored)) {
    return fs::absolute(spec).lexically_normal();
  }
  throw SetupError(fmt::format("{}: {}", options.path,
                               spec.empty() ? "it names no implementation"
                                            : "there is no implementation " + spec),
                   "name an adapter, cpu, a shared library or a .py plug-in with --impl");
}

std::string script_for(const Reproducer& reproducer, const ExportOptions& options) {
  const RetestSetup setup = retest_setup(options);
  const std::string spec = spec_of(reproducer.record, options);
  const Library* const library = library_named(spec);
  if (!library) return to_retest_script(reproducer, spec, setup);
  const std::string_view op = reproducer.c.op->name();
  if (!library->has(op)) throw SetupError(fmt::format("{}: {} has no {}", options.path, spec, op));
  LibraryOptions passed;
  for (const std::string& option : setup.options.value_or(reproducer.record.options)) {
    const size_t equals = std::min(option.find('='), option.size() - 1);
    passed[option.substr(0, equals)] = option.substr(equals + 1);
    if (library->takes_option(option)) continue;
    throw SetupError(fmt::format("{} does not take the option {}", spec, option));
  }
  const auto write = reproducer.c.op->spec().from_examples ? to_model_script : to_library_script;
  if (const auto script = write(reproducer, *library, passed)) return *script;
  fmt::print(stderr, "tensorvet: {}: {} alone cannot show this, so its script runs tensorvet\n",
             printable(reproducer.c.id), spec);
  return to_retest_script(reproducer, spec, setup);
}

/// Several findings, and those of a folder, go into the folder `out`, each under its own name.
std::vector<fs::path> places_for(const std::vector<Reproducer>& reproducers,
                                 const ExportOptions& options, const char* extension) {
  const bool one = reproducers.size() == 1 && !fs::is_directory(options.path);
  if (one && !options.out.empty()) return {options.out};
  std::vector<fs::path> places;
  for (const Reproducer& reproducer : reproducers) {
    std::string name = reproducer.name();
    const auto place = [&] { return fs::path(options.out) / (name + extension); };
    while (std::count(places.begin(), places.end(), place()) != 0) name += "_again";
    places.push_back(place());
  }
  return places;
}

void export_python(const std::vector<Reproducer>& reproducers, const ExportOptions& options) {
  if (options.out.empty() && reproducers.size() > 1) {
    throw SetupError(fmt::format("{}: it has {} cases, and a script holds one", options.path,
                                 reproducers.size()),
                     fmt::format("name a folder with --out, or pick one, as in --case {}",
                                 shell_word(reproducers[0].c.id)));
  }
  const std::vector<fs::path> places = places_for(reproducers, options, ".py");
  for (size_t i = 0; i < reproducers.size(); ++i) {
    write_file(options.out.empty() ? "-" : places[i], script_for(reproducers[i], options));
  }
}

void export_onnx(const std::vector<Reproducer>& reproducers, const ExportOptions& options) {
  Worker reference(resolve("cpu", {}).launch, [] { return false; });
  const auto compute = [&](const Case& c) {
    const Job job{&c, {}};
    return reference.run({&job, 1})[0];
  };
  const std::vector<fs::path> places = places_for(reproducers, options, "");
  const auto fits = [](const Reproducer& r) { return has_node_test(*r.c.op); };
  const bool any_fits = std::any_of(reproducers.begin(), reproducers.end(), fits);
  for (size_t i = 0; i < reproducers.size(); ++i) {
    const std::string id = printable(reproducers[i].c.id);
    if (any_fits && !fits(reproducers[i])) {
      fmt::print(stderr, "tensorvet: {}: left out, since ONNX has no such operator\n", id);
      continue;
    }
    const NodeTest test = to_node_test(reproducers[i], compute);
    write_node_test(places[i], test.c, options.python);
    write_file("-", printable(places[i].string()) + "\n");
    for (const std::string& loss : test.losses) fmt::print(stderr, "tensorvet: {}: {}\n", id, loss);
  }
}

}  // namespace

int export_command(const ExportOptions& options) {
  const Records records = records_in(options.path);
  const std::vector<Reproducer> reproducers = select_findings(records, options);
  if (options.to == "python") export_python(reproducers, options);
  if (options.to == "gtest") {
    write_file(options.out.empty() ? "-" : options.out,
               to_gtest(reproducers, retest_setup(options)));
  }
  if (options.to == "onnx") export_onnx(reproducers, options);
  return kExitClean;
}

}  // namespace tensorvet
