#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tensorvet {

/// A step in the passing of a managed tensor, or something that was noticed about it.
enum class Event : uint8_t {
  // The harness is the producer.
  kSentVersioned,
  kSentLegacy,
  kCapsuleTaken,
  /// It was not renamed, so its destructor runs the deleter.
  kCapsuleDropped,
  kCapsuleMisnamed,
  kHeldCopy,
  kHeldReadOnly,
  kHeldWritable,
  /// It holds a tensor read-only that has no such flag.
  kHeldLocked,
  kResultDropped,
  kDeleted,
  kDeletedAgain,
  /// The deleter got another address than that of the managed tensor.
  kDeletedOther,
  kNeverDeleted,
  /// A call that was not waited for has never had its deleter run.
  kEarlierNeverDeleted,
  /// It refuses the plainest tensor in this kind of managed tensor, and takes it in the other.
  kRefusesKind,
  kNamesOtherDevice,
  /// The consumer has asked for a copy, so the tensor is its own.
  kSentCopy,
  kSentRefusal,
  kSentTypeError,
  kOfferedTable,
  kUsedTable,
  kIgnoredTable,
  kUsedOtherTable,
  kBadStream,
  kBadArgument,
  kErrorLost,
  /// It refuses copy=False with an exception that the array API names for that.
  kRefusedToCopy,
  kImportShares,
  kImportCopies,
  kImportMoved,
  kStrideChanged,

  // The harness is either.
  /// It has refused a tensor that it takes when the data is aligned to 256 bytes.
  kNeedsAlignment,
  kLacksTable,
  kTableMalformed,
  kTableMisreports,

  // The harness is the consumer.
  kAskedOtherDevice,
  kLacksMaxVersion,
  /// It has no `copy` or no `dl_device` keyword. Of an import: no `copy` or no `device`.
  kLacksKeyword,
  /// The library cannot build an array from the input, so there is nothing to export.
  kArrayRefused,
  kExportRefused,
  /// The refusal was a BufferError, or came from a language without such.
  kBufferError,
  kGaveVersioned,
  kGaveLegacy,
  kGaveUnaskedKind,
  kGaveOtherMajor,
  kGaveNoCapsule,
  kNameMisfits,
  kNullStrides,
  /// The strides would be right if they counted bytes. They may be right as elements too.
  kStridesLikeBytes,
  kWrongDevice,
  kDeviceDisagrees,
  kCopyShares,
  kCopyUnflagged,
  kCopiedUnasked,
  kFlaggedFalsely,
  kUnaligned,
  kEmptyHasData,
  kKeptReadOnly,
  kLostReadOnly,
  kLacksStream,
  kLacksStreamValues,
  kRefusesNone,
  /// It refuses every value of a keyword, with neither TypeError nor BufferError.
  kRefusesKeyword,
  kRefusedOtherwise,
  kDeviceRefusedOtherwise,
  kGaveNextMajor,
  kGaveFlaggedCopy,
  kCopiedSilently,
  /// The data still changes after all the work that the consumer's stream waits for.
  kUnordered,
  kArrayDropped,
  kReleasedEarly,
  kDescriptorGone,
  kDataGone,
  /// Nothing holds the buffer any more that the export points into.
  kOwnerDropped,
  kReleased,
  kRaisedInRelease,
  kArrayDamaged,
  kCapsuleKeeps,
  kDeleterKeeps
};
inline constexpr size_t kEvents = static_cast<size_t>(Event::kDeleterKeeps) + 1;

/// Results and known-failure lists store these names, so they never change.
std::string_view name_of(Event event);
std::optional<Event> event_named(std::string_view name);

/// Events in order. Any thread may add one, and a signal handler may copy them.
class EventLog {
 public:
  void add(Event event) {
    const auto number = static_cast<size_t>(event);
    const uint64_t bit = uint64_t{1} << number % 64;
    // Once the log is long, only the first event of each kind is added.
    if ((kinds_[number / 64].fetch_or(bit) & bit) != 0 && size_ >= kInFull) return;
    if (const size_t at = size_++; at < std::size(items_)) items_[at] = event;
  }
  void clear() {
    if (size_ != 0) kinds_[0] = kinds_[1] = size_ = 0;
  }
  void copy_from(const EventLog& other) {
    std::ranges::copy(other.items_, items_);
    size_ = other.size_.load();
  }
  void append_to(std::vector<Event>& events) const {
    events.insert(events.end(), items_, items_ + std::min(size_.load(), std::size(items_)));
  }

 private:
  static constexpr size_t kInFull = 16;
  static_assert(kEvents <= 128);

  std::atomic<uint64_t> kinds_[2]{};
  std::atomic<size_t> size_ = 0;
  Event items_[2 * kInFull + kEvents]{};
};

}  // namespace tensorvet
