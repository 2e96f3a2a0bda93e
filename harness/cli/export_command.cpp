#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include "cli/installation.hpp"
#include "cli/node_tests.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "export/gtest.hpp"
#include "export/onnx.hpp"
#include "export/python.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

fs::path template_of(const std::string& name) { return share_folder() / "export" / (name + ".in"); }

/// A native adapter is named for its library, with the language after it.
std::string library_of(const std::string& spec) {
  for (const std::string_view suffix : {"-c", "-cpp"}) {
    if (spec.ends_with(suffix)) return spec.substr(0, spec.size() - suffix.size());
  }
  return spec;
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
      if (finding.kind == "disagreement") {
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

std::vector<std::string> plugin_options(const Record& record, const ExportOptions& options) {
  return options.impl.empty() && options.plugin_options.empty() ? record.options
                                                                : options.plugin_options;
}

PythonSubject subject_of(const Reproducer& reproducer, const ExportOptions& options) {
  const Record& record = reproducer.record;
  std::string spec = options.impl;
  if (spec.empty()) spec = record.path.empty() ? record.spec : record.path;
  if (spec.empty()) spec = record.name;
  PythonSubject subject{.options = plugin_options(record, options)};
  subject.snippets.add(read_file(template_of("common.py")));
  if (spec.ends_with(".py")) {
    subject.plugin = fs::absolute(spec).lexically_normal().string();
    return subject;
  }
  const fs::path own = template_of(library_of(spec) + ".py");
  if (spec.find('/') != std::string::npos || !fs::exists(own)) {
    throw SetupError(fmt::format("{}: {} no Python library", options.path,
                                 spec.empty() ? "it names" : spec + " is"),
                     "name an adapter or a .py plug-in with --impl, or use --to gtest");
  }
  subject.snippets.add(read_file(own));
  for (const Case* c = &reproducer.c; c; c = c->after.empty() ? nullptr : c->after.data()) {
    if (subject.snippets.defines(std::string(c->op->name()))) continue;
    throw SetupError(fmt::format("{}: {} has no {}", options.path, spec, c->op->name()));
  }
  if (!subject.options.empty()) {
    fmt::print(stderr, "tensorvet: the script runs on the CPU, without the option {}\n",
               printable(subject.options[0]));
  }
  return subject;
}

/// Several findings go into the folder `out`, each under its own name.
std::vector<fs::path> places_for(const std::vector<Reproducer>& reproducers,
                                 const ExportOptions& options, const char* extension) {
  if (reproducers.size() == 1 && !options.out.empty()) return {options.out};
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
    write_file(options.out.empty() ? "-" : places[i],
               to_python(reproducers[i], subject_of(reproducers[i], options)));
  }
}

void export_gtest(const std::vector<Reproducer>& reproducers, const ExportOptions& options) {
  write_file(options.out.empty() ? "-" : options.out,
             to_gtest(reproducers, read_file(template_of("gtest.cpp")),
                      plugin_options(reproducers[0].record, options)));
}

void export_onnx(const std::vector<Reproducer>& reproducers, const ExportOptions& options) {
  Worker reference(resolve("cpu", {}).launch, [] { return false; });
  const auto compute = [&](const Case& c) {
    const Job job{&c, {}};
    return reference.run({&job, 1})[0];
  };
  const std::vector<fs::path> places = places_for(reproducers, options, "");
  const auto fits = [](const Reproducer& r) { return !r.c.op->onnx_type().empty(); };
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
  const Records records = read_findings(options.path, operations());
  const std::vector<Reproducer> reproducers = select_findings(records, options);
  if (options.to == "python") export_python(reproducers, options);
  if (options.to == "gtest") export_gtest(reproducers, options);
  if (options.to == "onnx") export_onnx(reproducers, options);
  return kExitClean;
}

}  // namespace tensorvet
