#include "core/printable.hpp"

#include <gtest/gtest.h>

namespace tensorvet {
namespace {

TEST(Printable, KeepsWellFormedTextAndSpellsOutEachOtherByte) {
  EXPECT_EQ(printable("a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80"),
            "a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80");
  EXPECT_EQ(printable("a\xFFz\xE2\x82"), R"(a\xffz\xe2\x82)");
  EXPECT_EQ(printable("\xC0\xAF"), R"(\xc0\xaf)") << "overlong";
  EXPECT_EQ(printable("\xED\xA0\x80"), R"(\xed\xa0\x80)") << "a surrogate";
  EXPECT_EQ(printable("\xF4\x90\x80\x80"), R"(\xf4\x90\x80\x80)") << "past U+10FFFF";
  EXPECT_EQ(printable("\x1B\n\xE2\x80\xA8"), R"(\x1b\n\u2028)");
}

}  // namespace
}  // namespace tensorvet
