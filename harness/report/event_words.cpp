#include "report/event_words.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

enum class Side : uint8_t { kHarness, kImplementation };

struct EventText {
  Event event;
  Side side;
  std::string_view words;
};

constexpr EventText kEventTexts[] = {
    {Event::kSentVersioned, Side::kHarness, "hands over a versioned tensor"},
    {Event::kSentLegacy, Side::kHarness, "hands over a legacy tensor"},
    {Event::kCapsuleTaken, Side::kImplementation, "the capsule ends, renamed"},
    {Event::kCapsuleDropped, Side::kImplementation, "the capsule ends, not renamed"},
    {Event::kCapsuleMisnamed, Side::kImplementation, "gives the capsule a wrong name"},
    {Event::kHeldCopy, Side::kImplementation, "holds a copy"},
    {Event::kHeldReadOnly, Side::kImplementation, "holds the tensor read-only"},
    {Event::kHeldWritable, Side::kImplementation, "holds a read-only tensor writable"},
    {Event::kHeldLocked, Side::kImplementation, "holds a writable tensor read-only"},
    {Event::kResultDropped, Side::kHarness, "drops the result"},
    {Event::kDeleted, Side::kImplementation, "the deleter runs"},
    {Event::kDeletedAgain, Side::kImplementation, "the deleter runs again"},
    {Event::kDeletedOther, Side::kImplementation,
     "gives the deleter another address than that of the managed tensor"},
    {Event::kNeverDeleted, Side::kImplementation, "never runs the deleter"},
    {Event::kEarlierNeverDeleted, Side::kImplementation,
     "never runs the deleter of an earlier call"},
    {Event::kRefusesKind, Side::kImplementation, "refuses this kind of capsule altogether"},
    {Event::kAskedOtherDevice, Side::kHarness, "asks for another device"},
    {Event::kLacksMaxVersion, Side::kImplementation, "has no max_version keyword"},
    {Event::kLacksKeyword, Side::kImplementation, "has no copy or dl_device keyword"},
    {Event::kArrayRefused, Side::kImplementation, "refuses to make an array"},
    {Event::kExportRefused, Side::kImplementation, "refuses the export"},
    {Event::kBufferError, Side::kImplementation, "refuses as the protocol asks"},
    {Event::kGaveVersioned, Side::kImplementation, "gives a versioned tensor"},
    {Event::kGaveLegacy, Side::kImplementation, "gives a legacy tensor"},
    {Event::kGaveUnaskedKind, Side::kImplementation,
     "gives a versioned tensor that max_version does not allow"},
    {Event::kGaveOtherMajor, Side::kImplementation, "gives a tensor of an unknown major version"},
    {Event::kGaveNoCapsule, Side::kImplementation,
     "gives no unused DLPack capsule or managed tensor"},
    {Event::kNameMisfits, Side::kImplementation, "gives a struct of the other kind than it says"},
    {Event::kNullStrides, Side::kImplementation, "gives NULL strides in version 1.2 or later"},
    {Event::kStridesLikeBytes, Side::kImplementation, "gives strides that seem to count bytes"},
    {Event::kWrongDevice, Side::kImplementation,
     "gives a tensor that is not on the device asked for, or not where it says"},
    {Event::kDeviceDisagrees, Side::kImplementation,
     "gives another device from __dlpack_device__ than in the tensor"},
    {Event::kCopyShares, Side::kImplementation, "gives the array's own memory for copy=True"},
    {Event::kCopyUnflagged, Side::kImplementation, "sets no is-copied flag for copy=True"},
    {Event::kCopiedUnasked, Side::kImplementation, "copies in spite of copy=False"},
    {Event::kFlaggedFalsely, Side::kImplementation,
     "sets the is-copied flag on what is no copy, or must be none"},
    {Event::kUnaligned, Side::kImplementation, "aligns the data to less than 256 bytes"},
    {Event::kEmptyHasData, Side::kImplementation, "gives an empty tensor a data pointer"},
    {Event::kKeptReadOnly, Side::kImplementation, "sets the read-only flag"},
    {Event::kLostReadOnly, Side::kImplementation, "exports read-only memory without the flag"},
    {Event::kArrayDropped, Side::kHarness, "drops the array"},
    {Event::kReleasedEarly, Side::kImplementation, "runs the deleter when a renamed capsule ends"},
    {Event::kDescriptorGone, Side::kImplementation,
     "frees or reuses the descriptor before the deleter runs"},
    {Event::kDataGone, Side::kImplementation, "frees or reuses the data before the deleter runs"},
    {Event::kOwnerDropped, Side::kImplementation,
     "does not keep alive the buffer that its export points into"},
    {Event::kReleased, Side::kHarness, "runs the deleter"},
    {Event::kRaisedInRelease, Side::kImplementation,
     "raises an exception in a destructor or in the deleter"},
    {Event::kArrayDamaged, Side::kImplementation,
     "damages the array when an export of it is released"},
    {Event::kCapsuleKeeps, Side::kImplementation,
     "does not release what an unconsumed capsule holds"},
    {Event::kDeleterKeeps, Side::kImplementation,
     "does not release the array when the deleter runs"},
};
static_assert(std::size(kEventTexts) == kEvents);

const EventText& text_of(Event event) {
  const auto* const found = std::ranges::find(kEventTexts, event, &EventText::event);
  return found == std::end(kEventTexts) ? kEventTexts[0] : *found;
}

/// These say more of a tensor, and are no steps in its passing.
bool is_remark(Event event) {
  return event == Event::kUnaligned || event == Event::kEmptyHasData ||
         event == Event::kBufferError || event == Event::kHeldLocked;
}

}  // namespace

std::string_view to_words(Event event) { return text_of(event).words; }

Picture timeline(const std::vector<Event>& events, std::optional<Event> culprit,
                 const std::string& failure) {
  constexpr size_t kMaxCellBytes = 72;
  Picture picture{.title = "The life of the managed tensor",
                  .caption = "Time runs downward. The step with a thick border breaks the rule.",
                  .column_labels = {"tensorvet", "the implementation"}};
  const auto add = [&](Side side, std::string_view words, bool highlighted) {
    picture.row_labels.push_back(std::to_string(picture.rows.size() + 1));
    auto& row = picture.rows.emplace_back(2, Picture::Cell{.look = Picture::Cell::Look::kOmitted});
    row[static_cast<size_t>(side)] = {.text = std::string(words.substr(0, kMaxCellBytes)),
                                      .highlighted = highlighted};
  };
  // The harness is the consumer of an export, and so the one that ends its capsule.
  const bool exports = std::ranges::any_of(events, [](Event event) {
    return event == Event::kGaveVersioned || event == Event::kGaveLegacy;
  });
  for (const Event event : events) {
    if (is_remark(event) && event != culprit) continue;
    const bool ends_capsule = event == Event::kCapsuleTaken || event == Event::kCapsuleDropped;
    add(exports && ends_capsule ? Side::kHarness : text_of(event).side, to_words(event),
        event == culprit);
  }
  if (!culprit) add(Side::kImplementation, failure, true);
  return picture;
}

}  // namespace tensorvet
