#include "exec/memory/slot.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "core/verdicts/poison.hpp"
#include "exec/exchange/readback.hpp"

namespace tensorvet {
namespace {

/// The guard is as wide as a wrapped 32-bit index reaches with 8-byte elements.
constexpr GuardedBuffer::Limits kDataLimits{kMaxSpanBytes, size_t{16} << 30, 4096};
constexpr GuardedBuffer::Limits kDimsLimits{1 << 16, 1 << 20, 64};
constexpr size_t kMaxHiddenBytes = 1 << 16;
constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;

uint8_t input_poison(Placement placement) { return kInputPoisons[placement.other_poison]; }

/// This runs twice over every input. Each step is one-to-one, so a change to a single word always
/// shows.
size_t digest(const std::byte* bytes, size_t size) {
  const auto word_at = [&](size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + at, sizeof word);
    return word;
  };
  uint64_t sum = 0;
  const auto add = [&](uint64_t word) { sum = std::rotl(sum ^ word, 29) * kOddMultiplier; };
  size_t at = 0;
  // Independent lanes without a product, which the compiler turns into vectors.
  if (std::array<uint64_t, 16> lanes{}; size >= 2 * sizeof lanes) {
    for (; at + sizeof lanes <= size; at += sizeof lanes) {
      for (size_t i = 0; i < lanes.size(); ++i) {
        lanes[i] = (lanes[i] ^ lanes[i] >> 29) + word_at(at + i * sizeof(uint64_t));
      }
    }
    std::ranges::for_each(lanes, add);
  }
  for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) add(word_at(at));
  for (; at < size; ++at) add(static_cast<uint64_t>(bytes[at]));
  return sum;
}

template <class Word>
void write_levels(const Tensor& tensor, std::byte* to, int64_t first, int64_t count) {
  const RandomData random = tensor.random;
  std::array<Word, 256> table;
  for (int level = 0; level < 256; ++level) {
    store(tensor.dtype, reinterpret_cast<std::byte*>(table.data()), level, random.value_of(level));
  }
  for (int64_t i = first; i < first + count; ++i) {
    std::memcpy(to + i * static_cast<int64_t>(sizeof(Word)), &table[random.level(i)], sizeof(Word));
  }
}

/// Writes `count` elements of storage from index `first` on, into memory that starts at index 0.
void write_run(const Tensor& tensor, std::byte* to, int64_t first, int64_t count) {
  const auto size = static_cast<int64_t>(size_of(tensor.dtype));
  const int components = components_of(tensor.dtype);
  if (count == 0) return;
  if (tensor.storage == Tensor::Storage::kLiteral) {
    std::memcpy(to + first * size, tensor.data.data() + first * size, count * size);
  } else if (tensor.storage == Tensor::Storage::kFill) {
    for (int64_t i = first; i < first + count; ++i) {
      std::memcpy(to + i * size, tensor.data.data(), size);
    }
  } else if (count < 256) {
    for (int64_t i = first * components; i < (first + count) * components; ++i) {
      store(tensor.dtype, to, i, tensor.random.value_of(tensor.random.level(i)));
    }
  } else {
    const int64_t word = size / components;
    const auto write = word == 1   ? write_levels<uint8_t>
                       : word == 2 ? write_levels<uint16_t>
                       : word == 4 ? write_levels<uint32_t>
                                   : write_levels<uint64_t>;
    write(tensor, to, first * components, count * components);
  }
}

int64_t* place_dims(GuardedBuffer& buffer, const Dims& dims, Placement placement) {
  const size_t size = dims.size() * sizeof(int64_t);
  std::byte* const at = buffer.place(size, placement.front, input_poison(placement));
  if (size != 0) std::memcpy(at, dims.data(), size);
  return reinterpret_cast<int64_t*>(at);
}

}  // namespace

Slot::Slot(const Device& device)
    : device_(device),
      alignment_(device.runs_kernels() ? kDeviceAlignment : 1),
      data_(kDataLimits),
      shape_(kDimsLimits),
      strides_(kDimsLimits) {
  if (device.driver()) mirror_.emplace(*device.driver(), kDataLimits);
}

/// A large finite number in every float type, so that adding to the output shows too.
uint8_t Slot::output_poison(Placement placement) { return placement.other_poison ? 0xF9 : 0x7B; }

