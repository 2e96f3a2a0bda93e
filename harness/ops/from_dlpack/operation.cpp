#include "core/verdicts/protocol.hpp"
#include "ops/common/draw.hpp"
#include "ops/common/round_trip.hpp"
#include "ops/common/steps.hpp"
#include "ops/from_dlpack/offer.hpp"
#include "ops/from_dlpack/rules.hpp"

namespace tensorvet::from_dlpack {
namespace {

/// What a consumer must ask for, or else the case does not test what it is about.
enum class Taking : uint8_t {
  kAnything,
  /// A versioned managed tensor, if any.
  kNoLegacy,
  kManaged,
  kVersioned
};

class ImportProtocol final : public Protocol {
 public:
  explicit ImportProtocol(Taking taking)
      : Protocol({EventRule::shows(Event::kSentVersioned, kCapsule, 0),
                  EventRule::shows(Event::kSentLegacy, kCapsule, 1),
                  {Event::kTableMalformed, &kTable},
                  {Event::kTableMisreports, &kTable},
                  {Event::kUsedOtherTable, &kTable},
                  {Event::kBadStream, &kStream},
                  {Event::kBadArgument, &kArguments},
                  {Event::kErrorLost, &kError, Kind::kWrongError},
                  {Event::kImportShares, &kCopy},
                  {Event::kImportCopies, &kCopy},
                  {Event::kImportMoved, &kDevice, Kind::kWrongResult},
                  {Event::kStrideChanged, &kOddDescriptor, Kind::kWrongResult},
                  {Event::kCapsuleMisnamed, &kRename},
                  {Event::kDeletedOther, &kRelease},
                  {Event::kNeverDeleted, &kRelease, Kind::kLeak},
                  {Event::kEarlierNeverDeleted, &kRelease, Kind::kLeak},
                  EventRule::shows(Event::kNeedsAlignment, kAlignment, 0),
                  EventRule::shows(Event::kLacksKeyword, kOptional, 0, true),
                  EventRule::shows(Event::kIgnoredTable, kOptional, 1, true),
                  EventRule::shows(Event::kUsedTable, kOptional, 2),
                  EventRule::shows(Event::kLacksTable, kOptional, 3, true),
                  EventRule::shows(Event::kHeldCopy, kReadOnly, 1),
                  EventRule::shows(Event::kHeldReadOnly, kReadOnly, 2),
                  EventRule::shows(Event::kHeldWritable, kReadOnly, 3),
                  EventRule::shows(Event::kHeldLocked, kReadOnly, 4)}),
        taking_(taking) {}

  std::optional<UnsupportedReason::Type> why_untested(const Expectation&,
                                                      const Observation& seen) const override {
    using enum UnsupportedReason::Type;
    if (taking_ == Taking::kAnything) return std::nullopt;
    const std::optional<Event> sent = seen.last_sent();
    // After any of these, an import can end before there is a managed tensor.
    const bool ends_early = seen.has(Event::kNamesOtherDevice) || seen.has(Event::kSentRefusal) ||
                            seen.has(Event::kSentTypeError) || seen.has(Event::kOfferedTable);
    if (!sent && ends_early && seen.ending == Ending::kRejected) return std::nullopt;
    if (!sent && taking_ != Taking::kNoLegacy) return kTakesNone;
    if (sent == Event::kSentLegacy && taking_ != Taking::kManaged) return kTakesLegacy;
    return std::nullopt;
  }

  std::string_view feature_lacked(const Observation& seen) const override {
    return seen.has(Event::kRefusesKind) ? kCapsuleKey : "";
  }

  /// A consumer may ask for both kinds of managed tensor. It has taken the last one, if any.
  bool shows_reading(Event event, const Observation& seen, bool gave_result) const override {
    const bool is_offer = event == Event::kSentVersioned || event == Event::kSentLegacy;
    return !is_offer || (gave_result && event == seen.last_sent());
  }

