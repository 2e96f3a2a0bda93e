#pragma once

// For the programs that are linked with the sanitizers' runtime: the sanitized worker and the fuzz
// targets. A failure must end both alike, or what one finds would not replay in the other.

#include <cstddef>

/// Null in a program without that runtime.
extern "C" __attribute__((weak)) void __sanitizer_symbolize_pc(void* pc, const char* format,
                                                               char* text, size_t capacity);

namespace tensorvet {

/// Cases are small, so a small quarantine still spans thousands of calls. CUDA maps memory where
/// ASan would otherwise keep a gap.
inline constexpr const char* kAsanOptions =
    "quarantine_size_mb=32:print_legend=0:protect_shadow_gap=0";
inline constexpr const char* kUbsanOptions = "halt_on_error=1";

/// Starts the symbolizer now, so that all the forks of a worker share it. Each report would
/// otherwise start its own, and shrinking makes hundreds of reports.
inline void start_symbolizer() {
  char text[64];
  if (!__sanitizer_symbolize_pc) return;
  __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", text, sizeof text);
}

}  // namespace tensorvet