DLTensor Slot::describe(DLDataType dtype, const Dims& shape, const Dims* strides,
                        Placement placement) {
  int64_t* const placed_strides = place_dims(strides_, strides ? *strides : Dims(), placement);
  const DLTensor tensor{.data = mirror_ ? mirror_->place(data_.data(), data_.size(), regions_,
                                                         placement.front, poison_)
                                        : data_.data(),
                        .device = {device_.type(), 0},
                        .ndim = static_cast<int32_t>(shape.size()),
                        .dtype = dtype,
                        .shape = place_dims(shape_, shape, placement),
                        .strides = strides ? placed_strides : nullptr};
  descriptor_digest_ = descriptor_digest();
  device_.declare(data_.data(), data_.size(), KernelReport::Memory::kTensor);
  for (const GuardedBuffer* dims : {&shape_, &strides_})
    device_.declare(dims->data(), dims->size(), KernelReport::Memory::kDescriptor);
  return tensor;
}

void Slot::write_elements(const Tensor& tensor, bool poison_gaps) {
  const size_t size = size_of(tensor.dtype);
  std::byte* const data = data_.data();
  regions_.clear();
  if (is_sparse(tensor)) {
    for_each_element(tensor, [&](int64_t at) {
      write_run(tensor, data, at, 1);
      regions_.push_back({static_cast<size_t>(at) * size, size});
    });
    return;
  }
  if (data_.size() == 0) return;
  regions_.push_back({0, data_.size()});
  const int64_t stored = storage_size(tensor);
  const int64_t count = count_of(tensor.shape);
  const bool gapless = stored == count && is_dense(tensor);
  // Going element by element through a large broadcast or seeded tensor would take too long.
  if (!poison_gaps || gapless || count > (1 << 16)) return write_run(tensor, data, 0, stored);
  std::memset(data, poison_, data_.size());
  for_each_element(tensor, [&](int64_t at) { write_run(tensor, data, at, 1); });
}

DLTensor Slot::stage_input(const Tensor& tensor, Placement placement, const Runs* backed) {
  is_input_ = true;
  poison_ = input_poison(placement);
  const size_t size = static_cast<size_t>(storage_size(tensor)) * size_of(tensor.dtype);
  if (mirror_) backed = nullptr;
  const bool has_holes = backed || is_sparse(tensor);
  // A stray read into a hole must give zeros each time, and not what an earlier case left there.
  if (has_holes) data_.discard();
  data_.place(size, placement.front, poison_, has_holes, alignment_);
  regions_.clear();
  pages_.reset();
  if (backed) {
    const size_t each = size_of(tensor.dtype);
    pages_ = {static_cast<int64_t>(page_size()), static_cast<int64_t>(data_.lead()),
              static_cast<int64_t>(each), storage_size(tensor)};
    const Runs runs = pages_->whole_pages(*backed);
    backed_elements_ = elements_in(runs);
    for (const auto [first, count] : runs) {
      write_run(tensor, data_.data(), first, count);
      regions_.push_back({static_cast<size_t>(first) * each, static_cast<size_t>(count) * each});
    }
  } else if (size != 0) {
    write_elements(tensor, placement.front);
  }
  data_digest_ = data_digest();

  DLDataType dtype = dlpack_type_of(tensor.dtype);
  dtype.lanes = tensor.lanes;
  DLTensor staged =
      describe(dtype, tensor.shape, tensor.null_strides ? nullptr : &tensor.strides, placement);
  staged.byte_offset = static_cast<uint64_t>(tensor.byte_offset);
  if (tensor.on_cuda) staged.device.device_type = kDLCUDA;
  if (placement.front && tensor.empty() && size == 0 && tensor.byte_offset == 0) {
    staged.data = nullptr;
  }
  return staged;
}

Slot::Reads Slot::reads() const {
  if (!pages_) return {true, {}};
  Runs runs = pages_->runs_on(data_.touched_pages());
  const int64_t more = elements_in(runs) - backed_elements_;
  if (more <= 0) return {false, {}};
  return {more > (pages_->elements - backed_elements_) / 4, std::move(runs)};
}

DLTensor Slot::stage_output(DLDataType dtype, const Dims& shape, size_t size, Placement placement) {
  is_input_ = false;
  poison_ = output_poison(placement);
  data_.place(size, placement.front, poison_, false, alignment_);
  regions_.clear();
  if (size != 0) {
    std::memset(data_.data(), poison_, size);
    regions_.push_back({0, size});
  }
  const Dims strides = dense_strides(shape);
  return describe(dtype, shape, &strides, placement);
}

