#include "run/portable_paths.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

constexpr std::string_view kBeforePath = " \t\n\"'`([=,";
constexpr std::string_view kAfterPath = " \t\n\"'`()[],";

}  // namespace

std::string without_absolute_paths(std::string text, const std::filesystem::path& folder,
                                   const std::vector<std::string>& known) {
  const std::string prefix = folder / "";
  for (size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    if (at != 0 && kBeforePath.find(text[at - 1]) == std::string_view::npos) continue;
    const std::string_view rest = std::string_view(text).substr(at);
    if (prefix != "/" && rest.starts_with(prefix)) {
      text.erase(at, prefix.size());
      continue;
    }
    std::string_view path = rest.substr(0, rest.find_first_of(kAfterPath));
    for (const std::string& whole : known) {
      if (whole.size() > path.size() && rest.starts_with(whole)) path = whole;
    }
    // A slash by itself is a division.
    if (path.size() > 1) text.erase(at, path.rfind('/') + 1);
  }
  return text;
}

}  // namespace tensorvet
