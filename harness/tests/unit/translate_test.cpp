// What the translation of CUDA source makes of each spelling. harness/tests/cuda runs the results.

#include "emulation/translate/translate.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/error.hpp"
#include "emulation/translate/coverage.hpp"
#include "emulation/translate/instrument.hpp"
#include "emulation/translate/torch_headers.hpp"

namespace tensorvet::emulation {
namespace {

/// What is called for each thread.
std::string callee_in(std::string_view source) {
  const std::string text = translate(source);
  const size_t end = text.find("(__values...); }");
  const size_t start = text.rfind("return ", end) + 7;
  return text.substr(start, end - start);
}

template <class Step>
std::string refusal_of(Step step) {
  try {
    step();
  } catch (const SetupError& error) {
    return error.what();
  }
  return "none";
}

TEST(Translate, FindsTheKernelBeforeALaunch) {
  for (const std::string before :
       {"", "if (a > b) ", "else ", "case 1: ", "return ", "c ? ", "} "}) {
    for (const std::string kernel :
         {"k", "::a::k", "k<T, (1 > 2)>", "k<V<V<int>>>", "k<n >= 8, 1 << n, sizeof(T) < 4>",
          "A<T>::template k<2>", "table[i][j]", "(*pointer)", "pick<T>(mode)", "self->all.first"}) {
      EXPECT_EQ(callee_in(before + kernel + "<<<1, (a >> 2)>>>(x);"), kernel) << before;
    }
  }
}

TEST(Translate, LeavesOtherTextAlone) {
  for (const char* text :
       {"friend O& operator<<<T>(O&);", "auto s = \"k<<<1, 1>>>() __shared__ asm\";",
        "auto r = R\"x(\" k<<<1,1>>>() )\" )x\";", "int n = 1'000; char c = '\"';",
        "#pragma message \"__global__\"\n", "__attribute__((__noinline__)) void f();",
        "# 1 \"/usr/include/stdio.h\" 1 3 4\nint f() __asm__(\"g\");"}) {
    EXPECT_EQ(translate(text), text);
  }
}

TEST(Translate, KeepsEveryLine) {
  const std::string source =
      "__global__ void __launch_bounds__(\n64)\nk() {\n__shared__ int a[2],\nb;\n}\nvoid f() "
      "{\nk\n<< <1,\n# 20 \"a.cu\"\n1>> >\n();\n}\n";
  EXPECT_EQ(std::ranges::count(translate(source), '\n'), std::ranges::count(source, '\n'));
}

TEST(Translate, NamesWhatItCannotTranslate) {
  for (const auto& [source, words] :
       {std::pair{"# 7 \"k.cuh\" 1\n\n__global__ void a() { b<<<1, 1>>>(); }",
                  "k.cuh:8: the CUDA emulation does not cover a launch from a kernel"},
        {"k<<<1, 1>>(x);", "no >>>"},
        {"; <<<1, 1>>>(x);", "no kernel"},
        {"__shared__ int a[2]", "no end"}}) {
    EXPECT_NE(refusal_of([text = source] { translate(text); }).find(words), std::string::npos)
        << source;
  }
}

TEST(Coverage, NamesTheFirstUseOfWhatIsNotCovered) {
  const auto refusal = [](const char* source) {
    return refusal_of([&] { refuse_uncovered_names(source); });
  };
  EXPECT_EQ(refusal("# 7 \"k.cuh\" 1\ncub::BlockReduce<int, 2> r;\ncub::DeviceScan::Sum();"),
            "k.cuh:8: the CUDA emulation does not cover that part of CUB (`DeviceScan`)");
  EXPECT_EQ(refusal("# 1 \"/usr/include/a.h\" 1 3\ntex2D(t);"), "none");
  EXPECT_EQ(stand_in_for("cuda/std/limits"), "stand_in_std.h");
  EXPECT_EQ(stand_in_for("cuda/helpers.cuh"), "");
}

/// What instrument() makes of one line of a function.
std::string instrumented(const std::string& line) {
  const std::string ir =
      instrument("define void @f() {\n  %own = alloca [4 x i32], align 16\n  " + line + "\n}\n");
  const size_t start = ir.find("align 16\n") + 9;
  return ir.substr(start, ir.find("\n}\n") - start);
}

TEST(Instrument, ChecksEachAccessWithItsSizeAndAlignment) {
  for (const auto& [line, checks] :
       {std::pair{"%1 = load volatile <3 x float>, ptr %0, align 32, !dbg !7",
                  "load(ptr %0, i64 12, i64 16), !dbg !7\n"},
        {"%1 = load atomic i24, ptr @\"a, b\" acquire, align 4",
         "load_constant(ptr @\"a, b\", i64 3, i64 4)\n"},
        {"store ptr %own, ptr getelementptr inbounds (i8, ptr @g, i64 8), align 8",
         "store(ptr getelementptr inbounds (i8, ptr @g, i64 8), i64 8, i64 8)\n"},
        {"tail call void @llvm.memcpy.p0.p0.i64(ptr noundef align 8 dereferenceable(8) %a, ptr %b, "
         "i64 %n, i1 false)",
         "load(ptr %b, i64 %n, i64 1)\n  call void @tensorvet_store(ptr %a, i64 %n, i64 8)\n"},
        {"call void @g(i32 1, ptr byval(%struct.S) align 8 %p)",
         "load(ptr %p, i64 ptrtoint (ptr getelementptr (%struct.S, ptr null, i32 1) to i64), i64 "
         "8)\n"}}) {
    EXPECT_EQ(instrumented(line), std::string("  call void @tensorvet_") + checks + "  " + line);
  }
  for (const std::string line : {"store i32 0, ptr %own, align 4", "%1 = shl i32 %0, 3",
                                 "%1 = load i32, ptr @threadIdx, align 4"}) {
    EXPECT_EQ(instrumented(line), "  " + line);
  }
}

TEST(Instrument, CountsEachSharedVariableThatAKernelReachesOnce) {
  const std::string ir = instrument(R"(
define void @set_up() {
  %1 = tail call noundef ptr @tensorvet_shared(ptr noundef @region, i64 noundef 100) #2
  store ptr %1, ptr @used, align 8
  %2 = call ptr @tensorvet_shared(ptr @other, i64 20)
  store ptr %2, ptr @unused, align 8
}
define void @helper() {
  %1 = load ptr, ptr @used, align 8
  call void @helper()
}
define void @kernel() {
  tail call void @tensorvet_kernel(i64 noundef 64, ptr noundef null)
  call void @set_up()
  call void @helper()
  call void @helper()
}
)");
  EXPECT_NE(ir.find("[{ ptr, i64, i64 } { ptr @kernel, i64 100, i64 64 }]"), std::string::npos);
}

TEST(TorchHeaders, AreEditedInTheirOwnFilesOnly) {
  const std::string user = "# 1 \"ext.cu\"\nopts_ = value;\n";
  const std::string header = "# 1 \"/x/ATen/ops/from_blob.h\" 1 3\n";
  const std::string edited =
      with_tensors_on_device(user + header + "opts_ =\nvalue; device_=value;");
  EXPECT_TRUE(edited.starts_with(user + header + "opts_ = value.device()"));
  EXPECT_EQ(std::ranges::count(edited, '\n'), 4);
  EXPECT_NE(refusal_of([&] {
              with_tensors_on_device(header + "opts_ = value;");
            }).find("lacks `device_ = value`"),
            std::string::npos);
}

}  // namespace
}  // namespace tensorvet::emulation
