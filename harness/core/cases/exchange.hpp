#pragma once

// The terms on which a managed tensor passes between the harness and an implementation.

#include <dlpack/dlpack.h>

#include <optional>
#include <string_view>

namespace tensorvet {

/// The key of the feature by which a plug-in opts out of the rules of ownership and version.
inline constexpr std::string_view kOwnershipKey = "ownership";
/// The key of the feature that tells versioned from legacy managed tensors.
inline constexpr std::string_view kCapsuleKey = "capsule";

/// How the harness, as a producer, hands over the first input.
struct Offer {
  enum class Kind : uint8_t { kNone, kVersioned, kLegacy };

  Kind kind = Kind::kNone;
  bool deleter = true;
  /// Without one, the newest that can describe the tensor.
  std::optional<DLPackVersion> version;
  uint64_t flags = 0;
  bool null_shape = false;

  // These change the managed tensor alone. The input behind it stays a valid one.
  std::optional<DLDataType> dtype;
  std::optional<int32_t> device_type;
  /// The extent of one more axis, in front of the others and with a stride of 0.
  std::optional<int64_t> outer_extent;

  bool is_made() const { return kind != Kind::kNone; }
  bool is_read_only() const { return (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0; }
  bool is_odd() const { return dtype || device_type || outer_extent; }
  bool has_other_major() const { return version && version->major != DLPACK_MAJOR_VERSION; }
  DLPackVersion version_for(bool null_strides) const {
    // From 1.2 on, a tensor of rank above 0 must have strides.
    return version.value_or(
        DLPackVersion{DLPACK_MAJOR_VERSION, null_strides ? 1U : DLPACK_MINOR_VERSION});
  }
};

/// What the harness, as a consumer, asks of the implementation's own array.
struct Demand {
  /// What it does with a capsule.
  enum class Use : uint8_t {
    /// It reads the tensor after the array is gone, and then runs the deleter.
    kOutlives,
    /// It runs the deleter while the array is still in use.
    kBorrows,
    /// It drops the capsule unconsumed.
    kDrops
  };

  std::optional<DLPackVersion> max_version;
  std::optional<bool> copy;
  std::optional<DLDevice> device;
  Use use = Use::kOutlives;
  /// Whether the deleter runs on a thread of its own, without Python's lock.
  bool other_thread = false;

  bool allows_versioned() const { return max_version && max_version->major >= 1; }
};

}  // namespace tensorvet
