// What the translation of CUDA source makes of each spelling. harness/tests/cuda runs the results.

#include "emulation/translate/translate.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/error.hpp"

namespace tensorvet::emulation {
namespace {

/// What is called for each thread.
std::string callee_in(std::string_view source) {
  const std::string text = translate(source);
  const size_t end = text.find("(__values...); }");
  const size_t start = text.rfind("return ", end) + 7;
  return text.substr(start, end - start);
}

std::string refusal_of(std::string_view source) {
  try {
    translate(source);
  } catch (const SetupError& error) {
    return error.what();
  }
  return "none";
}

TEST(Translate, FindsTheKernelBeforeALaunch) {
  for (const std::string before :
       {"", "if (a > b) ", "else ", "case 1: ", "return ", "c ? ", "} "}) {
    for (const std::string kernel :
         {"k", "::a::k", "k<T, (1 > 2)>", "k<V<V<int>>>", "A<T>::template k<2>", "table[i][j]",
          "(*pointer)", "pick<T>(mode)", "self->all.first"}) {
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

TEST(Translate, NamesWhatIsNotCoveredAndWhere) {
  EXPECT_EQ(refusal_of("# 7 \"k.cuh\" 1\n\nasm(\"exit;\");"),
            "k.cuh:8: the CUDA emulation does not cover inline PTX (`asm`)");
  for (const auto& [source, words] :
       {std::pair{"tex2D<float>(t, x, y);", "textures"},
        {"cudaTextureObject_t t;", "textures"},
        {"__global__ void a() { b<<<1, 1>>>(); }", "dynamic parallelism"},
        {"k<<<1, 1>>(x);", "no >>>"},
        {"; <<<1, 1>>>(x);", "no kernel"},
        {"__shared__ int a[2]", "no end"}}) {
    EXPECT_NE(refusal_of(source).find(words), std::string::npos) << source;
  }
}

}  // namespace
}  // namespace tensorvet::emulation
