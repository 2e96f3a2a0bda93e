#include "core/verdicts/event.hpp"

#include <array>

namespace tensorvet {
namespace {

// clang-format off
constexpr auto kEventNames = std::to_array<std::string_view>({
    "sent-versioned", "sent-legacy", "capsule-taken", "capsule-dropped", "capsule-misnamed",
    "held-copy", "held-read-only", "held-writable", "held-locked", "result-dropped", "deleted",
    "deleted-again", "deleted-other", "never-deleted", "earlier-never-deleted", "refuses-kind",
    "names-other-device", "sent-copy", "sent-refusal", "sent-type-error", "offered-table",
    "used-table", "ignored-table", "used-other-table", "bad-stream", "bad-argument",
    "error-lost", "refused-to-copy", "import-shares", "import-copies", "import-moved",
    "stride-changed", "needs-alignment", "lacks-table", "table-malformed", "table-misreports",
    "asked-other-device", "lacks-max-version", "lacks-keyword", "array-refused",
    "export-refused", "buffer-error", "gave-versioned", "gave-legacy", "gave-unasked-kind",
    "gave-other-major", "gave-no-capsule", "name-misfits", "null-strides", "strides-like-bytes",
    "wrong-device", "device-disagrees", "copy-shares", "copy-unflagged", "copied-unasked",
    "flagged-falsely", "unaligned", "empty-has-data", "kept-read-only", "lost-read-only",
    "lacks-stream", "lacks-stream-values", "refuses-none", "refuses-keyword",
    "refused-otherwise", "device-refused-otherwise", "gave-next-major", "gave-flagged-copy",
    "copied-silently", "unordered", "array-dropped", "released-early", "descriptor-gone",
    "data-gone", "owner-dropped", "released", "raised-in-release", "array-damaged",
    "capsule-keeps", "deleter-keeps"});
// clang-format on
static_assert(kEventNames.size() == kEvents);

}  // namespace

std::string_view name_of(Event event) {
  // A stray write in a worker can leave any number here.
  return kEventNames[std::min(static_cast<size_t>(event), kEvents - 1)];
}

std::optional<Event> event_named(std::string_view name) {
  const auto at = static_cast<size_t>(std::ranges::find(kEventNames, name) - kEventNames.begin());
  return at == kEvents ? std::nullopt : std::optional(static_cast<Event>(at));
}

}  // namespace tensorvet