 private:
  Taking taking_;
};

const Protocol& protocol_of(const Case& c, const Offer& offer) {
  static const ImportProtocol anything(Taking::kAnything), no_legacy(Taking::kNoLegacy),
      managed(Taking::kManaged), versioned(Taking::kVersioned);
  const bool asks_versioned = c.attributes.text("capsule", "") == "versioned";
  if (!needs_ownership(c)) return asks_versioned ? no_legacy : anything;
  return offer.version || offer.flags != 0 || asks_versioned ? versioned : managed;
}

struct Features {
  FeatureList list;
  size_t other_major = list.extreme("version=other-major", &kVersion);
  size_t refuses = list.extreme("producer=refuses", &kError);
  size_t offered = list.extreme("table=offered", &kTable);
  size_t minimal = list.extreme("table=minimal", &kTable);
  size_t newer_table = list.extreme("table=newer", &kTable);
  size_t own_table = list.extreme("table=own", &kTable);
  size_t copy = list.extreme("copy=true", &kCopy);
  size_t no_copy = list.extreme("copy=false", &kCopy);
  size_t named_device = list.extreme("device=given", &kDevice);
  size_t old = list.extreme("producer=old", &kOldProducer);
  size_t gpu = list.extreme("descriptor=gpu", &kDevice);
  size_t other_id = list.extreme("device_id=other", &kDevice);
  size_t wrong_bits = list.extreme("descriptor=wrong-bits", &kSubByteBits);
  size_t span = list.extreme("outer_stride=non-zero", &kOddDescriptor);
  size_t device = list.extreme("descriptor=unknown-device", &kOddDescriptor);
  size_t negative = list.extreme("descriptor=negative-extent", &kOddDescriptor);
  size_t huge = list.extreme("descriptor=huge-extent", &kOddDescriptor);
  size_t lanes = list.extreme("descriptor=lanes", &kOddDescriptor);
  size_t sub_byte = list.extreme("descriptor=sub-byte", &kOddDescriptor);
  size_t float8 = list.extreme("descriptor=float8", &kOddDescriptor);
  size_t unknown = list.extreme("descriptor=unknown-dtype", &kOddDescriptor);
  size_t null_shape = list.extreme("descriptor=null-shape", &kNullShape);
  size_t newer = list.extreme("version=newer-minor", &kVersion);
  size_t older = list.extreme("minor=older", &kVersion);
  size_t copied = list.extreme("flag=copied", &kCopied);
  size_t read_only = list.extreme("flag=read-only", &kReadOnly);
  size_t padded = list.trigger("flag=padded", &kOddDescriptor);
  size_t no_deleter = list.extreme("deleter=null", &kDeleter);
  size_t legacy = list.trigger("capsule=legacy", &kCapsule);
  round_trip::TensorFeatures tensor{
      list, {&kEmpty, &kContiguous, {&kStrided, &kNullStrides, &kByteOffset, nullptr}}};
  size_t versioned = list.descriptive("capsule=versioned");
  size_t no_version = list.descriptive("version=legacy");
  size_t version_1_0 = list.descriptive("version=1.0");
  size_t version_1_1 = list.descriptive("version=1.1");
  size_t version_1_2 = list.descriptive("version=1.2");
  size_t version_1_3 = list.descriptive("version=1.3");
  // These let a declaration leave out all others of their keys.
  size_t current = list.descriptive("producer=current");
  size_t no_table = list.descriptive("table=none");
  size_t any_copy = list.descriptive("copy=none");
  size_t no_device = list.descriptive("device=none");
  size_t no_flag = list.descriptive("flag=none");
  size_t usual = list.descriptive("descriptor=usual");
  size_t any_consumer = list.descriptive("ownership=no");
  size_t owner = list.descriptive("ownership=yes", &kRelease);
  size_t renames = list.descriptive("checks=rename", &kRename);
  size_t lets_go = list.descriptive("checks=after-release", &kAfterRelease);
  size_t streams = list.descriptive("checks=stream", &kStream);
  size_t arguments = list.descriptive("checks=arguments", &kArguments);
  size_t aligns = list.descriptive("checks=alignment", &kAlignment);
  size_t optional = list.descriptive("checks=optional", &kOptional);
};

class FromDlpack final : public round_trip::RoundTrip {
 public:
  explicit FromDlpack(const Features& features)
      : RoundTrip(
            {.name = "from_dlpack",
             .attributes = attribute_specs(),
             .rules = {&kContiguous,   &kEmpty,     &kStrided, &kByteOffset, &kNullStrides,
                       &kNullShape,    &kDeleter,   &kCapsule, &kRename,     &kRelease,
                       &kAfterRelease, &kVersion,   &kCopied,  &kReadOnly,   &kOddDescriptor,
                       &kSubByteBits,  &kAlignment, &kStream,  &kArguments,  &kError,
                       &kOldProducer,  &kCopy,      &kDevice,  &kTable,      &kOptional,
                       &kSafety},
             .safety = &kSafety,
             .features = features.list.items(),
             .plain_rules = {&kContiguous},
             .weight = 3,
             .keys = {.limitable = {"dtype", "rank", "capsule"},
                      .surveyed = {"version", "flag", "descriptor", "deleter", "copy", "table"}}},
            features.tensor),
        bit_(features) {}

