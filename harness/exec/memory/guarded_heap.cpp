#include "exec/memory/guarded_heap.hpp"

#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <utility>

#include "core/verdicts/poison.hpp"
#include "exec/memory/guarded.hpp"

/// Only a worker defines this symbol.
#pragma weak tensorvet_heap_hooks

namespace tensorvet {
namespace {

constexpr size_t kKiB = 1 << 10;
constexpr size_t kMiB = 1 << 20;
/// Inaccessible, before the first place and after the last.
constexpr size_t kOuterGuardBytes = 4096 * kMiB;
/// Poison makes all of a block resident, where its owner might have touched little of it.
constexpr size_t kMaxLiveBytes = 1024 * kMiB;
/// A freed block up to this size keeps its memory, which saves the next one the page faults.
constexpr size_t kResidentBytes = 16 * kKiB;
/// A loop that allocates in each turn must leave some of the call's blocks for what follows it.
constexpr uint16_t kBlocksPerSite = 32;
/// For Placement::few_small_blocks. Libraries align their tensors, so those never count as small.
constexpr size_t kSmallBytes = kKiB;
constexpr size_t kFewBlocks = 16;
constexpr size_t kBulkBlocks = 512;
/// So many blocks that earlier calls have kept are inspected after each call, the latest ones.
constexpr size_t kInspectedSurvivors = 64;
/// Each watched access costs two signals. After this many, watched pages stay accessible.
constexpr size_t kMaxSteps = 100'000;

GuardedHeap* process_heap = nullptr;

/// A place takes up to three mappings, and half of those that the system allows are left to others.
size_t affordable_blocks() {
  size_t mappings = 65530;
  std::ifstream("/proc/sys/vm/max_map_count") >> mappings;
  return mappings / 6;
}

uint16_t site_of(const void* caller, const void* frame, size_t size) {
  uint64_t hash = size;
  for (const void* const address : {caller, frame}) {
    hash = (hash * 31 + reinterpret_cast<uintptr_t>(address)) * 0x9E3779B97F4A7C15;
  }
  return static_cast<uint16_t>(hash >> 48);
}

}  // namespace

int64_t GuardedHeap::Block::offset_of(const void* address) const {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) -
                              reinterpret_cast<uintptr_t>(data));
}

bool GuardedHeap::Block::is_on_its_pages(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(pages) < page_bytes;
}

GuardedHeap::Damage GuardedHeap::Block::damage_at(int64_t offset) const {
  return {{.type = Fault::Type::kStrayAccess,
           .tensor = Fault::kHeapBlock,
           .part = live ? Fault::Part::kData : Fault::Part::kFreed,
           .offset = offset,
           .size = static_cast<int64_t>(size)},
          origin};
}

std::optional<GuardedHeap::Damage> GuardedHeap::Block::inspect() const {
  const auto before = static_cast<size_t>(data - pages);
  const std::byte* from = data + size;
  std::optional<size_t> at = first_other_than(from, page_bytes - before - size, poison);
  if (!at) at = first_other_than(from = pages, before, poison);
  if (!at) return std::nullopt;
  Damage damage = damage_at(offset_of(from + *at));
  damage.fault.access = Fault::Access::kWrite;
  return damage;
}

void GuardedHeap::Block::protect_edges(int protection) const {
  if (data != pages) mprotect(pages, page_size(), protection);
  if (data + size != pages + page_bytes) {
    mprotect(pages + page_bytes - page_size(), page_size(), protection);
  }
}

GuardedHeap::Block* GuardedHeap::SizeClass::take() {
  if (blocks.size() < places && freed.size() <= quarantine) {
    std::byte* const pages = begin + blocks.size() * stride + stride / 4;
    // Any advice keeps this page a mapping of its own. Splitting one off to open it, and merging
    // it again, would double the cost of a block.
    madvise(pages, page_size(), MADV_RANDOM);
    return &blocks.emplace_back(Block{pages});
  }
  if (freed.empty()) return nullptr;
  Block* const oldest = freed.front();
  freed.pop_front();
  return oldest;
}

