#include "run/finding_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/case_file.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxCallsShown = 3;

/// A name that stays the same as long as the case does.
std::string label_of(const Finding& finding) {
  Case call = finding.example.c.bare();
  call.after = finding.example.c.after;
  const std::string text = to_json(call).dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::string_view rule = finding.rule().id;
  return fmt::format("{}-{}-{:08x}", rule.substr(rule.find('.') + 1), name_of(finding.kind()),
                     static_cast<uint32_t>(std::hash<std::string>{}(text)));
}

Case named_case(const Finding& finding) {
  Case c = finding.example.c;
  if (!c.id.empty()) return c;
  c.id = fmt::format("{}/{}", c.op->name(), label_of(finding));
  c.rules = {std::string(finding.rule().id)};
  return c;
}

std::vector<std::string> input_lines(const Case& c) {
  std::vector<std::string> lines;
  if (c.after.size() > kMaxCallsShown) {
    lines.push_back(
        fmt::format("first {} other calls, which the saved case lists", c.after.size()));
  }
  for (size_t i = 0; i < c.after.size() && c.after.size() <= kMaxCallsShown; ++i) {
    lines.push_back(fmt::format("{} {}", i == 0 ? "first" : "then", c.after[i].op->name()));
    for (const std::string& line : to_lines(c.after[i])) lines.push_back("  " + line);
  }
  if (!c.after.empty()) lines.push_back(fmt::format("then {}", c.op->name()));
  for (const std::string& line : to_lines(c)) lines.push_back((c.after.empty() ? "" : "  ") + line);
  return lines;
}

std::string replay_command(const Finding& finding, const Origin& origin) {
  const Settings& settings = origin.settings;
  std::string flags = finding.replay_flags + origin.target.flags;
  if (!settings.like.empty()) flags += " --like " + settings.like;
  if (!finding.file.empty()) {
    return fmt::format("{} replay {} {}", settings.program, flags, shell_word(finding.file));
  }
  return fmt::format("{} {} {}{} --case {}", settings.program, settings.verb, flags,
                     settings.sources,
                     shell_word(finding.ids.empty() ? named_case(finding).id : finding.ids[0]));
}

/// The kinds that the same fault may show as in another run, where memory lies otherwise.
std::vector<std::string_view> kinds_of(const Finding& finding) {
  std::vector<std::string_view> kinds{name_of(finding.kind())};
  const auto add = [&](Kind kind) {
    if (kind != finding.kind()) kinds.push_back(name_of(kind));
  };
  if (finding.symptoms.size() > 1 || finding.kind() == Kind::kMemory) {
    const bool valid = finding.op().expect(finding.example.c).elements != nullptr;
    add(valid ? Kind::kWrongResult : Kind::kMissingError);
    add(Kind::kMemory);
    add(Kind::kCrash);
  }
  return kinds;
}

}  // namespace

Json to_json(const Finding& finding, const Origin& origin) {
  const Verdict& verdict = finding.example.verdict;
  Json json{{"op", finding.op().name()},
            {"kind", name_of(finding.kind())},
            {"rule", finding.rule().id},
            {"count", finding.count},
            {"summary", verdict.summary},
            {"acceptable", verdict.acceptable},
            {"actual", verdict.actual},
            {"input", input_lines(finding.example.c)},
            {"features", finding.op().names_of(finding.signature)},
            {"kinds", kinds_of(finding)},
            {"notes", finding.notes},
            {"placement", finding.example.placement.front ? "front" : "back"},
            {"replay", replay_command(finding, origin)},
            {"cases", finding.ids}};
  if (verdict.element) json["element"] = *verdict.element;
  if (!origin.settings.like.empty()) json["like"] = origin.settings.like;
  if (verdict.oracle_disagrees) json["oracle_disagrees"] = true;
  if (!finding.file.empty()) json["file"] = finding.file;
  json["case"] = to_json(named_case(finding));
  return json;
}

void save(Finding& finding, const Origin& origin) {
  if (origin.settings.out.empty()) return;
  std::string stem =
      fmt::format("{:.60}-{}-{}", origin.name, finding.op().name(), label_of(finding));
  std::replace_if(
      stem.begin(), stem.end(), [](unsigned char c) { return !std::isalnum(c) && c != '_'; }, '-');
  const std::filesystem::path path = origin.settings.out / (stem + ".json");
  const Finding before{.file = finding.file, .owns_file = finding.owns_file};
  const bool moved = path != before.file;
  if (moved) {
    std::error_code ignored;
    finding.file = path.string();
    finding.owns_file = !std::filesystem::exists(path, ignored);
  }

  Json about{{"implementation", origin.name},
             {"version", origin.version},
             {"spec", origin.target.launch.spec}};
  if (!origin.target.options.empty()) about["options"] = origin.target.options;
  // So that `export` finds the plug-in from another folder too.
  std::error_code unreadable;
  const std::filesystem::path spec = origin.target.launch.spec;
  if (spec.is_relative() && std::filesystem::is_regular_file(spec, unreadable)) {
    about["path"] = std::filesystem::absolute(spec).lexically_normal().string();
  }
  about.update(to_json(finding, origin));
  Json cases = Json::array({std::move(about.at("case"))});
  for (const char* key : {"case", "cases", "file", "input"}) about.erase(key);
  write_file(path, to_pretty({{"format", kFormat}, {"finding", about}, {"cases", cases}}));
  if (moved) discard_file(before);
}

void discard_file(const Finding& finding) {
  std::error_code ignored;
  if (finding.owns_file) std::filesystem::remove(finding.file, ignored);
}

}  // namespace tensorvet
