#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

namespace tensorvet {

/// The source of a generator's decisions. Zero always leads to the plainest alternative, so a
/// source that has run dry finishes with a small valid case.
class Choices {
 public:
  virtual ~Choices() = default;

  /// A number in [0, count).
  virtual uint64_t below(uint64_t count) = 0;

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(below(static_cast<uint64_t>(high - low) + 1));
  }
  bool one_in(uint64_t count) { return below(count) == count - 1; }
  bool percent(uint64_t share) { return below(100) >= 100 - share; }
  int sign() { return one_in(2) ? -1 : 1; }
  /// A number in [0, 1) with a full double significand.
  double unit() { return static_cast<double>(below(uint64_t{1} << 53)) * 0x1p-53; }

  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  template <class T>
  T weighted(std::initializer_list<std::pair<uint64_t, T>> items) {
    uint64_t total = 0;
    for (const auto& item : items) total += item.first;
    uint64_t ticket = below(total);
    const auto* item = items.begin();
    for (; ticket >= item->first; ++item) ticket -= item->first;
    return item->second;
  }
};

/// SplitMix64. The standard distributions differ between C++ libraries, and a seed must give the
/// same cases everywhere.
class SeededChoices final : public Choices {
 public:
  explicit SeededChoices(uint64_t seed, uint64_t stream = 0) : state_(seed) {
    state_ = next() ^ stream;
    state_ = next();
  }

  uint64_t below(uint64_t count) override {
    return static_cast<uint64_t>((static_cast<__uint128_t>(next()) * count) >> 64);
  }

 private:
  uint64_t next() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15ULL;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    return z ^ (z >> 31);
  }

  uint64_t state_;
};

/// Decisions read from a fuzzer's input, each from as few bytes as it needs.
class ByteChoices final : public Choices {
 public:
  explicit ByteChoices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  uint64_t below(uint64_t count) override {
    uint64_t value = 0;
    for (uint64_t rest = count - 1; rest != 0 && !bytes_.empty(); rest >>= 8) {
      value = value << 8 | bytes_.front();
      bytes_ = bytes_.subspan(1);
    }
    return value % count;
  }

 private:
  std::span<const uint8_t> bytes_;
};

}  // namespace tensorvet
