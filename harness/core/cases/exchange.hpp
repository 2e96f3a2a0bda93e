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
  /// How a Python producer answers __dlpack__. An old one has no keyword but `stream`.
  enum class Manner : uint8_t { kCurrent, kOld, kRefuses };
  /// The exchange table on the producer's type. A minimal one lacks the optional function, and a
  /// newer one is of the next major version. kOwn stands for the consumer's own table instead.
  enum class Table : uint8_t { kNone, kOffered, kMinimal, kNewer, kOwn };

  Kind kind = Kind::kNone;
  Manner manner = Manner::kCurrent;
  Table table = Table::kNone;
  /// The keywords of the consumer's from_dlpack.
  std::optional<bool> copy;
  bool names_device = false;
  bool deleter = true;
  /// Without one, the newest that can describe the tensor.
  std::optional<DLPackVersion> version;
  uint64_t flags = 0;
  bool null_shape = false;

  // These change the managed tensor alone. The input behind it stays a valid one.
  std::optional<DLDataType> dtype;
  std::optional<int32_t> device_type;
  int32_t device_id = 0;
  /// One more axis, in front of the others.
  std::optional<int64_t> outer_extent;
  int64_t outer_stride = 0;

  bool is_made() const { return kind != Kind::kNone; }
  bool is_read_only() const { return (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0; }
  bool is_odd() const { return dtype || device_type || outer_extent; }
  /// Whether it names memory that a consumer would read. Only an empty tensor can claim that.
  bool names_gpu() const {
    const auto is = [&](auto... types) { return ((device_type == types) || ...); };
    return is(kDLCUDA, kDLCUDAHost, kDLCUDAManaged, kDLROCM, kDLROCMHost);
  }
  std::optional<int32_t> unknown_device() const { return names_gpu() ? std::nullopt : device_type; }
  /// Whether it has a code of FP6 or FP4, with another width.
  bool has_wrong_bits() const {
    if (!dtype || dtype->code < kDLFloat6_e2m3fn || dtype->code > kDLFloat4_e2m1fn) return false;
    return dtype->bits != (dtype->code == kDLFloat4_e2m1fn ? 4 : 6);
  }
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

  /// The stream on which it reads. On the CPU, each but kOmitted is passed as None.
  enum class Stream : uint8_t { kOmitted, kNone, kDefault, kPerThread, kOwn };
  /// The function of the array's exchange table that it calls in place of __dlpack__.
  enum class Table : uint8_t { kNone, kManaged, kView, kAllocator };

  std::optional<DLPackVersion> max_version;
  std::optional<bool> copy;
  std::optional<DLDevice> device;
  Stream stream = Stream::kOmitted;
  /// Whether each keyword that it has no value for is passed as None.
  bool explicit_none = false;
  Table table = Table::kNone;
  Use use = Use::kOutlives;
  /// Whether the deleter runs on a thread of its own, without Python's lock.
  bool other_thread = false;

  bool allows_versioned() const { return max_version && max_version->major >= 1; }
};

}  // namespace tensorvet
