#pragma once

// What an implementation did with a case, before any judgement.

#include <limits>
#include <memory>
#include <string>

#include "core/cases/case.hpp"
#include "core/verdicts/event.hpp"
#include "core/verdicts/stack.hpp"

namespace tensorvet {

struct KernelReport;

enum class Ending : uint8_t {
  kReturned,
  kRejected,
  kUnsupported,
  /// Observation::fault says how.
  kFaulted,
  /// The device has no room for the tensors, so the call was not made.
  kNoDeviceMemory,
  /// The harness could not make the call. That is no fault of the implementation.
  kHarnessFailed,
  /// It asked for more work or memory than the harness allows, and so came to no end.
  kHeavy
};

/// A failure that is wrong on any input. It is plain data, so a signal handler can write it.
struct Fault {
  enum class Type : uint8_t {
    /// The process died of the signal `code`, or exited with the status `code`.
    kSignal,
    kExit,
    kInternalError,
    /// The call returned `code`, which is no status of a call.
    kInvalidStatus,
    kDeviceError,
    /// Threads of an emulated kernel wait for one that never comes. Observation::kernel says more.
    kDeadlock,

    /// An access at byte `offset` of the `size` bytes of a `part` of a `tensor`.
    kStrayAccess,
    /// An access in the guards, too far out to tell from which tensor.
    kWildAccess,
    kSanitizerReport,
    kDeviceAccess,
    /// An access that the CUDA emulation refuses, other than one next to a tensor.
    kKernelAccess,
    kChangedInput,
    kChangedDescriptor,
    /// Element `offset` of the output `tensor`.
    kUnwritten,
    kOverwritesHarness,
    /// An access to a `part` of a managed tensor whose deleter has run.
    kUseAfterRelease,

    /// No answer in `seconds`.
    kHang,

    /// It asked for more outputs than the operation has.
    kExtraOutput,
    /// The output `tensor` is no longer the one that allocate_output returned.
    kReplacedOutput,
    kErrorWithSuccess,
    /// A result lies on the device type `code`, which is not the plug-in's.
    kForeignDevice,
    /// A result has elements, and no data pointer or strides that could reach them.
    kUnreachableResult,
    /// An access past the flags of a managed tensor of another major version.
    kReadsOtherMajor
  };
  /// kFreed and kFree are for a heap block alone.
  enum class Part : uint8_t { kData, kShape, kStrides, kManaged, kDeleter, kFreed };
  enum class Access : uint8_t { kUnknown, kRead, kWrite, kFree };
  /// In place of a tensor: a block that the implementation has allocated itself.
  static constexpr size_t kHeapBlock = std::numeric_limits<int32_t>::max();

  Type type = Type::kSignal;
  int64_t code = 0;
  /// Counts the operation's inputs, and then its outputs.
  size_t tensor = 0;
  Part part = Part::kData;
  Access access = Access::kUnknown;
  int64_t offset = 0;
  int64_t size = 0;
  double seconds = 0;
  /// Whether a signal came from following a pointer that is NULL, or nearly.
  bool through_null = false;
};

/// Something that does not stop a call by itself, and has been shown to lead to its failure.
enum class Hazard : uint8_t { kRace, kRefusedLaunch, kEmptyLaunch };

struct Output {
  DLDataType dtype{};
  Dims shape;
  /// The elements in row-major order; of a large output, those at sample_of(count).
  Bytes values;
  /// Its DLPack device type, if that is none from which the harness can read it.
  std::optional<int32_t> foreign_device;
};

struct Observation {
  Ending ending = Ending::kReturned;
  Fault fault;
  ErrorClass error = ErrorClass::kAny;
  /// The implementation's own text. It is shown, and never read.
  std::string message;
  /// The type of the exception that ended the call, in a language that has such.
  std::string exception;
  /// In the order of Operation::Spec::outputs. Those that it did not give are missing.
  std::vector<Output> outputs;
  std::vector<Event> events;
  /// Where a tensor was said to lie, if an event is about that.
  std::optional<DLDevice> device;
  /// The Python value that an event is about, as in `stream=0`. It is shown, and never read.
  std::string quoted;
  /// What a process printed before it died.
  std::string printed;
  /// Where it faulted, if that is known. For a leak, where it allocates.
  Stack stack;
  /// Where the heap block that it has misused was allocated.
  Stack allocation;
  /// Set if the heap grows with every such call: the size of a block that each one leaves behind.
  std::optional<int64_t> leaked_bytes;
  /// Set if `stack` is the place of a hazard.
  std::optional<Hazard> hazard;
  /// What an emulated device says of the place in `stack`. Only reports read it.
  std::shared_ptr<const KernelReport> kernel;
  /// Where only parts of an input were backed: whether the call read much of the rest.
  bool swept = false;
  /// For kUnsupported: the harness's own code could not make the call, so the implementation has
  /// declined nothing.
  bool by_harness = false;

