#include "core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstring>

#include "core/operation.hpp"

namespace tensorvet {
namespace {

/// Of those that can end a process. glibc has sigabbrev_np() only since 2.32.
std::string_view name_of_signal(int signal) {
  constexpr std::pair<int, std::string_view> kNames[] = {
      {SIGHUP, "SIGHUP"},       {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"},
      {SIGILL, "SIGILL"},       {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"},
      {SIGBUS, "SIGBUS"},       {SIGFPE, "SIGFPE"},   {SIGKILL, "SIGKILL"},
      {SIGUSR1, "SIGUSR1"},     {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
      {SIGPIPE, "SIGPIPE"},     {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"},
      {SIGSTKFLT, "SIGSTKFLT"}, {SIGXCPU, "SIGXCPU"}, {SIGXFSZ, "SIGXFSZ"},
      {SIGVTALRM, "SIGVTALRM"}, {SIGPROF, "SIGPROF"}, {SIGPOLL, "SIGPOLL"},
      {SIGPWR, "SIGPWR"},       {SIGSYS, "SIGSYS"}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) return name;
  }
  return "SIGNAL";
}

std::string range_text(DType dtype, const Acceptable::Range& range) {
  std::string text;
  if (range.low == range.high || std::isnan(range.low)) {
    text = to_text(dtype, range.low);
  } else if (!is_float(component_of(dtype))) {
    text = to_text(dtype, range.low) + " to " + to_text(dtype, range.high);
  } else {
    Number radius = range.high / 2 - range.low / 2;
    Number centre = range.low + radius;
    // A range that is cut on one side is not centred on the exact result. Where that is a round
    // number, the part of the range around it is shown.
    const Number round = std::strtold(fmt::format("{:.4g}", centre).c_str(), nullptr);
    if (const Number offset = std::fabs(round - centre); offset <= radius / 2) {
      centre = round;
      radius -= offset;
    }
    text = fmt::format("{} +/- {:.2g}", to_text(dtype, narrowed(dtype, centre)),
                       static_cast<double>(radius));
  }
  if (range.reading) text += fmt::format(" ({})", range.reading.reading().name);
  return text;
}

std::string attribute_text(const Attribute& attribute) {
  using enum Attribute::Form;
  if (attribute.form == kJson) return fmt::format("{}={}", attribute.name, *attribute.text);
  if (attribute.form == kBoolean)
    return fmt::format("{}={}", attribute.name, attribute.integer != 0);
  if (attribute.text) return fmt::format("{}=\"{}\"", attribute.name, *attribute.text);
  return fmt::format("{}={}", attribute.name, attribute.integer);
}

}  // namespace

double shortest(DType dtype, Number value) {
  const auto exact = static_cast<double>(value);
  if (component_of(dtype) == DType::kFloat64 || !std::isfinite(exact)) return exact;
  // Short binary fractions stay as they are: 0.375 says more than 0.376 would in bfloat16.
  if (std::fabs(exact) < 1e5 && exact * 64 == std::floor(exact * 64)) return exact;
  for (int digits = 0; digits < 9; ++digits) {
    char text[32];
    *std::to_chars(text, std::end(text) - 1, exact, std::chars_format::scientific, digits).ptr = 0;
    // libc++ 19 has no from_chars() for a double.
    const double candidate = std::strtod(text, nullptr);
    if (narrowed(dtype, candidate) == value) return candidate;
  }
  return exact;
}

std::string to_text(DType dtype, Number value) {
  if (std::isnan(value)) return "nan";
  if (dtype == DType::kBool) return value != 0 ? "true" : "false";
  if (is_integer(dtype)) return fmt::format("{:.0f}", value + 0);
  return fmt::format("{}", shortest(dtype, value));
}

std::string to_text(const Dims& dims) {
  return fmt::format("({}{})", fmt::join(dims, ", "), dims.size() == 1 ? "," : "");
}

std::string values_text(DType dtype, const Bytes& values) {
  constexpr int64_t kShown = 24;
  const auto count = static_cast<int64_t>(values.size() / size_of(dtype));
  std::vector<std::string> items;
  for (int64_t i = 0; i < std::min(count, kShown); ++i) {
    const auto part = [&](int64_t at) { return to_text(dtype, load(dtype, values.data(), at)); };
    items.push_back(is_complex(dtype) ? fmt::format("({}, {})", part(2 * i), part(2 * i + 1))
                                      : part(i));
  }
  if (count > kShown) items.push_back(fmt::format("... {} more", count - kShown));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string to_text(const Tensor& tensor, bool with_dense_strides) {
  std::string text(name_of(tensor.dtype));
  if (tensor.lanes != 1) text += fmt::format("x{}", tensor.lanes);
  text += " " + to_text(tensor.shape);
  if (tensor.null_strides) {
    text += ", strides NULL";
  } else if (with_dense_strides || tensor.strides != dense_strides(tensor.shape)) {
    text += ", strides " + to_text(tensor.strides);
  }
  if (tensor.byte_offset != 0) text += fmt::format(", byte_offset {}", tensor.byte_offset);
  if (tensor.on_cuda) text += ", on cuda";
  if (tensor.storage == Tensor::Storage::kRandom) {
    text += fmt::format(", seeded data from {} to {}", tensor.random.low, tensor.random.high);
  } else if (!tensor.data.empty()) {
    text += tensor.storage == Tensor::Storage::kFill ? ", filled with " : ", data ";
    text += values_text(tensor.dtype, tensor.data);
  }
  return text;
}

std::string to_text(DType dtype, const Acceptable& acceptable) {
  constexpr size_t kShown = 6;
  if (acceptable.free) return "anything";
  std::vector<std::string> items;
  for (const Acceptable::Range& range : acceptable.ranges) {
    if (items.size() == kShown) {
      items.emplace_back("...");
      break;
    }
    std::string item = range_text(dtype, range);
    if (std::find(items.begin(), items.end(), item) == items.end()) items.push_back(item);
  }
  return fmt::format("{}", fmt::join(items, " or "));
}

std::vector<std::string> to_lines(const Case& c) {
  std::vector<std::string> given;
  for (const AttributeSpec& spec : attribute_specs(c)) {
    given.push_back(attribute_text(*c.attributes.find(spec.name)));
  }
  std::vector<std::string> lines;
  if (!given.empty()) lines.push_back(fmt::to_string(fmt::join(given, " ")));
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    lines.push_back(
        fmt::format("{}: {}", input_names(c)[i], to_text(c.inputs[i], c.op->spec().predicate)));
  }
  return lines;
}

std::string death_text(const Fault& fault) {
  if (fault.type == Fault::Type::kExit) return fmt::format("exits with status {}", fault.code);
  const auto signal = static_cast<int>(fault.code);
  return fmt::format("dies of {} ({})", name_of_signal(signal), strsignal(signal));
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kSafe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./,:@";
  if (!text.empty() && text.find_first_not_of(kSafe) == std::string_view::npos) {
    return std::string(text);
  }
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

}  // namespace tensorvet
