// Reading a declaration, and the calls that follow from it.

#include <gtest/gtest.h>

#include <set>

#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "ops/declared/operation.hpp"
#include "ops/operations.hpp"

namespace tensorvet::declared {
namespace {

std::optional<int64_t> value_of(std::string_view text) {
  return Expression(text, [](std::string_view name) { return name.size(); }).value({0, 7, 2});
}

TEST(Expression, HasPythonsPrecedenceAndDivision) {
  EXPECT_EQ(value_of("1 + a * bb"), 15);
  EXPECT_EQ(value_of(" (1+a)*bb "), 16);
  EXPECT_EQ(value_of("a - 2 - 1"), 4);
  EXPECT_EQ(value_of("a // bb * bb"), 6);
  EXPECT_EQ(value_of("-a // bb"), -4);
  EXPECT_EQ(value_of("a // (bb - 2)"), std::nullopt);
  EXPECT_EQ(value_of("9223372036854775807 + a"), std::nullopt);
  for (const char* bad : {"", "a /", "a / 2", "2a", "(a", "a b", "1.5", "9223372036854775808"}) {
    EXPECT_THROW(value_of(bad), SetupError) << bad;
  }
}

const Json kEmbed = Json::parse(R"({"name": "embed",
  "inputs": [{"name": "table", "dtype": ["float32", "float16"], "shape": ["rows", "2 * half"]},
             {"name": "index", "dtype": "int64", "shape": ["n"], "from": 0, "below": "rows"}],
  "attributes": {"scale": [1, 0.125], "rotate": [0, 1]},
  "outputs": [{"name": "y", "dtype": "table", "shape": ["n", "2 * half"]}],
  "axes": {"half": {"min": 4, "multiple_of": 4, "also": [384]}}})");

const Operation& declared_as(Registry& known, const Json& declaration) {
  const Json file{{"operations", Json::array({declaration})}};
  return *operation_named(known.scope_of(Node(file, "ops.json")),
                          declaration["name"].get<std::string>());
}

TEST(Declaration, IsRefusedWithThePlaceAndTheCause) {
  const std::tuple<const char*, const char*, const char*> slips[] = {
      {"/outputs/0/shape/0", R"("m")",
       R"(ops.json: operation "embed": outputs[0].shape names the axis "m", which no input has)"},
      {"/name", R"("grid_sample")", R"(operations[0].name is "grid_sample", which is built in)"},
      {"/name", R"("a/b")", "letters, digits and underscores"},
      {"/inputs/0/shapes", "[]", R"(inputs[0] has the unknown key "shapes")"},
      {"/inputs/0/shape/1", R"("half / 2")", "inputs[0].shape[1] is \"half / 2\", which needs"},
      {"/inputs/0/shape", "[1, 1, 1, 1, 1, 1, 1, 1, 1]", "past the limit of 8"},
      {"/inputs/0/shape/1", R"("half * 100000000")", "past the limit of 64 MiB"},
      {"/inputs/0/dtype", R"("index")", "inputs[0].dtype is \"index\", but must be"},
      {"/inputs/1/name", R"("scale")", "inputs[1].name is \"scale\", as is another"},
      {"/inputs/1/from", R"("rows")", "cannot be met"},
      {"/inputs/1/shape/0", R"("n * scale")", "whose values are not all integers"},
      {"/inputs/1/shape/0", R"("n + m")", "do not settle the shape of y"},
      {"/outputs/0/shape/0", R"("-1 - n")", "cannot be met"},
      {"/outputs", "[]", "needs \"outputs\""},
      {"/attributes/rotate", "0", "attributes.rotate is 0, but must be an array"},
      {"/axes/halve", "{}", R"(axes names the axis "halve")"},
      {"/axes/half/max", "3", "axes.half cannot be met"},
      {"/axes/half/also/0", "6", "axes.half.also[0] is 6"}};
  for (const auto& [place, value, message] : slips) {
    Json declaration = kEmbed;
    declaration[Json::json_pointer(place)] = Json::parse(value);
    Registry known(operations(), declare);
    try {
      declared_as(known, declaration);
      ADD_FAILURE() << place << " is accepted as " << value;
    } catch (const SetupError& error) {
      EXPECT_NE(std::string(error.what()).find(message), std::string::npos) << error.what();
    }
  }
}

TEST(Declaration, GivesEveryEdgeAndEveryBreach) {
  Registry known(operations(), declare);
  const Operation& op = declared_as(known, kEmbed);
  SeededChoices choices(1);
  FeatureSet seen;
  std::set<int64_t> widths;
  for (int i = 0; i < 3000; ++i) {
    const Case c = op.generate(choices, {});
    seen |= op.features(c);
    ASSERT_EQ(op.beyond_limits(c), "");
    if (op.plan(c).is_invalid) continue;
    const Tensor& table = c.inputs[0];
    widths.insert(table.shape[1]);
    for_each_element(c.inputs[1], [&](int64_t at) {
      ASSERT_TRUE(c.inputs[1].at(at) >= 0 && c.inputs[1].at(at) < table.shape[0]);
    });
  }
  for (const char* feature :
       {"axis.rows=empty", "axis.n=empty", "axis.n=many", "table.dtype=float16", "scale=0.125",
        "table.strides=negative", "index.strides=zero", "index.byte_offset=non-zero",
        "values=large", "table.span=past-2^31", "invalid=table.rank", "invalid=table.shape[1]",
        "invalid=index.values", "invalid=index.dtype"}) {
    EXPECT_TRUE(seen[op.feature_named(feature).value()]) << feature;
  }
  EXPECT_TRUE(widths.contains(768));
  EXPECT_EQ(*widths.begin(), 8);
  EXPECT_TRUE(std::ranges::all_of(widths, [](int64_t width) { return width % 8 == 0; }));
}

TEST(Declaration, ItsCasesAreValidOnPurposeOnlyAndSurviveAFile) {
  Registry known(operations(), declare);
  known.define(DECLARATIONS);
  ASSERT_EQ(known.defined().size(), 10U);
  for (const Operation* op : known.defined()) {
    SeededChoices choices(2);
    Aim valid;
    valid.avoided.set(op->feature_named("valid=no").value());
    for (int i = 0; i < 60; ++i) {
      Case c = op->generate(choices, valid);
      ASSERT_FALSE(op->plan(c).is_invalid) << to_file_text({c});
      ASSERT_EQ(op->beyond_limits(c), "");
      c.id = "one";
      if (op->plan(c).work > 200) continue;
      Registry fresh(operations(), declare);
      const Case again = parse_cases(to_file_text({c}), "file", i < 3 ? fresh : known).at(0);
      EXPECT_EQ(again.inputs, c.inputs);
      EXPECT_EQ(again.attributes, c.attributes);
    }
  }
}

TEST(Declaration, AShorterAxisKeepsIndicesInRangeAndUnique) {
  Json declaration = kEmbed;
  declaration["inputs"][1]["unique"] = true;
  Registry known(operations(), declare);
  const Operation& op = declared_as(known, declaration);
  SeededChoices choices(3);
  int tried = 0;
  while (tried < 40) {
    const Case c = op.generate(choices, {});
    const Dims sizes = op.part<Sizes>().sizes_of(c);
    if (op.plan(c).is_invalid || sizes[2] < 2 || sizes[0] <= sizes[2] || sizes[0] > 50) continue;
    ++tried;
    const Case shorter = op.part<Sizes>().resized(c, 0, sizes[2]).value();
    EXPECT_EQ(shorter.inputs[0].shape[0], sizes[2]);
    EXPECT_FALSE(has_repeats(shorter.inputs[1]));
  }
}

TEST(Declaration, OfTheFlagOutranksThatOfAFile) {
  Json older = kEmbed;
  older["axes"].clear();
  Registry known(operations(), declare);
  EXPECT_NE(&declared_as(known, older), &declared_as(known, kEmbed));
  EXPECT_EQ(&declared_as(known, older), &declared_as(known, older));
  known.define(DECLARATIONS);
  EXPECT_EQ(&declared_as(known, older), operation_named(known.defined(), "embed"));
}

}  // namespace
}  // namespace tensorvet::declared