  static Observation of(const Fault& fault) { return {Ending::kFaulted, fault}; }
  bool has(Fault::Type type) const { return ending == Ending::kFaulted && fault.type == type; }
  bool has(Event event) const { return std::ranges::count(events, event) != 0; }
  /// The second run of a deleter may fault before it begins, on reading where the deleter is.
  bool deletes_twice() const {
    if (ending != Ending::kFaulted) return has(Event::kDeletedAgain);
    return fault.type == Fault::Type::kUseAfterRelease && fault.part == Fault::Part::kDeleter;
  }
  bool misuses_deleter() const {
    return has(Fault::Type::kUseAfterRelease) || has(Event::kDeletedOther) || deletes_twice();
  }
  /// Whether the process died in the allocator, of a heap that was damaged there or earlier.
  bool shows_damaged_heap() const { return has(Fault::Type::kSignal) && ends_in_allocator(stack); }
  bool misuses_heap_block() const {
    return has(Fault::Type::kStrayAccess) && fault.tensor == Fault::kHeapBlock;
  }
  /// The kind of managed tensor that a consumer was given last, which is the one that it keeps.
  std::optional<Event> last_sent() const;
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

  /// Makes faults stop the call that would otherwise show only after it, so that they have a stack.
  enum class Watch : uint8_t {
    kNothing,
    /// A write to an input, a second run of a deleter, and a request for one output too many.
    kWrites,
    /// Also a read of anything but an element. That is slow, and a correct call may make one.
    kReads,
    /// The first run of a deleter, and nothing else.
    kRelease,
    /// In emulated CUDA, a launch that is refused; a race, or a read of what nothing has written.
    kLaunches,
    kRaces,
    /// A read of the poison next to a block that the implementation has allocated. That is slow.
    kHeapReads
  };
  Watch watch = Watch::kNothing;
  /// The two costly checks on a deleter are made in only some such calls: that nothing is read
  /// after it has run, and that a late one runs at all. Generated cases set this.
  bool samples_checks = false;
  /// Emulated threads run in another order, and none is interrupted.
  bool other_order = false;
  /// What the implementation allocates itself is placed, poisoned and guarded as the tensors are,
  /// and checked for leaks. That costs some system calls for each block.
  bool guards_heap = true;
  /// Only the first few small blocks of the call are guarded, since a framework makes hundreds.
  bool few_small_blocks = false;
  /// Each block gets the stack of its allocation, and not just the caller. That doubles its cost.
  bool traces_allocations = false;
  /// The call has leaked before. If it leaves no new block now, it is repeated all the same, since
  /// it may be taking its blocks from a pool that earlier calls have filled.
  bool drains_pools = false;
  /// The call is made of a reference. That may change its inputs, and may give an input that it is
  /// to update as an output instead.
  bool of_reference = false;
};

}  // namespace tensorvet
