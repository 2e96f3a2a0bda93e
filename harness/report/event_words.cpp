#include "report/wording.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

using EventText = std::pair<Event, std::string_view>;

constexpr EventText kEventTexts[] = {
    {Event::kSentVersioned, "hands over a versioned tensor"},
    {Event::kSentLegacy, "hands over a legacy tensor"},
    {Event::kCapsuleTaken, "the capsule ends, renamed"},
    {Event::kCapsuleDropped, "the capsule ends, not renamed"},
    {Event::kCapsuleMisnamed, "gives the capsule a wrong name"},
    {Event::kHeldCopy, "holds a copy"},
    {Event::kHeldReadOnly, "holds the tensor read-only"},
    {Event::kHeldWritable, "holds a read-only tensor writable"},
    {Event::kHeldLocked, "holds a writable tensor read-only"},
    {Event::kResultDropped, "drops the result"},
    {Event::kDeleted, "the deleter runs"},
    {Event::kDeletedAgain, "the deleter runs again"},
    {Event::kDeletedOther, "gives the deleter another address than that of the managed tensor"},
    {Event::kNeverDeleted, "never runs the deleter"},
    {Event::kEarlierNeverDeleted, "never runs the deleter of an earlier call"},
    {Event::kRefusesKind, "refuses this kind of capsule altogether"},
    {Event::kNamesOtherDevice, "names another device"},
    {Event::kSentCopy, "is asked for a copy, and flags the tensor as one"},
    {Event::kSentRefusal, "refuses the export with BufferError"},
    {Event::kSentTypeError, "raises TypeError for a keyword, as an old producer does"},
    {Event::kOfferedTable, "offers an exchange table"},
    {Event::kUsedTable, "calls the exchange table"},
    {Event::kIgnoredTable, "does not call the exchange table"},
    {Event::kUsedOtherTable, "calls an exchange table of another major version"},
    {Event::kBadStream, "passes a stream that the device does not allow"},
    {Event::kBadArgument, "passes __dlpack__ an argument of the wrong form"},
    {Event::kErrorLost, "does not pass on the producer's BufferError"},
    {Event::kRefusedToCopy, "would need a copy, and refuses"},
    {Event::kImportShares, "holds the producer's own memory for copy=True"},
    {Event::kImportCopies, "holds a copy in spite of copy=False"},
    {Event::kImportMoved, "holds the tensor on another device than its own"},
    {Event::kStrideChanged, "holds a huge axis with another stride than it was given"},
    {Event::kNeedsAlignment, "takes the tensor only if its data is aligned"},
    {Event::kLacksTable, "has no exchange table"},
    {Event::kTableMalformed, "has an exchange table that is not as dlpack.h describes it"},
    {Event::kTableMisreports,
     "returns a status from its exchange table that does not fit its result or error"},
    {Event::kAskedOtherDevice, "asks for another device"},
    {Event::kLacksMaxVersion, "has no max_version keyword"},
    {Event::kLacksKeyword, "has no keyword for a copy or for a device"},
    {Event::kArrayRefused, "refuses to make an array"},
    {Event::kExportRefused, "refuses the export"},
    {Event::kBufferError, "refuses as the protocol asks"},
    {Event::kGaveVersioned, "gives a versioned tensor"},
    {Event::kGaveLegacy, "gives a legacy tensor"},
    {Event::kGaveUnaskedKind, "gives a versioned tensor to a consumer that passes no max_version"},
    {Event::kGaveOtherMajor, "gives a tensor of an unknown major version"},
    {Event::kGaveNoCapsule, "gives no unused DLPack capsule or managed tensor"},
    {Event::kNameMisfits, "gives a struct of the other kind than it says"},
    {Event::kNullStrides, "gives NULL strides in version 1.2 or later"},
    {Event::kStridesLikeBytes, "gives strides that seem to count bytes"},
    {Event::kWrongDevice,
     "gives a tensor that is not on the device asked for, or not where it says"},
    {Event::kDeviceDisagrees, "gives another device from __dlpack_device__ than in the tensor"},
    {Event::kCopyShares, "gives the array's own memory for copy=True"},
    {Event::kCopyUnflagged, "sets no is-copied flag for copy=True"},
    {Event::kCopiedUnasked, "copies in spite of copy=False"},
    {Event::kFlaggedFalsely, "sets the is-copied flag on what is no copy, or must be none"},
    {Event::kUnaligned, "aligns the data to less than 256 bytes"},
    {Event::kEmptyHasData, "gives an empty tensor a data pointer"},
    {Event::kKeptReadOnly, "sets the read-only flag"},
    {Event::kLostReadOnly, "exports read-only memory without the flag"},
    {Event::kLacksStream, "refuses stream=None"},
    {Event::kLacksStreamValues, "takes no stream but None"},
    {Event::kRefusesNone, "refuses None for a keyword that it has"},
    {Event::kRefusesKeyword, "lacks a keyword, and says so with another exception than TypeError"},
    {Event::kRefusedOtherwise, "refuses an export with another exception than BufferError"},
    {Event::kDeviceRefusedOtherwise, "refuses a device with another exception than BufferError"},
    {Event::kGaveNextMajor, "gives a tensor of the next major version"},
    {Event::kGaveFlaggedCopy, "gives a copy that was not asked for, and flags it"},
    {Event::kCopiedSilently, "gives a copy without the is-copied flag"},
    {Event::kUnordered, "gives data that is not ready on the consumer's stream"},
    {Event::kArrayDropped, "drops the array"},
    {Event::kReleasedEarly, "runs the deleter when a renamed capsule ends"},
    {Event::kDescriptorGone, "frees or reuses the descriptor before the deleter runs"},
    {Event::kDataGone, "frees or reuses the data before the deleter runs"},
    {Event::kOwnerDropped, "does not keep alive the buffer that its export points into"},
    {Event::kReleased, "runs the deleter"},
    {Event::kRaisedInRelease, "raises an exception in a destructor or in the deleter"},
    {Event::kArrayDamaged, "damages the array when an export of it is released"},
    {Event::kCapsuleKeeps, "does not release what an unconsumed capsule holds"},
    {Event::kDeleterKeeps, "does not release the array when the deleter runs"},
};
static_assert(std::size(kEventTexts) == kEvents);

}  // namespace

std::string_view to_words(Event event) {
  const auto* const found = std::ranges::find(kEventTexts, event, &EventText::first);
  return (found == std::end(kEventTexts) ? kEventTexts : found)->second;
}

}  // namespace tensorvet
