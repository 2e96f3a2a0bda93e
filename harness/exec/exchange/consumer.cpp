#include "exec/exchange/consumer.hpp"

#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "exec/exchange/readback.hpp"

namespace tensorvet {
namespace {

/// Any real version is below this, and the low half of a pointer is almost always above it.
constexpr uint32_t kImplausibleVersion = 1000;
constexpr int kFreedByte = 0xA5;

/// A deleter is a plain function, so this cannot be a member.
struct {
  void (*real)(void*) = nullptr;
  bool passed_on = false;
  std::atomic<bool> ran = false;
} watched_deleter;

using Blocks = std::vector<std::unique_ptr<void, decltype(&std::free)>>;

/// Takes the blocks that were freed last, of the sizes that a tensor and its descriptor have, and
/// overwrites them. An aligned allocation takes a somewhat larger block than it asks for.
Blocks reuse_heap(size_t data_bytes) {
  constexpr size_t kStep = 16;
  constexpr size_t kMaxSmall = 256;
  constexpr size_t kMaxReused = size_t{1} << 22;
  Blocks blocks;
  blocks.reserve(64);
  const auto take = [&](size_t size, int count) {
    for (int i = 0; i < count; ++i) {
      void* const block = blocks.emplace_back(std::malloc(size), &std::free).get();
      if (block) std::memset(block, kFreedByte, size);
    }
  };
  // These are the sizes that fill glibc's blocks.
  for (size_t size = 24; size < kMaxSmall; size += kStep) take(size, 3);
  for (size_t extra = 0; extra <= 128 && data_bytes < kMaxReused; extra += kStep) {
    if (data_bytes + extra >= kMaxSmall - kStep) take(data_bytes + extra, extra == 0 ? 4 : 1);
  }
  return blocks;
}

/// Whether the strides are those of the input, or of a dense copy of it, in bytes.
bool counts_bytes(const DLTensor& tensor, const Tensor& input) {
  const auto size = static_cast<int64_t>(size_of(input.dtype));
  if (size == 1 || !tensor.strides || count_of(input.shape) < 2 ||
      static_cast<size_t>(tensor.ndim) != input.rank()) {
    return false;
  }
  Tensor scaled{.shape = input.shape, .strides = input.strides};
  bool as_input = true;
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (input.shape[axis] == 1) continue;
    if (tensor.strides[axis] % size != 0) return false;
    scaled.strides[axis] = tensor.strides[axis] / size;
    as_input &= scaled.strides[axis] == input.strides[axis];
  }
  const std::optional<Reach> reach = reach_of(scaled);
  return as_input || (reach && reach->low == 0 && reach->high + 1 == count_of(input.shape));
}

}  // namespace

DLTensor& Export::tensor() const {
  return versioned ? static_cast<DLManagedTensorVersioned*>(managed)->dl_tensor
                   : static_cast<DLManagedTensor*>(managed)->dl_tensor;
}

uint64_t Export::flags() const {
  return versioned ? static_cast<DLManagedTensorVersioned*>(managed)->flags : 0;
}

void (*&Export::deleter() const)(void*) {
  const size_t offset =
      versioned ? offsetof(DLManagedTensorVersioned, deleter) : offsetof(DLManagedTensor, deleter);
  return *reinterpret_cast<void (**)(void*)>(static_cast<std::byte*>(managed) + offset);
}

const void* Export::first_element() const {
  return reinterpret_cast<const void*>(  // NOLINT(*-no-int-to-ptr): a wrong offset may wrap.
      reinterpret_cast<uintptr_t>(tensor().data) + tensor().byte_offset);
}

void Export::release() const {
  if (deleter()) deleter()(managed);
}

std::optional<Bytes> Consumer::snapshot_of(Export given) {
  Bytes bytes;
  const auto append = [&](const void* from, size_t size) {
    if (!is_readable(from, size)) return false;
    const auto* const first = static_cast<const std::byte*>(from);
    bytes.insert(bytes.end(), first, first + size);
    return true;
  };
  if (!append(given.managed,
              given.versioned ? sizeof(DLManagedTensorVersioned) : sizeof(DLManagedTensor))) {
    return std::nullopt;
  }
  const DLTensor& tensor = given.tensor();
  if (tensor.ndim < 0 || static_cast<size_t>(tensor.ndim) > kMaxRank) return std::nullopt;
  const size_t size = static_cast<size_t>(tensor.ndim) * sizeof(int64_t);
  if (!append(tensor.shape, size) || (tensor.strides && !append(tensor.strides, size))) {
    return std::nullopt;
  }
  return bytes;
}

