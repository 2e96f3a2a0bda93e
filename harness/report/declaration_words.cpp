#include "report/declaration_words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/files/json.hpp"

namespace tensorvet {

std::vector<std::string> declaration_lines(const Json& supports, const std::string& spec) {
  std::vector<std::string> python{"SUPPORTS = {"};
  std::vector<std::string> cpp{"// In C++:"};
  std::vector<std::string> c{"// In C, in the array that `supports` points to:"};
  for (const auto& op : supports.items()) {
    python.push_back(fmt::format(R"(    "{}": {{)", op.key()));
    for (const auto& limit : op.value().items()) {
      const auto values = limit.value().get<std::vector<std::string>>();
      const std::string pair = fmt::format(R"("{}", "{}")", limit.key(), fmt::join(values, ","));
      python.push_back(
          fmt::format(R"(        "{}": ["{}"],)", limit.key(), fmt::join(values, R"(", ")")));
      cpp.push_back(fmt::format(R"(plugin.supports("{}", {{{{{}}}}});)", op.key(), pair));
      c.push_back(fmt::format(R"({{"{}", {}}},)", op.key(), pair));
    }
    python.emplace_back("    },");
  }
  python.emplace_back("}");
  cpp.insert(cpp.end(), c.begin(), c.end());
  return spec.ends_with(".py") ? python : cpp;
}

}  // namespace tensorvet
