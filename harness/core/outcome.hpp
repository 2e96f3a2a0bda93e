#pragma once

#include <string>

#include "core/case.hpp"

namespace tensorvet {

/// How one call ended. The first four values are those of TensorvetStatus.
// clang-format off
enum class Status : uint8_t {
  kOk, kRejected, kUnsupported, kInternalError, kCrashed, kTimedOut, kMemoryFault
};
// clang-format on

/// What an implementation did with a case, before any judgement.
struct Outcome {
  Status status = Status::kOk;
  ErrorClass error = ErrorClass::kAny;
  std::string message;

  bool has_output = false;
  DLDataType dtype{};
  Dims shape;
  /// The elements in row-major order; of a large output, those at sample_of(count).
  Bytes values;
};

/// Outputs up to this size are judged whole.
inline constexpr int64_t kMaxWholeOutput = int64_t{1} << 24;

/// The elements of a larger output that are judged, ascending: both ends, the neighbours of each
/// power of two, and an even spread.
std::vector<int64_t> sample_of(int64_t count);

/// Where the harness puts a call's tensors. A stray access faults on only one side of a tensor at
/// a time, so cases are run both ways.
struct Placement {
  /// Tensors start at an inaccessible page, the memory between their elements is poisoned, and
  /// empty ones have NULL data. Otherwise they end at such a page, with storage as the case has it.
  bool front = false;
  /// Swaps the poison. A result that changes with it was read from outside the inputs.
  bool other_poison = false;
};

}  // namespace tensorvet