/// Where a versioned struct has its version, a legacy one has its data pointer.
bool Consumer::has_known_layout() {
  if (!is_readable(export_.managed, sizeof(DLManagedTensor))) {
    events_.add(Event::kGaveNoCapsule);
    return false;
  }
  DLPackVersion version{};
  std::memcpy(&version, export_.managed, sizeof version);
  const bool is_version = version.major != 0 && version.major < kImplausibleVersion &&
                          version.minor < kImplausibleVersion;
  // The data pointer of an empty tensor may be any small number. Where a legacy struct has its
  // rank and dtype, a versioned one has its deleter.
  const DLTensor& as_legacy = Export{export_.managed, false}.tensor();
  const bool is_legacy =
      static_cast<uint32_t>(as_legacy.ndim) < kImplausibleVersion && as_legacy.dtype.bits != 0;
  if (export_.versioned ? !is_version : is_version && !is_legacy) {
    events_.add(Event::kNameMisfits);
    return false;
  }
  if (export_.versioned && version.major != DLPACK_MAJOR_VERSION) {
    // A producer may answer with any version. But a number past the next is no version yet.
    const bool is_next = version.major == DLPACK_MAJOR_VERSION + 1 && terms_.demand.max_version;
    events_.add(is_next ? Event::kGaveNextMajor : Event::kGaveOtherMajor);
    return false;
  }
  events_.add(export_.versioned ? Event::kGaveVersioned : Event::kGaveLegacy);
  if (export_.versioned && !terms_.demand.max_version) events_.add(Event::kGaveUnaskedKind);
  return true;
}

void Consumer::check_device() {
  const DLDevice device = export_.tensor().device;
  place_ = device;
  const DLDeviceType type = device.device_type;
  const bool on_cuda = device_.type() == kDLCUDA;
  // Managed memory lies on the GPU and on the CPU. An input on the GPU is not of that kind.
  const bool is_managed = type == kDLCUDAManaged && !(on_cuda && is_view_of_input());
  const bool on_own = on_cuda ? type == kDLCUDA || is_managed : is_host_memory(type);
  const bool is_other_gpu = type == kDLCUDA && device.device_id != 0;
  if ((!on_own && !is_host_memory(type)) || is_other_gpu) first_.foreign_device = type;
  const std::optional<DLDevice>& wanted = terms_.demand.device;
  const auto serves = [&](DLDeviceType asked) {
    return type == asked || (is_managed && on_cuda && (asked == kDLCPU || asked == kDLCUDA));
  };
  const bool as_asked = (wanted ? serves(wanted->device_type) : on_own) &&
                        device.device_id == (wanted ? wanted->device_id : 0);
  // An export on another device, or with another id, cannot be a view of the input.
  const bool is_elsewhere = !on_own || device.device_id != 0;
  if (!as_asked || (is_elsewhere && is_view_of_input())) events_.add(Event::kWrongDevice);
}

