#include "export/snippets.hpp"

#include <gtest/gtest.h>

namespace tensorvet {
namespace {

std::string script_of(std::initializer_list<std::string_view> files, const std::string& body) {
  Snippets snippets;
  for (const std::string_view file : files) snippets.add(file);
  return snippets.complete(body);
}

TEST(Snippets, TakeWhatTheBodyReachesInItsOrder) {
  const std::string_view file = R"py("""A docstring."""
import a.b, unused as u
from c import (
    d,
)
from tensorvet_shared import shared
OTHER = 1
# Kept with it.
TABLE: dict = {
    "OTHER": d,
}
TABLE["more"] = 2
@a.b.cache
def f(
    x,
):
    """
OTHER = 3
"""
    return f"{TABLE['x']}", x.OTHER, x(OTHER=1)  # OTHER
)py";
  EXPECT_EQ(script_of({file}, "f(shared)\n"), R"py(import a.b, unused as u
from c import (
    d,
)


# Kept with it.
TABLE: dict = {
    "OTHER": d,
}
TABLE["more"] = 2


@a.b.cache
def f(
    x,
):
    """
OTHER = 3
"""
    return f"{TABLE['x']}", x.OTHER, x(OTHER=1)  # OTHER


f(shared)
)py");
  EXPECT_EQ(script_of({file}, "OTHER == 1\n"), "\n\nOTHER = 1\n\n\nOTHER == 1\n");
}

TEST(Snippets, KeepEffectsBeforeTheImportsThatFollowThem) {
  const std::string_view effects =
      "sys.modules['x'] = None\nimport lib\nif lib.old:\n    a = 1\n"
      "else:\n    lib.init()\n";
  EXPECT_EQ(
      script_of({"import sys\n", "from __future__ import annotations\nimport sys\n", effects},
                "pass\n"),
      "from __future__ import annotations\nimport sys\n\n\n" + std::string(effects) + "\n\npass\n");
}

TEST(Snippets, LetALaterFileReplaceADefinition) {
  Snippets snippets;
  snippets.add("import os\nA, B = os.a, 2\nA[0] = 1\n");
  EXPECT_TRUE(snippets.defines("B"));
  EXPECT_FALSE(snippets.defines("os"));
  snippets.add("A = 3\n");
  EXPECT_EQ(snippets.complete("print(A)\n"), "\n\nA = 3\n\n\nprint(A)\n");
}

}  // namespace
}  // namespace tensorvet