  Expectation oracle(const Case& c, const Policy&) const override {
    const Tensor& tensor = c.inputs[0];
    const Offer offer = offer_of(c);
    Expectation expectation = same_tensor(c);
    expectation.protocol = &protocol_of(c, offer);
    if (offer.has_other_major() || offer.is_odd()) {
      expect_odd(offer, expectation);
    } else if (!is_dense(tensor) || tensor.byte_offset != 0) {
      expectation.errors = offer.is_read_only() ? kEveryError : error_set(ErrorClass::kLayout);
      if (tensor.byte_offset == 0) expectation.open_rule = &kStrided;
      if (is_dense(tensor)) expectation.open_rule = &kByteOffset;
      // Its refusal then says nothing of the strides.
      if (offer.is_read_only()) expectation.open_rule = nullptr;
    } else if (offer.is_read_only()) {
      expectation.errors = kEveryError;
      expectation.open_rule = &kReadOnly;
    }
    allow_refusal_of_call(offer, expectation);
    return expectation;
  }

  CallPlan plan(const Case& c) const override {
    CallPlan plan = plan_of(c);
    plan.offer = offer_of(c);
    return plan;
  }

  std::string beyond_limits(const Case& c) const override { return problem_with_offer(c); }

  FeatureSet features(const Case& c, std::optional<ElementRef>) const override {
    const Offer offer = offer_of(c);
    const bool legacy = offer.kind == Offer::Kind::kLegacy;
    FeatureSet set;
    bit_.tensor.mark(c.inputs[0], set);
    set[bit_.no_deleter] = !offer.deleter;
    set[legacy ? bit_.legacy : bit_.versioned] = true;
    set[bit_.no_version] = legacy;
    set[bit_.streams] = set[bit_.arguments] = set[bit_.aligns] = true;
    if (offer.copy) set[*offer.copy ? bit_.copy : bit_.no_copy] = true;
    set[bit_.named_device] = offer.names_device;
    set[bit_.optional] = offer.copy || offer.names_device || offer.table != Offer::Table::kNone;
    if (!needs_ownership(c)) return set;

    set[bit_.owner] = set[bit_.renames] = set[bit_.lets_go] = true;
    if (offer.has_other_major()) {
      set[bit_.other_major] = true;
    } else if (offer.version) {
      const uint32_t minor = offer.version->minor;
      set[minor > bit_.version_1_3 - bit_.version_1_0 ? bit_.newer : bit_.version_1_0 + minor] =
          true;
      set[bit_.older] = minor < bit_.version_1_3 - bit_.version_1_0;
    }
    set[bit_.read_only] = offer.is_read_only();
    set[bit_.copied] = (offer.flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0;
    set[bit_.padded] = (offer.flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) != 0;
    set[bit_.null_shape] = offer.null_shape;
    if (offer.device_type) set[offer.names_gpu() ? bit_.gpu : bit_.device] = true;
    set[bit_.other_id] = offer.device_id != 0;
    if (offer.outer_extent) set[*offer.outer_extent < 0 ? bit_.negative : bit_.huge] = true;
    set[bit_.span] = offer.outer_stride != 0;
    if (offer.dtype) set[offer.has_wrong_bits() ? bit_.wrong_bits : bit_of(*offer.dtype)] = true;
    set[bit_.old] = offer.manner == Offer::Manner::kOld;
    set[bit_.refuses] = offer.manner == Offer::Manner::kRefuses;
    if (offer.table != Offer::Table::kNone) {
      set[bit_.offered + static_cast<size_t>(offer.table) - 1] = true;
    }
    return set;
  }

  const Rule* rule_of(const Observation& seen) const override {
    if (seen.has(Fault::Type::kReadsOtherMajor)) return &kVersion;
    if (!seen.deletes_twice() && !seen.has(Fault::Type::kUseAfterRelease)) return nullptr;
    if (seen.has(Event::kCapsuleDropped) && !seen.has(Event::kCapsuleTaken)) return &kRename;
    return seen.deletes_twice() ? &kDeleter : &kAfterRelease;
  }

  const Rule* rule_broken(const Case& c, const Verdict&, const FeatureSet& needs) const override {
    // Odd strides that address nothing leave a tensor contiguous.
    return &rule_for(needs) == &kStrided && is_dense(c.inputs[0]) ? &kContiguous : nullptr;
  }

  std::vector<Step> simplify(const Case& c) const override {
    Steps steps(c);
    steps.edit([](Case& s) { s.attributes = {}; });
    steps.drop_attributes();
    steps.edit([](Case& s) {
      for (const char* name : {"type_code", "type_bits", "type_lanes", "padded"}) {
        s.attributes.erase(name);
      }
    });
    steps.edit([](Case& s) {
      if (s.attributes.text("producer", "") != "old") return;
      s.attributes.erase("producer");
      s.attributes.set("capsule", "legacy");
    });
    steps.edit([](Case& s) {
      if (s.attributes.find("table")) s.attributes.set("table", "offered");
    });
    steps.edit([](Case& s) {
      if (!s.attributes.find("outer_stride")) return;
      s.attributes.erase("outer_stride");
      s.attributes.set("outer_extent", int64_t{1} << 62);
    });
    steps.everything(0);
    return steps.take();
  }

 private:
  /// A refusal is acceptable after the event that the call's attributes lead to in Python.
  static void allow_refusal_of_call(const Offer& offer, Expectation& expectation) {
    std::vector<Event> grounds;
    if (offer.manner == Offer::Manner::kOld) grounds.push_back(Event::kSentTypeError);
    if (offer.manner == Offer::Manner::kRefuses) grounds.push_back(Event::kSentRefusal);
    if (offer.table == Offer::Table::kNewer) grounds.push_back(Event::kOfferedTable);
    if (offer.copy == false) grounds.push_back(Event::kRefusedToCopy);
    if (grounds.empty()) return;
    const bool is_only_old =
        expectation.errors == 0 && grounds == std::vector{Event::kSentTypeError};
    expectation.open_rule = is_only_old ? &kOldProducer : nullptr;
    if (expectation.errors != 0) return;
    expectation.errors = kEveryError;
    expectation.refusal_needs = std::move(grounds);
  }

  static void expect_odd(const Offer& offer, Expectation& expectation) {
    ExpectedOutput& output = expectation.outputs[0];
    expectation.errors = kEveryError;
    expectation.optional_feature = {};
    if (offer.has_other_major() || offer.has_wrong_bits()) {
      expectation.reason = offer.has_other_major() ? "another major version"
                                                   : "a float4 or float6 type of another width";
      output.elements.reset();
      return;
    }
    const DLDataType type = offer.dtype.value_or(dlpack_type_of(output.dtype));
    const bool same_bytes =
        type.bits % 8 == 0 && size_t{type.bits} / 8 * type.lanes == size_of(output.dtype);
    output.odd = {type, offer.unknown_device(),
                  same_bytes && !offer.device_type && !offer.outer_extent};
    if (offer.outer_extent) output.shape.insert(output.shape.begin(), *offer.outer_extent);
  }

  size_t bit_of(DLDataType type) const {
    if (type.lanes != 1) return bit_.lanes;
    if (type.bits % 8 != 0) return bit_.sub_byte;
    const bool float8 = type.code >= kDLFloat8_e3m4 && type.code <= kDLFloat8_e8m0fnu;
    return float8 && type.bits == 8 ? bit_.float8 : bit_.unknown;
  }

  /// The tensor behind it gets elements of that very size, where the aim allows such.
  void draw_type(Choices& choices, const Aim& aim, Case& c) const {
    const DLDataType type = draw_odd_type(choices);
    Tensor& tensor = c.inputs[0];
    const size_t size = (size_t{type.bits} + 7) / 8 * type.lanes;
    for (const DType backing :
         {DType::kUInt8, DType::kUInt16, DType::kFloat32, DType::kInt64, DType::kComplex128}) {
      if (size_of(backing) < size || !allows(aim, backing)) continue;
      if (!fits_literal(tensor)) return;
      tensor = converted(tensor, backing);
      c.attributes.set("type_code", type.code);
      c.attributes.set("type_bits", type.bits);
      if (type.lanes != 1) c.attributes.set("type_lanes", type.lanes);
      if (type.bits % 8 == 0 || !choices.one_in(3)) return;
      c.attributes.erase("capsule");
      return c.attributes.set("padded", 1);
    }
  }

  void draw_attributes(Choices& choices, const Aim& aim, Case& c) const override {
    if (choices.percent(40))
      c.attributes.set("capsule", choices.one_in(4) ? "versioned" : "legacy");
    if (choices.percent(6)) c.attributes.set("deleter", 0);
    if (aim.allows(bit_.owner)) draw_managed(choices, aim, c);
    draw_call(choices, aim.allows(bit_.owner), c);
  }

  void draw_managed(Choices& choices, const Aim& aim, Case& c) const {
    if (choices.percent(15)) c.attributes.set("ownership", 1);
    if (c.inputs[0].rank() == 0 && choices.percent(30)) c.attributes.set("null_shape", 1);
    if (choices.percent(8)) draw_type(choices, aim, c);
    for (int twists = choices.weighted<int>({{75, 0}, {22, 1}, {3, 2}}); twists > 0; --twists) {
      draw_offer(choices, c);
    }
  }

  const Features& bit_;
};

}  // namespace

const Operation& operation() {
  static const Features features;
  static const FromDlpack op(features);
  return op;
}

}  // namespace tensorvet::from_dlpack