void Consumer::check_fields() {
  const DLTensor& tensor = export_.tensor();
  const auto note = [&](bool holds, Event event) {
    if (holds) events_.add(event);
  };
  const bool needs_strides =
      export_.versioned &&
      static_cast<DLManagedTensorVersioned*>(export_.managed)->version.minor >= 2;
  note(needs_strides && tensor.ndim > 0 && !tensor.strides, Event::kNullStrides);

  const std::optional<bool> copy = terms_.demand.copy;
  const bool flagged = (export_.flags() & DLPACK_FLAG_BITMASK_IS_COPIED) != 0;
  const bool is_view = is_view_of_input();
  note(copy == true && is_view, Event::kCopyShares);
  note(copy == true && export_.versioned && !flagged, Event::kCopyUnflagged);
  note(flagged && copy != true && (is_view || copy == false), Event::kFlaggedFalsely);
  note(flagged && !copy && !is_view && !terms_.demand.device, Event::kGaveFlaggedCopy);
  note(counts_bytes(tensor, *terms_.input), Event::kStridesLikeBytes);

  const bool says_read_only = (export_.flags() & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  note(terms_.read_only && is_view, says_read_only ? Event::kKeptReadOnly : Event::kLostReadOnly);
  note(terms_.input->empty() && tensor.data, Event::kEmptyHasData);
  note(!terms_.input->empty() && !is_aligned(tensor.data), Event::kUnaligned);
}

/// The data must be ready once the consumer's stream has caught up, and on the CPU at once.
bool Consumer::read_values() {
  const DLTensor& tensor = export_.tensor();
  if (tensor.device.device_type != kDLCPU) device_.catch_up_with(terms_.stream);
  if (!read_back(tensor, device_.driver(), true, first_)) return false;
  if (!device_.finish_work()) return true;
  const Bytes early = std::exchange(first_.values, {});
  if (!read_back(tensor, device_.driver(), true, first_)) return false;
  if (early != first_.values) events_.add(Event::kUnordered);
  return true;
}

Consumer::State Consumer::receive(Export given, const Terms& terms, Output& output) {
  export_ = given;
  terms_ = terms;
  first_ = {};
  place_.reset();
  first_element_ = nullptr;
  has_values_ = false;
  if (!has_known_layout()) return State::kUnknown;
  std::optional<Bytes> snapshot = snapshot_of(given);
  snapshot_ = snapshot.value_or(Bytes());
  if (!snapshot) return State::kUnreachable;

  const DLTensor& tensor = given.tensor();
  first_element_ = terms.input->empty() ? nullptr : given.first_element();
  first_.dtype = tensor.dtype;
  first_.shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  check_device();
  check_fields();
  // A wrong shape or element size fails the case by itself, so the values are then not followed.
  has_values_ = !first_.foreign_device && first_.shape == terms.input->shape &&
                size_of(tensor.dtype) == size_of(terms.input->dtype);
  if (has_values_ && !read_values()) {
    has_values_ = false;
    return State::kUnreachable;
  }
  output = first_;
  return State::kRead;
}

bool Consumer::is_view_of_input() const { return terms_.slot->holds(first_element_); }

void Consumer::compare_with(Export twin) {
  if (!first_element_ || !snapshot_of(twin)) return;
  const bool shares = twin.first_element() == first_element_;
  const std::optional<bool> copy = terms_.demand.copy;
  const bool flagged = (export_.flags() & DLPACK_FLAG_BITMASK_IS_COPIED) != 0;
  const DLDevice own = twin.tensor().device;
  const bool moved = own.device_type != place_->device_type || own.device_id != place_->device_id;
  if (shares && moved && first_.foreign_device) events_.add(Event::kWrongDevice);
  if (is_view_of_input()) return;
  if (shares && copy == true) events_.add(Event::kCopyShares);
  if (shares && !copy && flagged) events_.add(Event::kFlaggedFalsely);
  if (!shares && copy == false && !flagged) events_.add(Event::kCopiedUnasked);
  // One of the two is a copy, and so must say that it is.
  const bool either_flagged = flagged || (twin.flags() & DLPACK_FLAG_BITMASK_IS_COPIED) != 0;
  if (!shares && !copy && export_.versioned && twin.versioned && !either_flagged) {
    events_.add(Event::kCopiedSilently);
  }
}

bool Consumer::leads_to_same_values(const DLTensor& tensor) const {
  Output again{tensor.dtype, Dims(tensor.shape, tensor.shape + tensor.ndim)};
  const bool readable =
      is_host_memory(tensor.device.device_type) || tensor.device.device_type == device_.type();
  return readable && again.shape == first_.shape && size_of(again.dtype) == size_of(first_.dtype) &&
         read_back(tensor, device_.driver(), true, again) && again.values == first_.values;
}

bool Consumer::has_same_values(Export other) const {
  const Blocks reused = reuse_heap(first_.values.size());
  return !has_values_ || (snapshot_of(other) && leads_to_same_values(other.tensor()));
}

bool Consumer::read_again() {
  const Blocks reused = reuse_heap(first_.values.size());
  if (snapshot_of(export_) != snapshot_) {
    events_.add(Event::kDescriptorGone);
    return false;
  }
  if (!has_values_ || leads_to_same_values(export_.tensor())) return true;
  events_.add(Event::kDataGone);
  return false;
}

void Consumer::watch_deleter(bool passed_on) {
  watched_deleter.real = export_.deleter();
  watched_deleter.passed_on = passed_on;
  watched_deleter.ran = !watched_deleter.real && passed_on;
  if (!watched_deleter.real) return;
  static Export watched;
  watched = export_;
  export_.deleter() = [](void* managed) {
    watched_deleter.ran = true;
    if (!watched_deleter.passed_on) return;
    watched.deleter() = watched_deleter.real;
    watched_deleter.real(managed);
  };
}

bool Consumer::restore_deleter() {
  // A deleter that has really run may have freed the managed tensor, which must then not be
  // written.
  if (watched_deleter.real && !watched_deleter.passed_on) export_.deleter() = watched_deleter.real;
  return watched_deleter.ran;
}

void Consumer::release() {
  events_.add(Event::kReleased);
  if (!terms_.demand.other_thread) return export_.release();
  std::thread([this] { export_.release(); }).join();
}

}  // namespace tensorvet
