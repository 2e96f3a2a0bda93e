#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace tensorvet {

/// Whether the fault handler can let a thread run one instruction.
#ifdef __x86_64__
inline constexpr bool kCanStep = true;
#else
inline constexpr bool kCanStep = false;
#endif

/// Memory for one array at a time, flush against inaccessible pages on one side. The rest of its
/// first or last page is poisoned. Reusing the mapping makes this nearly free.
class GuardedBuffer {
 public:
  struct Limits {
    size_t capacity;
    /// Inaccessible address space on each side.
    size_t guard;
    /// How much of the rest of the page is poisoned and checked, for each 4 KiB of a page's size.
    size_t margin;
  };

  explicit GuardedBuffer(const Limits& limits);
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer();

  /// Makes room for `size` bytes and returns their address, which for 0 bytes is inaccessible. A
  /// `sparse` array has only the pages backed that get touched. Poison fills what `alignment`
  /// leaves between the array and its guard.
  std::byte* place(size_t size, bool front, uint8_t poison, bool sparse = false,
                   size_t alignment = 1);
  /// Sets the protection of the array's pages, as mprotect() takes it. Safe in a signal handler.
  void protect(int protection) const;
  /// Gives the pages of a large array back to the system.
  void release();
  /// Gives all pages back, so that the next array starts as zeros.
  void discard();
  /// For each of the array's pages: 1 if anything has read or written it, and otherwise 0.
  std::vector<uint8_t> touched_pages() const;
  /// How far into its first page the array starts.
  size_t lead() const { return static_cast<size_t>(data_ - window_); }

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  /// The offset from data() of a poisoned byte that has changed.
  std::optional<int64_t> damage() const;
  /// The offset from data() of an address, if it is in this buffer's guards or pages.
  std::optional<int64_t> offset_of(const void* address) const;
  bool is_in_its_pages(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(window_) <
           accessible_;
  }

 private:
  void resize(size_t accessible);

  Limits limits_;
  std::byte* reservation_;
  std::byte* window_;
  size_t accessible_ = 0;
  /// The most that was accessible since the pages were last given back.
  size_t used_ = 0;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  std::byte* margin_ = nullptr;
  size_t margin_size_ = 0;
  size_t slack_ = 0;
  uint8_t poison_ = 0;
};

size_t page_size();
/// Maps inaccessible address space that takes no memory. Throws SetupError.
std::byte* reserve_pages(size_t size);

/// The index of the first of `size` bytes that is not `value`.
std::optional<size_t> first_other_than(const std::byte* bytes, size_t size, uint8_t value);

}  // namespace tensorvet
