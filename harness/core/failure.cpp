#include "core/failure.hpp"

namespace tensorvet {
namespace {

constexpr std::string_view kStray = "stray access";
constexpr std::string_view kWrongValue = "wrong value";

std::string first_words(std::string_view text, int count) {
  size_t end = 0;
  for (; count > 0 && end != std::string_view::npos; --count) end = text.find(' ', end + 1);
  return std::string(text.substr(0, end));
}

}  // namespace

std::string symptom_of(const Verdict& verdict) {
  const std::string_view summary = verdict.summary;
  if (verdict.element) return std::string(kWrongValue);
  if (verdict.kind == Kind::kMemory) {
    return summary.find(" outside ") != std::string_view::npos ? std::string(kStray)
                                                               : first_words(summary, 2);
  }
  if (verdict.kind == Kind::kCrash && summary.starts_with("dies ")) return first_words(summary, 3);
  if (verdict.kind == Kind::kCrash) {
    // "fails: IndexError:" names a type. Anything longer would be the library's own text.
    std::string words = first_words(summary, 2);
    return words.ends_with(':') ? words : first_words(summary, 1);
  }
  return std::string(name_of(verdict.kind));
}

bool is_bad_address(std::string_view symptom) {
  return symptom == kStray || symptom == "dies of SIGSEGV" || symptom == "dies of SIGBUS";
}

bool could_share_cause(std::string_view symptom, std::string_view other) {
  const auto follows_from_bad_address = [](std::string_view s) {
    return is_bad_address(s) || s == kWrongValue || s == name_of(Kind::kMissingError);
  };
  return symptom == other || (is_bad_address(symptom) && follows_from_bad_address(other)) ||
         (is_bad_address(other) && follows_from_bad_address(symptom));
}

}  // namespace tensorvet
