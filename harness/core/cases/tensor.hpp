#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/cases/dtype.hpp"

namespace tensorvet {

using Dims = std::vector<int64_t>;
using Bytes = std::vector<std::byte>;

inline constexpr size_t kMaxRank = 32;
/// The most memory that a tensor may span, and the most elements that it may have with data.
inline constexpr int64_t kMaxSpanBytes = int64_t{32} << 30;
inline constexpr int64_t kMaxElements = int64_t{1} << 33;

/// A tensor that spans more is vast: writing, reading or copying all of it takes too long for a
/// generated case.
inline constexpr int64_t kVastBytes = int64_t{256} << 20;

/// Seeded data: each component is one of 256 evenly spaced levels, picked by a hash of its index.
struct RandomData {
  uint64_t seed = 0;
  double low = 0;
  double high = 1;

  uint8_t level(int64_t component) const {
    uint64_t h = (static_cast<uint64_t>(component) + 1 + (seed << 40)) * 0x9E3779B97F4A7C15ULL;
    h ^= h >> 32;
    return static_cast<uint8_t>((h * 0xD6E8FEB86659FD93ULL) >> 56);
  }
  double value_of(int level) const { return low + (high - low) * level / 255; }
  bool operator==(const RandomData&) const = default;
};

/// A DLPack descriptor together with the memory behind it, as a value.
struct Tensor {
  enum class Storage : uint8_t { kNone, kLiteral, kFill, kRandom };

  DType dtype = DType::kFloat32;
  Dims shape;
  /// One for each axis, in elements. Dense row-major where `null_strides` is set.
  Dims strides;
  bool null_strides = false;
  int64_t byte_offset = 0;

  Storage storage = Storage::kNone;
  /// Memory from the data pointer on (kLiteral), or the one repeated element (kFill).
  Bytes data;
  RandomData random;

  /// These two differ from their defaults only in descriptors without data.
  uint16_t lanes = 1;
  bool on_cuda = false;

  /// The .npy file that it was read from, and may since have stopped matching. It is no part of the
  /// value.
  struct Source {
    struct File {
      std::string path;
      size_t fingerprint;
    };
    std::shared_ptr<const File> file;

    bool operator==(const Source&) const { return true; }
  };
  Source source;

  size_t rank() const { return shape.size(); }
  bool empty() const;
  /// The storage index of the first element.
  int64_t origin() const {
    return byte_offset == 0 ? 0 : byte_offset / static_cast<int64_t>(size_of(dtype));
  }
  /// A component of the element at a storage index.
  template <class Real = Number>
  Real at(int64_t storage_index, int component = 0) const {
    // The oracle spends much of its time here, and most of that on float32.
    if (dtype != DType::kFloat32 || storage == Storage::kFill) {
      return any_at<Real>(storage_index, component);
    }
    if (storage != Storage::kLiteral) {
      return static_cast<float>(random.value_of(random.level(storage_index)));
    }
    float value = 0;
    std::memcpy(&value, data.data() + storage_index * 4, sizeof value);
    return value;
  }
  template <class Real>
  Real any_at(int64_t storage_index, int component) const;
  /// The storage index of the element that comes `flat`-th in row-major order.
  int64_t locate(int64_t flat) const;

  bool operator==(const Tensor&) const = default;
};

/// The element count, or nothing if an extent is negative or the count passes int64.
std::optional<int64_t> checked_count(const Dims& shape);
/// The element count of a shape that is known to have one.
int64_t count_of(const Dims& shape);
/// Row-major strides. An empty axis counts as 1, and products past int64 wrap.
Dims dense_strides(const Dims& shape);
/// Whether row-major order is memory order, ignoring the strides that address nothing.
bool is_dense(const Tensor& tensor);
Dims unflatten(int64_t flat, const Dims& shape);

/// The lowest and highest storage index that a non-empty tensor addresses.
struct Reach {
  int64_t low;
  int64_t high;
};
/// Nothing if that arithmetic passes int64.
std::optional<Reach> reach_of(const Tensor& tensor);
/// Elements of memory behind the data pointer.
int64_t storage_size(const Tensor& tensor);
inline int64_t storage_bytes(const Tensor& tensor) {
  return storage_size(tensor) * static_cast<int64_t>(size_of(tensor.dtype));
}
/// Whether the elements are so few and far apart that only they are backed by real memory.
bool is_sparse(const Tensor& tensor);

/// Whether it has elements all through more than kVastBytes.
inline bool is_vast(const Tensor& tensor) {
  return tensor.storage != Tensor::Storage::kLiteral && storage_bytes(tensor) > kVastBytes &&
         !is_sparse(tensor);
}

/// Consecutive elements of a tensor's storage.
struct Run {
  int64_t first;
  int64_t count;
};
using Runs = std::vector<Run>;

/// Calls `visit(storage_index)` for each element, in row-major order.
template <class Visit>
void for_each_element(const Tensor& tensor, Visit visit) {
  if (tensor.empty()) return;
  int64_t index[kMaxRank];
  const auto rank = static_cast<int>(tensor.rank());
  for (int axis = 0; axis < rank; ++axis) index[axis] = 0;
  for (int64_t at = tensor.origin();;) {
    visit(at);
    int axis = rank - 1;
    for (; axis >= 0 && ++index[axis] == tensor.shape[axis]; --axis) {
      at -= (index[axis] - 1) * tensor.strides[axis];
      index[axis] = 0;
    }
    if (axis < 0) return;
    at += tensor.strides[axis];
  }
}

}  // namespace tensorvet