GuardedHeap::GuardedHeap(TensorvetHeapHooks& hooks)
    : hooks_(hooks),
      size_classes_{
          SizeClass{64 * kKiB, 2 * kMiB, std::min<size_t>(8192, affordable_blocks()), 256, 2048},
          SizeClass{64 * kMiB, 128 * kMiB, 256, 16, 128}},
      sites_(size_t{std::numeric_limits<uint16_t>::max()} + 1) {
  reserved_bytes_ = 2 * kOuterGuardBytes;
  for (const SizeClass& size_class : size_classes_)
    reserved_bytes_ += size_class.places * size_class.stride;
  reservation_ = reserve_pages(reserved_bytes_);
  std::byte* next = reservation_ + kOuterGuardBytes;
  for (SizeClass& size_class : size_classes_) {
    size_class.begin = std::exchange(next, next + size_class.places * size_class.stride);
    size_class.blocks.reserve(size_class.places);
  }
  prepare_tracing();
  find_exempt_code();
}

GuardedHeap::~GuardedHeap() { munmap(reservation_, reserved_bytes_); }

/// The harness itself, the loader, and the unwinder, which allocates while it holds its lock.
void GuardedHeap::find_exempt_code() {
  const auto visit = [](dl_phdr_info* module, size_t, void* data) {
    const bool by_name = module->dlpi_addr == getauxval(AT_BASE) ||
                         std::strstr(module->dlpi_name, "/libgcc_s.so") != nullptr;
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      const Range code{module->dlpi_addr + segment.p_vaddr, segment.p_memsz};
      if (by_name || reinterpret_cast<uintptr_t>(&site_of) - code.begin < code.size) {
        static_cast<std::vector<Range>*>(data)->push_back(code);
      }
    }
    return 0;
  };
  dl_iterate_phdr(visit, &exempt_);
}

GuardedHeap* GuardedHeap::of_process() {
  if (process_heap || !tensorvet_heap_hooks || !tensorvet_heap_hooks()) return process_heap;
  TensorvetHeapHooks& hooks = *tensorvet_heap_hooks();
  // It is never destroyed, since a library may free its blocks as the process ends.
  process_heap = new GuardedHeap(hooks);
  hooks.allocate = [](size_t size, size_t alignment, bool zeroed, const void* caller) {
    return process_heap->allocate(size, alignment, zeroed, caller);
  };
  hooks.release = [](void* block) { process_heap->release(block); };
  hooks.size_of = [](const void* block) { return process_heap->size_of(block); };
  hooks.begin = reinterpret_cast<uintptr_t>(process_heap->reservation_);
  hooks.size = process_heap->reserved_bytes_;
  pthread_atfork([] { process_heap->mutex_.lock(); }, [] { process_heap->mutex_.unlock(); },
                 [] {
                   process_heap->hooks_.guarding = false;
                   process_heap->mutex_.unlock();
                 });
  return process_heap;
}

void GuardedHeap::renew_limits() {
  const std::lock_guard lock(mutex_);
  ++call_;
  // The first few of so many blocks only set a call up, so that caller now gets none.
  std::array<SmallBlocks, kCallers> next{};
  auto* kept = next.data();
  for (const SmallBlocks& of : small_blocks_) {
    if (of.given > kBulkBlocks) *kept++ = {of.caller, kFewBlocks};
  }
  small_blocks_ = next;
  for (SizeClass& size_class : size_classes_) size_class.given = 0;
}

void GuardedHeap::begin_call(Placement placement) {
  renew_limits();
  const std::lock_guard lock(mutex_);
  placement_ = placement;
  steps_ = 0;
  largest_request_ = 0;
  for (Block* const block : recent_) watch_if_wanted(*block);
  __atomic_store_n(&hooks_.guarding, true, __ATOMIC_RELAXED);
}

std::optional<GuardedHeap::Damage> GuardedHeap::end_call() {
  __atomic_store_n(&hooks_.guarding, false, __ATOMIC_RELAXED);
  const std::lock_guard lock(mutex_);
  std::erase_if(recent_, [](const Block* block) { return !block->live; });
  // A place that was used again is listed twice.
  std::ranges::sort(recent_, {}, &Block::number);
  recent_.erase(std::unique(recent_.begin(), recent_.end()), recent_.end());
  for (Block* const block : recent_) {
    if (!block->is_page_aligned || block->watched) inspect(*block);
  }
  if (recent_.size() > kInspectedSurvivors) {
    recent_.erase(recent_.begin(), recent_.end() - kInspectedSurvivors);
  }
  placement_ = {};
  watched_size_.reset();
  trace_ = nullptr;
  return std::exchange(damage_, std::nullopt);
}

