#include "core/verdicts/stack.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>

namespace tensorvet {
namespace {

constexpr size_t kOwnFrames = 3;

using Prefixes = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Prefixes prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

std::string_view last_part(std::string_view text, char separator) {
  return text.substr(text.rfind(separator) + 1);
}

/// Libraries end through a function of their own, which all their checks share.
bool only_reports(const Frame& frame) {
  std::string name(last_part(frame.function, ':'));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const Prefixes words{"abort", "assert", "fatal", "panic", "fail", "throw", "terminate"};
  const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return std::ranges::any_of(words, has) || name.starts_with("die") ||
         (name.starts_with('~') && has("log"));
}

bool is_allocator(const Frame& frame) {
  return starts_with_any(frame.function, {"malloc", "calloc", "realloc", "free", "cfree", "_int_",
                                          "__libc_malloc", "__libc_free", "posix_memalign"});
}

}  // namespace

bool Frame::is_runtime() const {
  return starts_with_any(
             last_part(module, '/'),
             {"libc.so", "libc-", "libm.so", "libpthread", "libstdc++", "libc++", "libgcc_s",
              "ld-linux", "linux-vdso", "libasan", "libubsan", "libclang_rt", "libgomp", "libomp",
              "libffi", "_ctypes.", "libpython", "python", "tensorvet-worker"}) ||
         starts_with_any(function, {"std::", "__gnu_cxx::", "__cxa_", "__cxxabiv1", "_Unwind_",
                                    "__gxx_", "__clang_call_terminate", "__asan", "__ubsan",
                                    "__sanitizer", "__interceptor_", "make_fcontext"}) ||
         file.starts_with("/usr/include/") || file.starts_with("/usr/lib/gcc/") ||
         file.starts_with("/usr/lib/llvm") || file.ends_with("tensorvet/plugin.hpp") ||
         file.find("/tensorvet/emulation/") != std::string::npos;
}

bool ends_in_allocator(const Stack& stack) {
  const auto caller = std::ranges::find_if_not(stack, &Frame::is_runtime);
  return std::any_of(stack.begin(), caller, is_allocator);
}

Stack own_frames(const Stack& stack) {
  Stack own;
  if (ends_in_allocator(stack)) return own;
  for (const Frame& frame : stack) {
    if (frame.is_runtime() || (own.empty() && only_reports(frame))) continue;
    // Generated code has no lasting address.
    if (own.size() == kOwnFrames || (frame.line == 0 && frame.module.empty())) break;
    own.push_back(frame);
  }
  return own;
}

}  // namespace tensorvet
