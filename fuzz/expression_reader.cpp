// The libFuzzer target for the expressions of a declaration. Any text is either refused with a
// SetupError, or has the same value in brackets, and the opposite one after a minus.

#include <cstdlib>

#include "core/error.hpp"
#include "ops/declared/expression.hpp"

namespace tensorvet::declared {
namespace {

void check(const std::string& text) {
  const auto variable = [](std::string_view name) { return name.size() % Variables().size(); };
  const Variables variables{0, 1, -1, 7, INT64_MAX, INT64_MIN, 1 << 30};
  std::optional<int64_t> value;
  try {
    value = Expression(text, variable).value(variables);
  } catch (const SetupError&) {
    return;
  }
  if (text.size() + 3 > Expression::kMaxLength) return;
  if (Expression("(" + text + ")", variable).value(variables) != value) std::abort();
  const std::optional<int64_t> opposite = Expression("-(" + text + ")", variable).value(variables);
  if (value > INT64_MIN ? opposite != -*value : opposite.has_value()) std::abort();
}

}  // namespace
}  // namespace tensorvet::declared

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorvet::declared::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
