#include "core/verdicts/stack.hpp"

#include <gtest/gtest.h>

#include "core/files/json.hpp"
#include "exec/processes/trace.hpp"
#include "report/stack_words.hpp"
#include "run/finding_file.hpp"
#include "run/symbols.hpp"

namespace tensorvet {
namespace {

Stack aborted_at(int64_t line) {
  return {{.function = "abort", .module = "/lib/libc.so.6", .offset = 7},
          {"lib::fatal_error", "log.cpp", 12},
          {"sample", "kernel.cpp", line}};
}

TEST(OwnFrames, LeaveOutThoseThatAllChecksShare) {
  EXPECT_EQ(own_frames(aborted_at(30)), Stack{aborted_at(30).back()});
}

TEST(OwnFrames, SayNothingOfAHeapThatWasDamagedEarlier) {
  Stack stack = aborted_at(30);
  stack[1] = {.function = "malloc", .module = "/lib/libc.so.6", .offset = 9};
  EXPECT_TRUE(own_frames(stack).empty());
}

TEST(PlainName, HasNoArgumentsOrSuffixes) {
  EXPECT_EQ(plain_name("_ZN3lib6sampleIfEEvPKT_l"), "lib::sample");
  EXPECT_EQ(plain_name("_ZNK3lib4GridclEi"), "lib::Grid::operator()");
  EXPECT_EQ(plain_name("sample.isra.0"), "sample");
}

TEST(StackInResults, HasOnlyTheUsersFramesByNamesThatCanBeRead) {
  const Stack stack{{.function = "abort", .module = "/lib/libc.so.6", .offset = 7},
                    {"stop", "/tensorvet/emulation/runtime/link.cpp", 38},
                    {"_ZN12_GLOBAL__N_13lib6sampleITk5FloatfEEvPKT_", "kernel.cu", 30},
                    {"fiber_entry", "/usr/include/boost/context/fiber_fcontext.hpp", 80}};
  EXPECT_EQ(to_json(stack), Json::parse(R"([{"function": "lib::sample", "file": "kernel.cu",
                                              "line": 30}])"));
  EXPECT_EQ(to_json(Stack{stack[0]}).size(), 1U);
}

TEST(PythonFrames, AreReadFromTheLastDump) {
  const Stack frames = python_frames(
      "Stack (most recent call first):\n  File \"old.py\", line 1 in old\n"
      "Stack (most recent call first):\n  File \"a \\xe9.py\", line 41 in <lambda>\n");
  EXPECT_EQ(frames, (Stack{{"<lambda>", "a \u00e9.py", 41}}));
}

TEST(PortablePaths, KeepOnlyWhatHoldsOnAnotherMachine) {
  EXPECT_EQ(without_absolute_paths("at /home/a/src/k.c:3 of '/opt/x/y.so': 1 / 2, a/b", "/home/a"),
            "at src/k.c:3 of 'y.so': 1 / 2, a/b");
  EXPECT_EQ(without_absolute_paths("/my files/k.so", "/home/a", {"/my files/k.so"}), "k.so");
}

}  // namespace
}  // namespace tensorvet