/// Mends the poison, so that one write is reported once.
void GuardedHeap::inspect(Block& block) {
  if (block.watched) block.protect_edges(PROT_READ | PROT_WRITE);
  block.watched = false;
  const std::optional<Damage> damage = block.inspect();
  if (!damage) return;
  if (!damage_) damage_ = damage;
  std::fill(block.pages, block.data, std::byte{block.poison});
  std::fill(block.data + block.size, block.pages + block.page_bytes, std::byte{block.poison});
}

GuardedHeap::Block* GuardedHeap::admit(size_t size, uint16_t site) {
  const auto size_class =
      std::ranges::find_if(size_classes_, [&](auto& s) { return size <= s.capacity; });
  const std::lock_guard lock(mutex_);
  if (size_class == size_classes_.end() || size_class->given >= size_class->blocks_per_call)
    return nullptr;
  SiteCounts& counts = sites_[site];
  if (std::exchange(counts.call, call_) != call_) counts.given = 0;
  // Where room is short, a site that has kept a block is most likely filling a cache.
  const bool keeps = counts.live > counts.given && 2 * size_class->live() > size_class->places;
  if (keeps || counts.given >= kBlocksPerSite || live_bytes_ + size > kMaxLiveBytes) return nullptr;
  Block* const block = size_class->take();
  if (!block) return nullptr;
  ++size_class->given;
  ++counts.given;
  block->site = site;
  return block;
}

/// Every `new` has the same caller, so those leave room for the arrays of NumPy and for C code.
bool GuardedHeap::is_one_too_many(const void* caller) {
  const std::lock_guard lock(mutex_);
  const auto own = std::ranges::find_if(
      small_blocks_, [&](const SmallBlocks& of) { return !of.caller || of.caller == caller; });
  if (own == small_blocks_.end()) return true;
  own->caller = caller;
  return own->given++ >= kFewBlocks;
}

void* GuardedHeap::allocate(size_t size, size_t alignment, bool zeroed, const void* caller) {
  const auto has_caller = [&](Range code) {
    return reinterpret_cast<uintptr_t>(caller) - code.begin < code.size;
  };
  if (size > largest_request_) largest_request_ = size;
  if (alignment > page_size() || std::ranges::any_of(exempt_, has_caller)) return nullptr;
  const bool is_small = size < kSmallBytes && alignment <= alignof(std::max_align_t);
  if (is_small && placement_.few_small_blocks && is_one_too_many(caller)) return nullptr;
  Block* const block = admit(size, site_of(caller, __builtin_frame_address(0), size));
  if (!block) return nullptr;
  // Not under the lock: the unwinder waits for the loader, which may be waiting to free a block.
  Origin origin{const_cast<void*>(caller)};
  if (placement_.traces_allocations) backtrace(origin.data(), kFrames);
  if (trace_ && size == traced_.size && origin == traced_.origin) {
    if (Trace* const trace = trace_.exchange(nullptr)) take_trace(*trace);
  }

  const std::lock_guard lock(mutex_);
  const size_t page_bytes = (size + page_size() - 1) & -page_size();
  if (mprotect(block->pages, page_bytes, PROT_READ | PROT_WRITE) != 0) {
    size_classes_[size > size_classes_[0].capacity].freed.push_back(block);
    return nullptr;
  }
  const size_t before = placement_.front ? 0 : (page_bytes - size) & -alignment;
  block->page_bytes = page_bytes;
  block->data = block->pages + before;
  block->size = size;
  block->number = next_number_++;
  block->poison = (placement_.front ? kSmallPoisons : kHeapPoisons)[placement_.other_poison];
  block->is_page_aligned = alignment == page_size();
  block->origin = origin;
  block->live = true;
  std::memset(block->pages, block->poison, before);
  std::memset(block->data + size, block->poison, page_bytes - before - size);
  // The pages of a large block are new, and zeros cost nothing there.
  if (!zeroed || size <= size_classes_[0].capacity) {
    std::memset(block->data, zeroed ? 0 : kHeapPoisons[placement_.other_poison], size);
  }
  ++sites_[block->site].live;
  ++live_blocks_;
  live_bytes_ += size;
  recent_.push_back(block);
  watch_if_wanted(*block);
  return block->data;
}

const GuardedHeap::Block* GuardedHeap::block_at(const void* address) const {
  for (const SizeClass& size_class : size_classes_) {
    const size_t index =
        (reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(size_class.begin)) /
        size_class.stride;
    if (index < size_class.blocks.size()) return &size_class.blocks[index];
  }
  return nullptr;
}

GuardedHeap::Block* GuardedHeap::block_at(const void* address) {
  return const_cast<Block*>(std::as_const(*this).block_at(address));
}

