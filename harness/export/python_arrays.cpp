#include "export/python_arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"

namespace tensorvet {
namespace {

/// A list of up to this many values is written out, whatever its pattern.
constexpr int64_t kShortList = 8;
/// Filled or seeded storage of up to this many elements is written out if its gaps are poisoned.
constexpr int64_t kMaxPoisoned = 4096;

constexpr std::string_view kSeeded =
    R"(def seeded(count, seed, low, high):  # The same pseudo-random values in every run.
    h = (np.arange(count, dtype=np.uint64) + np.uint64((1 + (seed << 40)) % 2**64)) * np.uint64(0x9E3779B97F4A7C15)
    return low + (high - low) * ((h ^ h >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(56)) / 255

)";

constexpr std::string_view kGuarded =
    R"(def guarded(size):  # Bytes that {} at an inaccessible page, so that a stray access crashes.
    guard, pages = 1 << 34, size + -size % mmap.PAGESIZE
    memory = mmap.mmap(-1, pages + 2 * guard, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
    start = np.frombuffer(memory, np.uint8).ctypes.data
    for address in (start, start + guard + pages):
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(guard), 0)
    return np.frombuffer(memory, np.uint8, size, {})

)";

/// The values of a tensor's storage: one for all or an expression for all, and then exceptions.
struct Contents {
  std::string scalar;
  std::string sequence;
  std::map<int64_t, std::string> exceptions;
};

class ArrayWriter {
 public:
  ArrayWriter(std::string_view name, const Tensor& tensor, ArrayStyle style)
      : name_(name),
        tensor_(tensor),
        style_(style),
        size_(storage_size(tensor)),
        dtype_(python_dtype(tensor.dtype, style.module)) {}

  std::string statements(bool shaped) const {
    const Contents values = contents();
    std::string text;
    std::string flat = allocation();
    const bool is_whole = flat.empty() && values.exceptions.empty();
    if (is_whole && shaped && is_plain_view() && !values.scalar.empty()) {
      return fmt::format("{} = {}\n", name_, full(tensor_.shape, values.scalar));
    }
    if (flat.empty()) {
      flat = values.scalar.empty() ? array(values.sequence) : full({size_}, values.scalar);
    } else if (size_ != 0 && !is_sparse(tensor_)) {
      text = fmt::format("{}[:] = {}\n", name_,
                         values.scalar.empty() ? array(values.sequence) : values.scalar);
    }
    if (!values.exceptions.empty()) {
      Dims places;
      std::vector<std::string> items;
      for (const auto& [at, item] : values.exceptions) places.push_back(at), items.push_back(item);
      text += fmt::format("{}[[{}]] = {}\n", name_, fmt::join(places, ", "), array(list(items)));
    }
    if (text.empty()) return fmt::format("{} = {}\n", name_, shaped ? view(flat) : flat);
    text.insert(0, fmt::format("{} = {}\n", name_, flat));
    return shaped ? text + fmt::format("{} = {}\n", name_, view(name_)) : text;
  }

 private:
  bool is_torch() const { return style_.module == "torch"; }
  bool is_plain_view() const {
    return tensor_.strides == dense_strides(tensor_.shape) && size_ == count_of(tensor_.shape);
  }

