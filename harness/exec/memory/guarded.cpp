#include "exec/memory/guarded.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>

#include "core/error.hpp"

namespace tensorvet {
namespace {

/// Up to this much stays resident between calls.
constexpr size_t kKeptBytes = size_t{6} << 20;
constexpr size_t kSmallestPage = 4096;

[[noreturn]] void fail(const char* action) {
  throw SetupError(std::string("cannot ") + action + " guarded memory: " + std::strerror(errno),
                   "guards need much address space, though little memory; raise `ulimit -v`");
}

}  // namespace

size_t page_size() {
  static const auto size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

std::byte* reserve_pages(size_t size) {
  void* const memory =
      mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) fail("reserve");
  return static_cast<std::byte*>(memory);
}

GuardedBuffer::GuardedBuffer(const Limits& limits)
    : limits_(limits), reservation_(reserve_pages(limits.capacity + 2 * limits.guard)) {
  window_ = data_ = reservation_ + limits.guard;
}

GuardedBuffer::~GuardedBuffer() { munmap(reservation_, limits_.capacity + 2 * limits_.guard); }

void GuardedBuffer::resize(size_t accessible) {
  if (accessible == accessible_) return;
  const auto [low, high] = std::minmax(accessible, accessible_);
  const int protection = accessible > accessible_ ? PROT_READ | PROT_WRITE : PROT_NONE;
  if (mprotect(window_ + low, high - low, protection) != 0) fail("open");
  accessible_ = accessible;
  used_ = std::max(used_, accessible);
}

std::byte* GuardedBuffer::place(size_t size, bool front, uint8_t poison, bool sparse,
                                size_t alignment) {
  size_ = size;
  poison_ = poison;
  margin_size_ = slack_ = 0;
  if (size == 0) return data_ = window_ - limits_.guard / 2;
  resize((size + page_size() - 1) / page_size() * page_size());
  if (size > kKeptBytes) madvise(window_, accessible_, sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  slack_ = front ? 0 : -size & (alignment - 1);
  data_ = front ? window_ : window_ + accessible_ - size - slack_;
  if (slack_ != 0) std::memset(data_ + size, poison, slack_);
  margin_size_ =
      std::min(accessible_ - size - slack_, limits_.margin * (page_size() / kSmallestPage));
  margin_ = front ? data_ + size : data_ - margin_size_;
  std::memset(margin_, poison, margin_size_);
  return data_;
}

void GuardedBuffer::protect(int protection) const { mprotect(window_, accessible_, protection); }

void GuardedBuffer::release() {
  if (accessible_ > kKeptBytes) discard();
}

std::vector<uint8_t> GuardedBuffer::touched_pages() const {
  // Where the system cannot tell, all count as touched.
  std::vector<uint8_t> flags(accessible_ / kSmallestPage, 1);
  const size_t pages = accessible_ / page_size();
  if (pages == flags.size()) {
    mincore(window_, accessible_, flags.data());
    return flags;
  }
  // An emulator with larger pages than its host's answers for the host's, and so writes more.
  constexpr uint8_t kUnwritten = 0x80;
  flags.back() = kUnwritten;
  mincore(window_, accessible_, flags.data());
  const size_t each = flags.back() == kUnwritten ? 1 : flags.size() / pages;
  for (size_t page = 0; page < pages; ++page) {
    flags[page] = std::ranges::max(std::span(flags).subspan(page * each, each));
  }
  flags.resize(pages);
  return flags;
}

void GuardedBuffer::discard() {
  if (used_ == 0) return;
  // A new mapping also frees the page tables, which a sparse array leaves scattered.
  if (mmap(window_, used_, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
           0) == MAP_FAILED) {
    fail("release");
  }
  accessible_ = used_ = margin_size_ = slack_ = 0;
}

std::optional<int64_t> GuardedBuffer::damage() const {
  if (const auto at = first_other_than(data_ + size_, slack_, poison_)) return size_ + *at;
  const std::optional<size_t> at = first_other_than(margin_, margin_size_, poison_);
  if (!at) return std::nullopt;
  return margin_ + *at - data_;
}

std::optional<int64_t> GuardedBuffer::offset_of(const void* address) const {
  const auto at = reinterpret_cast<uintptr_t>(address);
  if (at - reinterpret_cast<uintptr_t>(reservation_) >= limits_.capacity + 2 * limits_.guard) {
    return std::nullopt;
  }
  return static_cast<int64_t>(at - reinterpret_cast<uintptr_t>(data_));
}

std::optional<size_t> first_other_than(const std::byte* bytes, size_t size, uint8_t value) {
  const auto same = [value](std::byte byte) { return byte == std::byte{value}; };
  // All bytes are equal if the array equals itself shifted by one, which memcmp tells fastest.
  if (size == 0 || (same(bytes[0]) && std::memcmp(bytes, bytes + 1, size - 1) == 0)) return {};
  return static_cast<size_t>(std::find_if_not(bytes, bytes + size, same) - bytes);
}

}  // namespace tensorvet