size_t GuardedHeap::size_of(const void* pointer) {
  const std::lock_guard lock(mutex_);
  const Block* const block = block_at(pointer);
  return block && block->live && block->data == pointer ? block->size : 0;
}

void GuardedHeap::release(void* pointer) {
  std::unique_lock lock(mutex_);
  Block* const block = block_at(pointer);
  if (!block || !block->live || block->data != pointer) {
    if (block) {
      bad_release_ = block->damage_at(block->offset_of(pointer));
      bad_release_->fault.access = Fault::Access::kFree;
    }
    lock.unlock();
    std::abort();
  }
  inspect(*block);
  block->live = false;
  mprotect(block->pages, block->page_bytes, PROT_NONE);
  if (block->size > kResidentBytes) madvise(block->pages, block->page_bytes, MADV_DONTNEED);
  --sites_[block->site].live;
  --live_blocks_;
  live_bytes_ -= block->size;
  size_classes_[block->size > size_classes_[0].capacity].freed.push_back(block);
}

std::optional<GuardedHeap::Damage> GuardedHeap::fault_at(const void* address) const {
  if (reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(reservation_) >=
      reserved_bytes_) {
    return std::nullopt;
  }
  const Block* nearest = block_at(address);
  const auto distance = [&](const Block& block) {
    const int64_t offset = block.offset_of(address);
    return offset < 0 ? -offset : offset + 1 - static_cast<int64_t>(block.size);
  };
  if (nearest && nearest->live && distance(*nearest) <= 0) return std::nullopt;
  // An access far from a freed block has more likely strayed from one that is in use.
  if (!nearest || (!nearest->live && distance(*nearest) > static_cast<int64_t>(page_size()))) {
    nearest = nullptr;
    for (const SizeClass& size_class : size_classes_) {
      for (const Block& block : size_class.blocks) {
        if (block.live && (!nearest || distance(block) < distance(*nearest))) nearest = &block;
      }
    }
  }
  if (!nearest) return Damage{{Fault::Type::kWildAccess}};
  return nearest->damage_at(nearest->offset_of(address));
}

int GuardedHeap::watched_protection() const { return watched_size_ ? PROT_READ : PROT_NONE; }

void GuardedHeap::watch_if_wanted(Block& block) {
  const bool wanted = watched_size_ ? block.size == *watched_size_
                                    : placement_.watch == Placement::Watch::kHeapReads;
  if (!kCanStep || !wanted || !block.live || steps_ > kMaxSteps) return;
  block.watched = true;
  block.protect_edges(watched_protection());
}

bool GuardedHeap::is_watched(const void* address) const {
  const Block* const block = block_at(address);
  return block && block->watched && block->is_on_its_pages(address);
}

void GuardedHeap::open_page(const void* address) {
  const Block* const block = block_at(address);
  mprotect(block->pages, block->page_bytes, PROT_READ | PROT_WRITE);
  const size_t step = steps_++;
  if (step <= kMaxSteps) opened_[step % opened_.size()] = block;
}

std::optional<GuardedHeap::Damage> GuardedHeap::close_pages() {
  for (std::atomic<const Block*>& entry : opened_) {
    const Block* const block = entry.exchange(nullptr);
    if (!block || !block->watched) continue;
    if (watched_size_) {
      if (const std::optional<Damage> damage = block->inspect()) return damage;
    }
    block->protect_edges(watched_protection());
  }
  return std::nullopt;
}

std::vector<GuardedHeap::Survivor> GuardedHeap::survivors(uint64_t first) const {
  const std::lock_guard lock(mutex_);
  std::vector<Survivor> found;
  for (const SizeClass& size_class : size_classes_) {
    for (const Block& block : size_class.blocks) {
      if (block.live && block.number >= first) {
        found.push_back({block.number, block.size, block.origin});
      }
    }
  }
  std::ranges::sort(found, {}, &Survivor::number);
  return found;
}

bool GuardedHeap::is_crowded() const {
  const std::lock_guard lock(mutex_);
  return 2 * live_bytes_ > kMaxLiveBytes ||
         std::ranges::any_of(size_classes_,
                             [](const SizeClass& s) { return 2 * s.live() > s.places; });
}

bool GuardedHeap::is_full() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(size_classes_,
                             [](const SizeClass& s) { return s.live() == s.places; });
}

void GuardedHeap::trace_allocation(const Survivor& like, Trace& trace) {
  traced_ = like;
  trace_ = &trace;
}

}  // namespace tensorvet