  std::string keywords() const {
    return fmt::format("dtype={}{}", dtype_, style_.on_cuda ? ", device=\"cuda\"" : "");
  }
  std::string full(const Dims& shape, const std::string& value) const {
    return fmt::format("{}.full({}, {}, {})", style_.module, python_tuple(shape), value,
                       keywords());
  }
  std::string array(const std::string& sequence) const {
    return fmt::format("{}({}, {})", is_torch() ? "torch.tensor" : "np.array", sequence,
                       keywords());
  }
  static std::string list(const std::vector<std::string>& items) {
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  std::string view(std::string_view flat) const {
    const std::string shape = python_tuple(tensor_.shape);
    if (is_plain_view()) return fmt::format("{}.reshape{}", flat, shape == "()" ? "(())" : shape);
    if (is_torch()) {
      return fmt::format("{}.as_strided({}, {}, {})", flat, shape, python_tuple(tensor_.strides),
                         tensor_.origin());
    }
    std::vector<std::string> steps;
    for (const int64_t stride : tensor_.strides) {
      steps.push_back(fmt::format("{:.0f}", static_cast<Number>(stride) * size_of(tensor_.dtype)));
    }
    return fmt::format("np.lib.stride_tricks.as_strided({}{}, {}, {})", flat,
                       tensor_.origin() == 0 ? "" : fmt::format("[{}:]", tensor_.origin()), shape,
                       list(steps));
  }

  /// An expression for storage that has no values yet. Empty where any memory will do.
  std::string allocation() const {
    const int64_t bytes = storage_bytes(tensor_);
    std::string raw;
    if (style_.on_cuda) return raw;
    if (size_ == 0 && (is_torch() || style_.memory != ArrayMemory::kGuarded)) return raw;
    if (style_.memory == ArrayMemory::kGuarded) {
      raw = fmt::format("guarded({})", bytes);
    } else if (is_sparse(tensor_)) {
      // 0x4000 is MAP_NORESERVE, which Python names only from 3.13 on.
      raw = fmt::format("np.frombuffer(mmap.mmap(-1, {}, mmap.MAP_PRIVATE | 0x4000), np.uint8)",
                        bytes);
    } else if (style_.memory == ArrayMemory::kAligned) {
      raw = fmt::format(
          "(block := np.full({0} + 2 * 4096, 255, np.uint8))[-block.ctypes.data % 4096:][:{0}]",
          bytes);
    } else if (style_.memory == ArrayMemory::kPadded) {
      raw = fmt::format("np.full({} + 2 * 4096, 255, np.uint8)[4096:-4096]", bytes);
    } else {
      return raw;
    }
    return fmt::format("{}.view({})", is_torch() ? "torch.from_numpy(" + raw + ")" : raw, dtype_);
  }

  std::string component(Number value) const {
    const DType dtype = tensor_.dtype;
    const bool shortens = is_float(component_of(dtype)) && std::isfinite(value);
    return python_exact(dtype, shortens ? shortest(dtype, value) : value, style_.module);
  }
  std::string element(int64_t at) const {
    if (!is_complex(tensor_.dtype)) return component(tensor_.at(at));
    return fmt::format("complex({}, {})", component(tensor_.at(at)), component(tensor_.at(at, 1)));
  }

  Contents contents() const {
    const DType dtype = tensor_.dtype;
    Contents values;
    if (size_ == 0 || is_sparse(tensor_)) {
      for_each_element(tensor_, [&](int64_t at) { values.exceptions[at] = element(at); });
      values.scalar = "0";
      return values;
    }
    const bool literal = tensor_.storage == Tensor::Storage::kLiteral;
    const bool poisons = style_.front && !is_plain_view() && (literal || size_ <= kMaxPoisoned) &&
                         count_of(tensor_.shape) <= size_ * kMaxPoisoned;
    if (!poisons && tensor_.storage == Tensor::Storage::kFill) return {.scalar = element(0)};
    if (!poisons && !literal) {
      const RandomData& random = tensor_.random;
      return {.sequence =
                  fmt::format("seeded({}, {}, {}, {}){}", size_ * components_of(dtype), random.seed,
                              random.low, random.high, is_complex(dtype) ? ".view(complex)" : "")};
    }
    const Bytes poison(size_of(dtype), std::byte{0xFF});
    std::vector<std::string> items(size_, component(load(dtype, poison.data(), 0)));
    if (poisons) for_each_element(tensor_, [&](int64_t at) { items[at] = element(at); });
    bool counts_up = size_ > kShortList && !poisons && !is_complex(dtype);
    std::map<std::string, int64_t> uses;
    for (int64_t at = 0; at < size_; ++at) {
      ++uses[poisons ? items[at] : items[at] = element(at)];
      counts_up &= tensor_.at(at) == narrowed(dtype, static_cast<Number>(at));
    }
    const auto& [commonest, count] =
        *std::ranges::max_element(uses, {}, [](const auto& use) { return use.second; });
    if (counts_up) return {.sequence = fmt::format("np.arange({})", size_)};
    if (count < size_ && (size_ <= kShortList || count < size_ * 3 / 4)) {
      return {.sequence = list(items)};
    }
    values.scalar = commonest;
    for (int64_t at = 0; at < size_; ++at) {
      if (items[at] != commonest) values.exceptions[at] = items[at];
    }
    return values;
  }

  std::string_view name_;
  const Tensor& tensor_;
  ArrayStyle style_;
  int64_t size_;
  std::string dtype_;
};

}  // namespace

std::string python_tuple(const Dims& dims) {
  return fmt::format("({}{})", fmt::join(dims, ", "), dims.size() == 1 ? "," : "");
}

std::string python_exact(DType dtype, Number value, std::string_view module) {
  if (std::isnan(value)) return fmt::format("{}.nan", module);
  if (std::isinf(value)) return fmt::format("{}{}.inf", value < 0 ? "-" : "", module);
  if (!is_float(component_of(dtype))) return fmt::format("{:.0f}", value + 0);
  const std::string text = fmt::format("{}", static_cast<double>(value));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string python_dtype(DType dtype, std::string_view module) {
  if (module == "np" && dtype == DType::kBFloat16) return "ml_dtypes.bfloat16";
  if (module == "np" && dtype == DType::kBool) return "np.bool_";
  return fmt::format("{}.{}", module, name_of(dtype));
}

std::string storage_statements(std::string_view name, const Tensor& tensor, ArrayStyle style) {
  return ArrayWriter(name, tensor, style).statements(false);
}

std::string array_statements(std::string_view name, const Tensor& tensor, ArrayStyle style) {
  return ArrayWriter(name, tensor, style).statements(true);
}

std::string array_helpers(std::string_view code, bool front) {
  std::string text(code.find("seeded(") == std::string::npos ? "" : kSeeded);
  if (code.find("guarded(") == std::string::npos) return text;
  return text +
         fmt::format(kGuarded, front ? "start" : "end", front ? "guard" : "guard + pages - size");
}

}  // namespace tensorvet
