#include "export/reproducer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace tensorvet {

std::string Reproducer::description() const {
  if (finding.kind.empty()) return c.note.empty() ? c.id : c.id + "\n" + c.note;
  std::string text = fmt::format("{}: {} {}", record.title(), finding.op, finding.summary);
  for (const Rule* rule : c.op->spec().rules) {
    if (rule->id == finding.rule)
      text += fmt::format("\nRule ({}): {}", name_of(rule->basis), rule->text);
  }
  return text;
}

std::string Reproducer::name() const {
  std::string text = c.id.substr(0, 120);
  std::replace_if(text.begin(), text.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return std::isalpha(static_cast<unsigned char>(text[0])) ? text : "case_" + text;
}

}  // namespace tensorvet
