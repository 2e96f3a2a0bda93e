// The libFuzzer target for the case reader. Any text is either refused with a SetupError, or gives
// cases that can be described, and written and read again without loss.

#include <cstdio>
#include <cstdlib>

#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/text.hpp"
#include "ops/declared/operation.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

constexpr int kGeneratedCalls = 8;

[[noreturn]] void fail(const char* what, const std::string& text) {
  std::fprintf(stderr, "tensorvet: %s:\n%s\n", what, text.c_str());
  std::abort();
}

std::optional<std::vector<Case>> parsed(std::string_view text, Registry& known,
                                        std::string& error) try {
  return parse_cases(text, "input", known);
} catch (const SetupError& refusal) {
  error = refusal.what();
  return std::nullopt;
}

/// All that a run asks of a case before it calls a plug-in.
void inspect(const Case& c) {
  c.op->features(c);
  c.op->plan(c);
  c.op->expect(c);
  to_lines(c);
}

void check(std::string_view text) {
  std::string error;
  Registry known(operations(), declared::declare);
  const auto cases = parsed(text, known, error);
  if (!cases) {
    if (!error.starts_with("input")) fail("a refusal does not name the file", error);
    return;
  }
  for (const Case& c : *cases) {
    inspect(c);
    for (const Case& earlier : c.after) inspect(earlier);
  }
  for (const Operation* op : known.all().subspan(operations().size())) {
    SeededChoices choices(0);
    for (int i = 0; i < kGeneratedCalls; ++i) inspect(op->generate(choices, {}));
  }
  const std::string written = to_file_text(*cases);
  const auto again = parsed(written, known, error);
  if (!again) fail("what was written cannot be read", error + "\n" + written);
  // The texts are compared, and not the cases, since an expected NaN is unequal to itself.
  if (to_file_text(*again) != written) fail("a case changes when it is read again", written);
  for (size_t i = 0; i < cases->size(); ++i) {
    if ((*again)[i].bare() != (*cases)[i].bare()) fail("a call changes when written", written);
  }
}

}  // namespace
}  // namespace tensorvet

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorvet::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
