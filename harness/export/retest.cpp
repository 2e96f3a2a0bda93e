#include "export/retest.hpp"

#include <fmt/format.h>

#include <set>

#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

/// In ASCII, and without the characters that could end a raw string of C++ or Python.
std::string embedded(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', true, Json::error_handler_t::replace)) {
    text += c == ')' || c == '\'' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return text;
}

/// A saved finding with only what `retest` reads, on two lines.
std::string finding_text(const Reproducer& reproducer, const RetestSetup& setup) {
  const FindingRecord& finding = reproducer.finding;
  Json about{{"implementation", reproducer.record.name},
             {"op", finding.op},
             {"kind", finding.kind},
             {"rule", finding.rule},
             {"options", setup.options.value_or(reproducer.record.options)}};
  if (!finding.policy.like.empty()) about["like"] = finding.policy.like;
  if (finding.policy.precision != Precision::kDefault) {
    about["precision"] = name_of(finding.policy.precision);
  }
  Json head{{"format", kFormat}, {"finding", about}};
  declare_in(head, reproducer.c);
  std::string text = embedded(head);
  text.pop_back();
  return fmt::format("{},\n    \"cases\":[{}]}}", text, embedded(to_json(reproducer.c)));
}

}  // namespace

std::string to_gtest(const std::vector<Reproducer>& reproducers, const RetestSetup& setup) {
  std::string text = fmt::format(
      R"(// Each test has tensorvet run one case, and fails while its fault is there.
// Link this with the plug-in or its sources:
//   c++ -std=c++17 -I... this.cpp ./plugin.so -lgtest -lgtest_main
#include <tensorvet/gtest.hpp>

constexpr char kCommand[] = {};
)",
      bytes_literal(setup.command));
  std::set<std::string> names;
  for (const Reproducer& reproducer : reproducers) {
    std::string name = reproducer.name();
    while (!names.insert(name).second) name += "_again";
    text += fmt::format(
        "\n{}TEST(Tensorvet, {}) {{\n  tensorvet::gtest::retest(kCommand, R\"({})\");\n}}\n",
        comment("// ", reproducer.description()), name, finding_text(reproducer, setup));
  }
  return text;
}

std::string to_retest_script(const Reproducer& reproducer, const std::string& spec,
                             const RetestSetup& setup) {
  return fmt::format(
      R"({}# This has tensorvet run the case. Usage: python this.py [PLUGIN [KEY=VALUE]...]
import os, shutil, subprocess, sys

finding = rb'''{}'''
tensorvet = os.environ.get("TENSORVET_COMMAND") or shutil.which({}) or "tensorvet"
plugin = sys.argv[1:] or [{}]
if subprocess.run([tensorvet, "retest", "--python", sys.executable, *plugin], input=finding).returncode:
    sys.exit("failed")
)",
      comment("# ", reproducer.description()), finding_text(reproducer, setup),
      python_text(setup.command), python_text(spec));
}

}  // namespace tensorvet