void Slot::protect(int protection) const {
  for (const GuardedBuffer* buffer : {&data_, &shape_, &strides_}) buffer->protect(protection);
}

void Slot::watch(const Tensor& tensor, bool reads) {
  watched_ = true;
  protect(PROT_READ);
  if (!kCanStep || !reads || data_.size() == 0 || data_.size() > kMaxHiddenBytes ||
      count_of(tensor.shape) > static_cast<int64_t>(kMaxHiddenBytes)) {
    return;
  }
  const auto size = static_cast<int64_t>(size_of(tensor.dtype));
  addressed_.assign(data_.size(), false);
  for_each_element(tensor,
                   [&](int64_t at) { std::fill_n(addressed_.begin() + at * size, size, true); });
  hide(true);
}

void Slot::unwatch() {
  addressed_.clear();
  if (std::exchange(watched_, false)) protect(PROT_READ | PROT_WRITE);
}

void Slot::seal() {
  device_.catch_up();  // As cudaFree() would.
  sealed_ = true;
  protect(PROT_NONE);
}

void Slot::unseal() {
  if (sealed_.exchange(false)) protect(PROT_READ | PROT_WRITE);
}

bool Slot::holds(const void* address) const {
  const std::byte* const data = mirror_ ? mirror_->data() : data_.data();
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(data) < data_.size();
}

bool Slot::is_hidden_element(const void* address) const {
  if (sealed_) return false;
  const auto at = static_cast<size_t>(data_.offset_of(address).value_or(-1));
  return at < addressed_.size() && addressed_[at];
}

void Slot::hide(bool hidden) const {
  if (!addressed_.empty()) data_.protect(hidden ? PROT_NONE : PROT_READ);
}

size_t Slot::data_digest() const {
  size_t sum = 0;
  for (const Region& region : regions_) {
    sum = sum * 31 + digest(data_.data() + region.offset, region.size);
  }
  return sum;
}

size_t Slot::descriptor_digest() const {
  return digest(shape_.data(), shape_.size()) * 31 + digest(strides_.data(), strides_.size());
}

std::optional<Fault> Slot::inspect() {
  if (const auto at = mirror_ ? mirror_->fetch(data_.data(), regions_) : data_.damage()) {
    return Fault{.type = Fault::Type::kStrayAccess,
                 .access = Fault::Access::kWrite,
                 .offset = *at,
                 .size = static_cast<int64_t>(data_.size())};
  }
  if (descriptor_digest() != descriptor_digest_ || shape_.damage() || strides_.damage()) {
    return Fault{Fault::Type::kChangedDescriptor};
  }
  if (is_input_ && data_digest() != data_digest_) return Fault{Fault::Type::kChangedInput};
  return std::nullopt;
}

bool Slot::take_elements(const Tensor& tensor, Output& output) {
  output = {dlpack_type_of(tensor.dtype), tensor.shape};
  if (tensor.empty()) return data_digest() == data_digest_;
  collect(data_.data() + tensor.byte_offset, {.shape = tensor.shape, .strides = tensor.strides},
          output);
  if (is_dense(tensor) && storage_size(tensor) == count_of(tensor.shape)) return true;
  for_each_element(tensor, [&](int64_t at) { write_run(tensor, data_.data(), at, 1); });
  return data_digest() == data_digest_;
}

std::optional<Fault> Slot::fault_at(const void* address) const {
  const std::pair<const GuardedBuffer*, Fault::Part> parts[] = {{&data_, Fault::Part::kData},
                                                                {&shape_, Fault::Part::kShape},
                                                                {&strides_, Fault::Part::kStrides}};
  for (const auto& [buffer, part] : parts) {
    const std::optional<int64_t> at = buffer->offset_of(address);
    if (!at) continue;
    const auto size = static_cast<int64_t>(buffer->size());
    // Past the guard, the access is as likely to have started from another tensor.
    if (*at > size + static_cast<int64_t>(kDataLimits.guard))
      return Fault{Fault::Type::kWildAccess};
    // A copy may start with a whole vector that reaches just outside.
    const bool freed = sealed_ && buffer->is_in_its_pages(address);
    return Fault{.type = freed ? Fault::Type::kUseAfterRelease : Fault::Type::kStrayAccess,
                 .part = part,
                 .offset = *at,
                 .size = size};
  }
  return std::nullopt;
}

void Slot::release() {
  data_.release();
  if (mirror_) mirror_->release();
}

}  // namespace tensorvet
