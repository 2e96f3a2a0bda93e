#include "core/files/npy.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "core/error.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  DType dtype = DType::kBool;
  bool swapped = false;
  bool by_columns = false;
  Dims shape;
};

/// Reads the Python dict that describes an array.
class NpyHeaderReader {
 public:
  NpyHeaderReader(std::string_view text, bool as_bfloat16)
      : rest_(text), as_bfloat16_(as_bfloat16) {}

  NpyHeader read() && {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    for (require("{"); !skip("}"); rest_.starts_with('}') ? void() : require(",")) {
      const std::string_view key = quoted();
      if (std::erase(missing, key) == 0)
        fail("the key " + in_quotes(key) + " is unknown or repeated");
      require(":");
      if (key == "descr") read_dtype();
      if (key == "shape") read_shape();
      if (key == "fortran_order" && !skip("False")) {
        require("True");
        header_.by_columns = true;
      }
      skip("");
    }
    if (!missing.empty()) fail("it lacks the key " + in_quotes(missing[0]));
    return std::move(header_);
  }

 private:
  [[noreturn]] static void fail(const std::string& why) {
    throw SetupError("has a damaged header: " + why);
  }

  /// Skips blanks, and then `word` if it comes next.
  bool skip(std::string_view word) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void require(std::string_view word) {
    if (!skip(word)) fail(fmt::format("{} should come before {}", word, in_quotes(rest_)));
  }

  std::string_view quoted() {
    const std::string_view quote = skip("\"") ? "\"" : "'";
    if (quote == "'") require(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    require(quote);
    return text;
  }

  void read_dtype() {
    if (skip("[")) throw SetupError("holds records with fields; save each field as its own array");
    const std::string_view descr = quoted();
    const bool has_order = descr.find_first_of("<>|=") == 0;
    const std::string_view code = descr.substr(has_order ? 1 : 0);
    if (code.starts_with('O')) {
      throw SetupError("holds Python objects, which are never loaded; save an array of numbers");
    }
    header_.swapped = descr.starts_with(std::endian::native == std::endian::little ? '>' : '<');
    if (as_bfloat16_) {
      header_.dtype = DType::kBFloat16;
      if (code == "V2" || code == "u2" || code == "i2") return;
      throw SetupError(
          fmt::format("has the type {}, which holds no bits of bfloat16", in_quotes(descr)));
    }
    // In the order of DType.
    constexpr std::string_view kCodes[kValueDTypes] = {
        "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8", "c8", "c16"};
    const auto* const found = std::ranges::find(kCodes, code);
    if (code == "V2")
      throw SetupError(R"(holds raw pairs of bytes; say "dtype": "bfloat16" if they are that)");
    if (found == std::end(kCodes)) {
      throw SetupError(fmt::format("has the type {}, which is none of ours", in_quotes(descr)));
    }
    header_.dtype = static_cast<DType>(found - kCodes);
  }

  void read_shape() {
    for (require("("); !skip(")"); rest_.starts_with(')') ? void() : require(",")) {
      int64_t& extent = header_.shape.emplace_back();
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) fail("an extent is no count below 2^63");
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      skip("L");  // Python 2 wrote that.
      if (header_.shape.size() > kMaxRank) {
        throw SetupError(fmt::format("has more than the limit of {} axes", kMaxRank));
      }
    }
  }

  std::string_view rest_;
  bool as_bfloat16_;
  NpyHeader header_;
};

/// Takes the header's text off the front of a file.
std::string_view take_header(std::string_view& file) {
  if (file.starts_with("PK"))
    throw SetupError("is a zip archive such as .npz; save each array with numpy.save");
  if (!file.starts_with(kNpyMagic)) throw SetupError("does not start as a .npy file does");
  const auto take = [&](size_t size) {
    if (file.size() < size) throw SetupError("is cut short within its header");
    return std::exchange(file, file.substr(size)).substr(0, size);
  };
  const auto version = static_cast<uint8_t>(take(kNpyMagic.size() + 2)[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    throw SetupError(
        fmt::format("has version {} of the format, and only 1 to 3 are read", version));
  }
  size_t length = 0;
  int shift = 0;
  for (const char byte : take(version == 1 ? 2 : 4)) {
    length |= size_t{static_cast<uint8_t>(byte)} << std::exchange(shift, shift + 8);
  }
  return take(length);
}

size_t fingerprint(const Tensor& tensor) {
  const std::string_view bytes(reinterpret_cast<const char*>(tensor.data.data()),
                               tensor.data.size());
  const std::string descriptor =
      fmt::format("{} {} {} {} {}", name_of(tensor.dtype), to_text(tensor.shape),
                  to_text(tensor.strides), tensor.byte_offset, tensor.null_strides);
  return std::hash<std::string_view>{}(bytes) ^ std::hash<std::string>{}(descriptor);
}

}  // namespace

Tensor parse_npy(std::span<const std::byte> file, bool as_bfloat16) {
  std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
  NpyHeader header = NpyHeaderReader(take_header(rest), as_bfloat16).read();
  const auto element_size = static_cast<int64_t>(size_of(header.dtype));
  const int64_t count = checked_count(header.shape).value_or(INT64_MAX);
  if (count > kMaxLiteralBytes / element_size) {
    throw SetupError(fmt::format("has the shape {}, which takes more than the limit of {} MiB",
                                 to_text(header.shape), kMaxLiteralBytes >> 20));
  }
  if (std::ssize(rest) != count * element_size) {
    throw SetupError(fmt::format(
        "{}: it has {} bytes of data, but {} of shape {} takes {}",
        std::ssize(rest) < count * element_size ? "is cut short" : "is too long", rest.size(),
        name_of(header.dtype), to_text(header.shape), count * element_size));
  }

  Tensor tensor{.dtype = header.dtype, .shape = header.shape, .storage = Tensor::Storage::kLiteral};
  if (header.by_columns) std::ranges::reverse(header.shape);
  tensor.strides = dense_strides(header.shape);
  if (header.by_columns) std::ranges::reverse(tensor.strides);
  tensor.data.assign(file.end() - std::ssize(rest), file.end());
  const auto part = static_cast<ptrdiff_t>(size_of(component_of(tensor.dtype)));
  for (auto at = tensor.data.begin(); header.swapped && at != tensor.data.end(); at += part) {
    std::reverse(at, at + part);
  }
  return tensor;
}

Tensor read_npy(const std::filesystem::path& path, bool as_bfloat16) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) throw SetupError(std::string("cannot be read: ") + std::strerror(errno));
  struct stat status{};
  const bool regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  const auto size = static_cast<size_t>(status.st_size);
  void* const memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int why = errno;
  close(file);
  if (!regular || size == 0) throw SetupError(regular ? "is empty" : "is not a regular file");
  if (memory == MAP_FAILED)
    throw SetupError(std::string("cannot be mapped: ") + std::strerror(why));
  const std::shared_ptr<void> mapping(memory, [size](void* at) { munmap(at, size); });
  Tensor tensor = parse_npy({static_cast<const std::byte*>(memory), size}, as_bfloat16);
  tensor.source.file = std::make_shared<const Tensor::Source::File>(
      Tensor::Source::File{std::filesystem::absolute(path), fingerprint(tensor)});
  return tensor;
}

std::optional<std::string> unchanged_source(const Tensor& tensor) {
  const auto& file = tensor.source.file;
  if (!file || file->fingerprint != fingerprint(tensor)) return std::nullopt;
  return file->path;
}

}  // namespace tensorvet
