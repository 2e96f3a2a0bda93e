#include "core/files/files.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/error.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

/// glibc has gettid() only since 2.30.
long thread_id() { return syscall(SYS_gettid); }

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail(const fs::path& path, std::string_view action, int error) {
  throw SetupError(fmt::format("{}: cannot {}: {}", path.string(), action, std::strerror(error)));
}

bool write_all(std::FILE* file, std::string_view text) {
  return file && std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
         std::fflush(file) == 0;
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail(folder, "create this folder", error.value());
}

}  // namespace

std::string read_file(const fs::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail(path, "read", errno);
  std::string text;
  char block[1 << 16];
  while (!std::feof(file.get())) {
    text.append(block, std::fread(block, 1, sizeof block, file.get()));
    if (std::ferror(file.get())) fail(path, "read", errno);
    if (text.size() > kMaxFileBytes) {
      throw SetupError(fmt::format("{}: the file is larger than the limit of {} MiB", path.string(),
                                   kMaxFileBytes >> 20));
    }
  }
  return text;
}

void write_file(const fs::path& path, std::string_view text) {
  if (path == "-") {
    if (!write_all(stdout, text)) fail("standard output", "write", errno);
    return;
  }
  // Renaming over a device, a pipe or a link would replace it.
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    if (!write_all(File(std::fopen(path.c_str(), "wbe")).get(), text)) fail(path, "write", errno);
    return;
  }
  create_folder(path.parent_path());
  const fs::path draft = path.parent_path() / fmt::format(".tensorvet-{}.tmp", thread_id());
  const File file(std::fopen(draft.c_str(), "wbe"));
  if (write_all(file.get(), text) && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int error = errno;
  fs::remove(draft, ignored);
  fail(path, "write", error);
}

void append_to_file(const fs::path& path, std::string_view text) {
  std::error_code ignored;
  if (path == "-" || !fs::is_regular_file(path, ignored)) return write_file(path, text);
  const std::string added = (fs::is_empty(path, ignored) ? "" : "\n\n") + std::string(text);
  if (!write_all(File(std::fopen(path.c_str(), "abe")).get(), added)) fail(path, "write", errno);
}

void require_writable(const fs::path& folder) {
  const fs::path probe = folder / fmt::format(".tensorvet-{}.probe", thread_id());
  create_folder(folder);
  const bool written = write_all(File(std::fopen(probe.c_str(), "wbe")).get(), "probe");
  const int error = errno;
  std::error_code ignored;
  fs::remove(probe, ignored);
  if (!written) fail(folder, "write in this folder", error);
}

}  // namespace tensorvet
