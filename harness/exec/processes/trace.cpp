#include "exec/processes/trace.hpp"

#include <execinfo.h>
#include <link.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <span>

namespace tensorvet {
namespace {

/// Room for the frames of the handler itself.
constexpr size_t kHandlerFrames = 8;

// A signal handler can reach only globals.
char own_program[sizeof(Trace::Address::module)];
int python_signal = 0;
int python_fd = -1;

/// Leaves the module empty for an address in none.
void find_module(uintptr_t address, Trace::Address& found) {
  found.module[0] = '\0';
  found.offset = address;
  const auto visit = [](dl_phdr_info* info, size_t, void* data) {
    auto& place = *static_cast<Trace::Address*>(data);
    const uintptr_t offset = place.offset - info->dlpi_addr;
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
      const char* const name = *info->dlpi_name ? info->dlpi_name : own_program;
      const size_t size = strnlen(name, sizeof place.module - 1);
      std::memcpy(place.module, name, size);
      place.module[size] = '\0';
      place.offset = offset;
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &found);
}

/// Where a signal came. The unwinder cannot start from a call of NULL, so that is undone first.
uintptr_t interrupted_at([[maybe_unused]] void* context) {
  constexpr uintptr_t kFirstPage = 4096;
#if defined(__x86_64__)
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  if (static_cast<uintptr_t>(registers[REG_RIP]) < kFirstPage) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    registers[REG_RIP] = *reinterpret_cast<const greg_t*>(registers[REG_RSP]) - 1;
    registers[REG_RSP] += sizeof(greg_t);
  }
  return static_cast<uintptr_t>(registers[REG_RIP]);
#elif defined(__aarch64__)
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (machine.pc < kFirstPage) machine.pc = machine.regs[30] - 4;
  return machine.pc;
#else
  return 0;
#endif
}

/// faulthandler writes each character past ASCII as \xHH, \uHHHH or \UHHHHHHHH.
std::string unescaped(std::string_view text) {
  std::u32string characters;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t form = text[at] == '\\' && at + 1 < text.size()
                            ? std::string_view("xuU").find(text[at + 1])
                            : std::string_view::npos;
    uint32_t code = static_cast<unsigned char>(text[at]);
    if (form != std::string_view::npos) {
      const std::string_view digits = text.substr(at + 2, size_t{2} << form);
      std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
      at += 1 + digits.size();
    }
    const bool valid = code < 0xD800 || (code >= 0xE000 && code <= 0x10FFFF);
    characters += valid ? code : U'?';
  }
  return std::filesystem::path(characters).string();
}

}  // namespace

void prepare_tracing() {
  void* first = nullptr;
  backtrace(&first, 1);  // The first call loads the unwinder.
  if (readlink("/proc/self/exe", own_program, sizeof own_program - 1) < 0) own_program[0] = '\0';
}

int trace_python(int signal) {
  python_signal = signal;
  return python_fd = memfd_create("python-stack", MFD_CLOEXEC);
}

void add_returns(Trace& trace, std::span<void* const> returns) {
  for (void* const address : returns) {
    if (trace.depth == Trace::kMaxFrames || !address) break;
    // A return address belongs to the line after the call.
    find_module(reinterpret_cast<uintptr_t>(address) - 1, trace.addresses[trace.depth]);
    ++trace.depth;
  }
}

void take_trace(Trace& trace, void* context) {
  if (trace.taken.exchange(true)) return;
  const uintptr_t top = context ? interrupted_at(context) : 0;
  // This much is known even if a smashed stack kills the unwinder.
  if (top != 0) find_module(top, trace.addresses[trace.depth++]);

  void* found[Trace::kMaxFrames + kHandlerFrames];
  std::span<void*> returns(found, static_cast<size_t>(backtrace(found, std::size(found))));
  if (top != 0) {
    const auto is_top = [&](void* at) { return reinterpret_cast<uintptr_t>(at) == top; };
    const auto at = std::ranges::find_if(returns, is_top);
    returns = {at == returns.end() ? at : at + 1, returns.end()};
  }
  add_returns(trace, returns);
  if (python_fd >= 0) {
    const off_t start = lseek(python_fd, 0, SEEK_END);
    std::raise(python_signal);
    const ssize_t size = pread(python_fd, trace.python, sizeof trace.python, start);
    trace.python_size = static_cast<size_t>(std::max<ssize_t>(size, 0));
  }
  trace.complete = true;
}

Stack python_frames(std::string_view dump) {
  constexpr std::string_view kFile = "  File \"";
  constexpr std::string_view kLine = "\", line ";
  constexpr std::string_view kFunction = " in ";
  Stack frames;
  while (!dump.empty()) {
    const std::string_view text = dump.substr(0, dump.find('\n'));
    dump.remove_prefix(std::min(text.size() + 1, dump.size()));
    if (!text.empty() && !text.starts_with(' ')) frames.clear();
    const size_t line = text.rfind(kLine);
    const size_t function = text.find(kFunction, line);
    if (!text.starts_with(kFile) || function == std::string_view::npos) continue;
    Frame& frame = frames.emplace_back(Frame{unescaped(text.substr(function + kFunction.size())),
                                             unescaped(text.substr(0, line).substr(kFile.size()))});
    std::from_chars(&text[line + kLine.size()], &text[function], frame.line);
  }
  return frames;
}

Stack Trace::read() const {
  // The worker may have written anything here.
  Stack stack;
  for (const Address& address : std::span(addresses, std::min(depth, kMaxFrames))) {
    stack.push_back({.module = {address.module, strnlen(address.module, sizeof address.module)},
                     .offset = address.offset});
  }
  for (Frame& frame : python_frames({python, std::min(python_size, sizeof python)})) {
    stack.push_back(std::move(frame));
  }
  return stack;
}

}  // namespace tensorvet
