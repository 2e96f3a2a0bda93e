#include "triage/key.hpp"

#include <gtest/gtest.h>

#include "core/files/json.hpp"
#include "fake_implementation.hpp"
#include "triage/key_file.hpp"

namespace tensorvet {
namespace {

Key key_of(const fake::Flaw& flaw, const Case& c = fake::import_of({3})) {
  return Key::of(fake::Implementation({flaw}).run(c, {}));
}

Key stop_key(const char* function, int64_t line, const Fault& fault) {
  return key_of(fake::stops_in(function, line, fault, fake::always));
}

Key wrong_value_needing(std::initializer_list<std::string_view> names) {
  Key key = key_of(fake::adds(1, fake::always));
  key.needs = {};
  for (const std::string_view name : names) key.needs.features.set(*key.op->feature_named(name));
  return key;
}

bool either_way(const Key& a, const Key& b) { return is_same_fault(a, b) || is_same_fault(b, a); }

TEST(SameFault, AStrayAccessIsItsDirectionTensorAndFunction) {
  const Key read = stop_key("f", 1, fake::kStrayRead);
  Fault other_tensor = fake::kStrayRead;
  other_tensor.tensor = 1;
  Fault far = other_tensor;
  far.offset = int64_t{1} << 30;
  EXPECT_TRUE(is_same_fault(read, stop_key("f", 2, fake::kStrayRead)));
  EXPECT_TRUE(is_same_fault(read, stop_key("f", 1, far)));
  EXPECT_TRUE(is_same_fault(read, stop_key("f", 1, fake::kSegfault)));
  EXPECT_FALSE(either_way(read, stop_key("g", 1, fake::kStrayRead)));
  EXPECT_FALSE(either_way(read, stop_key("f", 1, fake::kStrayWrite)));
  EXPECT_FALSE(either_way(read, stop_key("f", 1, other_tensor)));
  EXPECT_FALSE(either_way(
      read,
      stop_key("f", 1, {.type = Fault::Type::kSignal, .code = SIGSEGV, .through_null = true})));
  EXPECT_FALSE(either_way(read, wrong_value_needing({})));
}

TEST(SameFault, AStrayAccessThatNeedsOddStridesIsNotOneThatLacksThem) {
  const Key plain = stop_key("f", 1, fake::kStrayRead);
  Key strided = plain;
  strided.needs.features.set(*plain.op->feature_named("tensor.strides=zero"));
  EXPECT_TRUE(is_same_fault(plain, strided));
  EXPECT_FALSE(is_same_fault(strided, plain));
}

TEST(SameFault, AnyOtherStopIsItsSymptomAndLine) {
  const Key abort = stop_key("f", 1, fake::kAbort);
  EXPECT_TRUE(is_same_fault(abort, stop_key("f", 1, fake::kAbort)));
  EXPECT_FALSE(either_way(abort, stop_key("f", 2, fake::kAbort)));
  EXPECT_FALSE(either_way(abort, stop_key("f", 1, {Fault::Type::kSignal, SIGFPE})));
}

TEST(SameFault, AStopOnInvalidInputStandsForNoneOnValidInput) {
  const Key valid = stop_key("f", 1, fake::kStrayRead);
  Key invalid = valid;
  invalid.on_error_path = true;
  EXPECT_TRUE(is_same_fault(valid, invalid));
  EXPECT_FALSE(is_same_fault(invalid, valid));
}

TEST(SameFault, AStrayAccessOnInvalidInputIsOneOnValidInputOnlyWithWhatThatNeeds) {
  Key valid = stop_key("f", 1, fake::kStrayRead);
  Key invalid = valid;
  invalid.on_error_path = true;
  valid.needs.features.set(*valid.op->feature_named("deleter=null"));
  EXPECT_FALSE(either_way(valid, invalid));
  invalid.needs.features = valid.needs.features;
  EXPECT_TRUE(is_same_fault(valid, invalid));
}

TEST(SameFault, ABrokenStepIsThatStepWhateverTheCase) {
  const auto step = [](Event event, size_t feature) {
    return Key{.op = &fake::op("from_dlpack"),
               .symptom = {.mismatch = Mismatch::kEvent, .event = event},
               .needs = {FeatureSet().set(feature)}};
  };
  EXPECT_TRUE(is_same_fault(step(Event::kNeverDeleted, 1), step(Event::kNeverDeleted, 2)));
  EXPECT_FALSE(either_way(step(Event::kNeverDeleted, 1), step(Event::kReleasedEarly, 1)));
}

TEST(SameFault, ADiagnosedResultIsItsMistake) {
  const Key plain = wrong_value_needing({});
  Key one = wrong_value_needing({"deleter=null"});
  Key same = wrong_value_needing({"tensor.strides=zero"});
  Key other = one;
  one.mistake = same.mistake = plain.op->part<Diagnoses>().mistakes().data();
  other.mistake = &plain.op->part<Diagnoses>().mistakes()[1];
  EXPECT_TRUE(is_same_fault(one, same));
  EXPECT_FALSE(either_way(one, other));
  EXPECT_FALSE(either_way(one, plain));
}

TEST(SameFault, AnyOtherFailureIsItsSymptomAndNeeds) {
  const Key wide = wrong_value_needing({"deleter=null"});
  const Key narrow = wrong_value_needing({"deleter=null", "tensor.strides=zero"});
  EXPECT_TRUE(is_same_fault(wide, narrow));
  EXPECT_FALSE(is_same_fault(narrow, wide));
  EXPECT_FALSE(either_way(wide, wrong_value_needing({"tensor.strides=zero"})));
  Key shape = wide;
  shape.symptom.mismatch = Mismatch::kWrongShape;
  EXPECT_FALSE(either_way(wide, shape));
}

TEST(SameFault, OneExactSizeIsNotAnother) {
  const auto exactly = [](int64_t size) {
    Key key = wrong_value_needing({});
    key.needs.sizes = {{size, ~0U << (size + 1)}};
    return key;
  };
  EXPECT_TRUE(is_same_fault(exactly(5), exactly(5)));
  EXPECT_FALSE(either_way(exactly(5), exactly(3)));
}

TEST(Needs, ACaseWithAnEmptyOutputHasItsSizes) {
  const Case c = fake::sampling({fake::ramp({1, 1, 2, 4}), fake::ramp({1, 0, 1, 2})});
  Needs wide{.sizes = std::vector<SizeNeed>(c.op->part<Sizes>().size_names().size())};
  wide.sizes[2].least = 4;
  EXPECT_TRUE(wide.are_met_by(Traits::of(c)));
  wide.sizes[2].least = 5;
  EXPECT_FALSE(wide.are_met_by(Traits::of(c)));
}

TEST(KeyFile, KeepsAllButTheLines) {
  Key key = stop_key("f", 1, fake::kStrayWrite);
  key.on_error_path = true;
  key.mistake = key.op->part<Diagnoses>().mistakes().data();
  key.needs.sizes.resize(key.op->part<Sizes>().size_names().size());
  key.needs.sizes[0] = {3, 1U << 4};
  const Json json = to_json(key);
  key.stop->lines.clear();
  EXPECT_EQ(read_key(Node(json, "key"), *key.op), key);
}

}  // namespace
}  // namespace tensorvet
