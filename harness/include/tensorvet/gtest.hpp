// What the tests of `tensorvet export --to gtest` call. It needs C++17.
//
// A test starts the tensorvet command. That starts the test program again as its worker, and so
// calls the plug-in that is linked into it.

#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <tensorvet/plugin.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

/// Only a plug-in with the CUDA emulation has this.
extern "C" __attribute__((weak, visibility("default"))) const void* tensorvet_emulation();

namespace tensorvet::gtest {

/// Fails the test unless the command judges the case of `finding`, and passes it. The command is
/// $TENSORVET_COMMAND, or else `installed`, or else the one on the PATH.
inline void retest(const char* installed, const char* finding) {
  const char* const given = std::getenv("TENSORVET_COMMAND");
  std::string command = access(installed, X_OK) == 0 ? installed : "tensorvet";
  if (given && *given) command = given;
  const std::unique_ptr<char, void (*)(void*)> program(realpath("/proc/self/exe", nullptr), free);
  const std::unique_ptr<FILE, int (*)(FILE*)> input(std::tmpfile(), std::fclose);
  ASSERT_TRUE(program && input && std::fputs(finding, input.get()) >= 0) << std::strerror(errno);
  std::fflush(nullptr);
  ASSERT_EQ(std::fseek(input.get(), 0, SEEK_SET), 0) << std::strerror(errno);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input.get()), STDIN_FILENO);
  char verb[] = "retest";
  char* const words[] = {command.data(), verb, program.get(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words, environ);
  posix_spawn_file_actions_destroy(&actions);
  ASSERT_EQ(error, 0) << "cannot run " << command << ": " << std::strerror(error)
                      << "; name the tensorvet command in TENSORVET_COMMAND";
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  EXPECT_TRUE(status == 0) << "tensorvet did not pass this case, and says why above";
}

/// Takes the process over before its first test, if it was started as
/// `PROGRAM --tensorvet-worker LIBRARY [KEY=VALUE]...`.
class Worker : public testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest&) override {
    const std::vector<std::string> words = testing::internal::GetArgvs();
    if (words.size() < 3 || words[1] != "--tensorvet-worker") return;
    std::vector<const char*> options;
    for (size_t i = 3; i < words.size(); ++i) options.push_back(words[i].c_str());
    using Serve = void(const TensorvetPlugin* (*)(), const void* (*)(), const char* const*, size_t);
    void* const library = dlopen(words[2].c_str(), RTLD_NOW);
    if (void* const serve = library ? dlsym(library, "tensorvet_host_serve_program") : nullptr) {
      reinterpret_cast<Serve*>(serve)(tensorvet_plugin, tensorvet_emulation, options.data(),
                                      options.size());
    }
    std::fprintf(stderr, "%s\n", dlerror());
    _exit(2);
  }
};

/// The command knows such a program by this section.
__attribute__((
    section(".tensorvet.test"))) static const testing::TestEventListener* volatile worker = [] {
  auto* const listener = new Worker;
  testing::UnitTest::GetInstance()->listeners().Append(listener);
  return listener;
}();

}  // namespace tensorvet::gtest
