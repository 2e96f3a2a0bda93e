#include <algorithm>

#include "core/verdicts/protocol.hpp"
#include "ops/common/draw.hpp"
#include "ops/common/round_trip.hpp"
#include "ops/common/steps.hpp"
#include "ops/to_dlpack/rules.hpp"

namespace tensorvet::to_dlpack {
namespace {

constexpr std::string_view kUses[] = {"outlives", "borrows", "drops"};
/// How a plug-in is asked to make its array.
constexpr std::string_view kSources[] = {"own", "wrapped", "lazy"};
/// In the order of Demand::Stream and Demand::Table. The first stands for no attribute.
constexpr std::string_view kStreams[] = {"", "none", "default", "per-thread", "own"};
constexpr std::string_view kTables[] = {"", "managed", "view", "allocator"};

std::vector<EventRule> event_rules(bool asks_versioned) {
  using enum Event;
  return {{kTableMalformed, &kTable},
          {kTableMisreports, &kTable},
          {kLacksStream, &kStream},
          {kUnordered, &kStream},
          {kRefusesNone, &kNone},
          {kRefusesKeyword, &kRefusal, Kind::kWrongError},
          {kRefusedOtherwise, &kRefusal, Kind::kWrongError},
          {kDeviceRefusedOtherwise, &kRefusal, Kind::kWrongError},
          {kGaveNoCapsule, &kCapsule},
          {kNameMisfits, &kCapsule},
          {kGaveOtherMajor, &kCapsule},
          {kGaveUnaskedKind, &kCapsule},
          {kReleasedEarly, &kLifetime, Kind::kMemory},
          {kDescriptorGone, &kLifetime, Kind::kMemory},
          {kDataGone, &kLifetime, Kind::kMemory},
          {kOwnerDropped, &kLifetime, Kind::kMemory},
          {kArrayDamaged, &kLifetime, Kind::kMemory},
          {Event::kNullStrides, &to_dlpack::kNullStrides},
          {kWrongDevice, &kDevice},
          {kDeviceDisagrees, &kDevice},
          {kCopyShares, &kCopy},
          {kCopyUnflagged, &kCopy},
          {kCopiedUnasked, &kCopy},
          {kCopiedSilently, &kCopy},
          {kFlaggedFalsely, &kCopy},
          {kRaisedInRelease, &kRelease},
          {kCapsuleKeeps, &kRelease, Kind::kLeak},
          {kDeleterKeeps, &kRelease, Kind::kLeak},
          EventRule::shows(kGaveLegacy, kKeywords, 1, asks_versioned),
          EventRule::shows(kGaveVersioned, kKeywords, 2),
          EventRule::shows(kLacksMaxVersion, kKeywords, 3, true),
          EventRule::shows(kLacksKeyword, kKeywords, 4, true),
          EventRule::shows(kLacksStreamValues, kKeywords, 5, true),
          EventRule::shows(kLacksTable, kKeywords, 6, true),
          EventRule::shows(kGaveFlaggedCopy, kReuse, 0),
          EventRule::shows(kNeedsAlignment, kPointer, 2),
          EventRule::shows(kKeptReadOnly, kReadOnly, 1),
          EventRule::shows(kLostReadOnly, kReadOnly, 2),
          EventRule::shows(kUnaligned, kPointer, 0),
          EventRule::shows(kEmptyHasData, kPointer, 1)};
}

/// "cpu", "cuda", or a type and an id as in "2,1".
std::optional<DLDevice> parse_device(std::string_view text) {
  if (text == "cpu" || text == "cuda") return DLDevice{text == "cpu" ? kDLCPU : kDLCUDA, 0};
  std::string dotted(text);
  if (std::ranges::count(dotted, '.') != 0) return std::nullopt;
  std::ranges::replace(dotted, ',', '.');
  const std::optional<DLPackVersion> pair = round_trip::parse_version(dotted);
  if (!pair || std::max(pair->major, pair->minor) > INT32_MAX) return std::nullopt;
  return DLDevice{static_cast<DLDeviceType>(pair->major), static_cast<int32_t>(pair->minor)};
}

using round_trip::index_of;

bool is_read_only(const Case& c) { return c.attributes.integer("read_only", 0) != 0; }
bool is_lazy(const Case& c) { return c.attributes.text("source", "") == "lazy"; }

Demand demand_of(const Case& c) {
  Demand demand{.max_version = round_trip::parse_version(c.attributes.text("max_version", "")),
                .device = parse_device(c.attributes.text("dl_device", "")),
                .stream = static_cast<Demand::Stream>(index_of(c, "stream", kStreams)),
                .explicit_none = c.attributes.integer("explicit_none", 0) != 0,
                .table = static_cast<Demand::Table>(index_of(c, "table", kTables)),
                .use = static_cast<Demand::Use>(index_of(c, "consumer", kUses)),
                .other_thread = c.attributes.integer("other_thread", 0) != 0};
  if (const Attribute* copy = c.attributes.find("copy")) demand.copy = copy->integer != 0;
  // A table gives versioned tensors, and a view lasts only as long as its array.
  if (demand.table != Demand::Table::kNone) demand.max_version = {1, 3};
  if (demand.table == Demand::Table::kView) demand.use = Demand::Use::kBorrows;
  return demand;
}

struct Features {
  FeatureList list;
  size_t managed = list.extreme("table=managed", &kTable);
  size_t view = list.extreme("table=view", &kTable);
  size_t allocator = list.extreme("table=allocator", &kTable);
  size_t explicit_none = list.extreme("keywords=none", &kNone);
  size_t stream = list.extreme("stream=given", &kStream);
  size_t thread = list.extreme("thread=other", &kThread);
  size_t drops = list.extreme("consumer=drops", &kRelease);
  size_t borrows = list.extreme("consumer=borrows", &kLifetime);
  size_t copy = list.extreme("copy=true", &kCopy);
  size_t no_copy = list.extreme("copy=false", &kCopy);
  size_t cpu = list.extreme("dl_device=cpu", &kDevice);
  size_t other_device = list.extreme("dl_device=other", &kDevice);
  size_t read_only = list.extreme("flag=read-only", &kReadOnly);
  size_t major_0 = list.extreme("max_version=0", &kCapsule);
  size_t newer = list.extreme("max_version=newer", &kCapsule);
  size_t lazy = list.extreme("source=lazy", &kValues);
  size_t not_own = list.trigger("source.own=no");
  size_t versioned = list.trigger("capsule=versioned");
  round_trip::TensorFeatures tensor{
      list, {&kContiguous, &kValues, {&kStrided, nullptr, &kStrided, nullptr}}};
  size_t legacy = list.descriptive("capsule=legacy", &kCapsule);
  size_t no_version = list.descriptive("max_version=none", &kKeywords);
  size_t major_1 = list.descriptive("max_version=1", &kNullStrides);
  size_t outlives = list.descriptive("consumer=outlives", &kLifetime);
  size_t wrapped = list.descriptive("source=wrapped");
  size_t own = list.descriptive("source=own", &kPointer);
  size_t may_reuse = list.descriptive("checks=reuse", &kReuse);
  size_t refusable = list.descriptive("checks=refusal", &kRefusal);
  // These let a declaration leave out all others of their keys.
  size_t no_table = list.descriptive("table=none");
  size_t omitted = list.descriptive("keywords=omitted");
  size_t no_stream = list.descriptive("stream=omitted");
  size_t same_thread = list.descriptive("thread=same");
  size_t any_copy = list.descriptive("copy=none");
  size_t no_device = list.descriptive("dl_device=none");
  size_t no_flag = list.descriptive("flag=none");
};

class ToDlpack final : public round_trip::RoundTrip {
 public:
  explicit ToDlpack(const Features& features)
      : RoundTrip(
            {.name = "to_dlpack",
             .attributes = {{"max_version", AttributeSpec::Type::kText, '.'},
                            {"copy", AttributeSpec::Type::kBoolean},
                            {"dl_device", AttributeSpec::Type::kText, ','},
                            {"stream", AttributeSpec::Type::kText},
                            {"explicit_none", AttributeSpec::Type::kBoolean},
                            {"table", AttributeSpec::Type::kText},
                            {"consumer", AttributeSpec::Type::kText},
                            {"other_thread", AttributeSpec::Type::kBoolean},
                            {"source", AttributeSpec::Type::kText},
                            {"read_only", AttributeSpec::Type::kBoolean}},
             .rules = {&kValues, &kContiguous, &kStrided, &kNullStrides, &kLifetime, &kCapsule,
                       &kKeywords, &kStream, &kNone, &kRefusal, &kDevice, &kCopy, &kReuse, &kTable,
                       &kRelease, &kThread, &kReadOnly, &kPointer, &kSafety},
             .safety = &kSafety,
             .features = features.list.items(),
             .plain_rules = {&kValues},
             .weight = 2,
             .keys = {.limitable = {"dtype", "rank"},
                      .surveyed = {"max_version", "copy", "dl_device", "flag", "table"}}},
            features.tensor),
        bit_(features) {}

  Expectation oracle(const Case& c, const Policy&) const override {
    static const Protocol legacy(event_rules(false)), versioned(event_rules(true));
    const Tensor& tensor = c.inputs[0];
    const Demand demand = demand_of(c);
    Expectation expectation = same_tensor(c);
    expectation.protocol = demand.allows_versioned() ? &versioned : &legacy;

    std::vector<const Rule*> grounds;
    if (!is_dense(tensor) || tensor.byte_offset != 0) grounds.push_back(&kStrided);
    if (is_read_only(c)) grounds.push_back(&kReadOnly);
    if (is_lazy(c) || demand.copy == true) grounds.push_back(nullptr);
    const bool any_refusal = !grounds.empty();
    std::vector<Event>& needs = expectation.refusal_needs;
    if (!demand.allows_versioned()) grounds.push_back(&kKeywords);
    if (demand.copy == false) grounds.push_back(nullptr);
    if (!any_refusal && !grounds.empty()) needs.push_back(Event::kExportRefused);
    if (demand.device) grounds.push_back(nullptr);
    if (!any_refusal && demand.device) needs.push_back(Event::kAskedOtherDevice);
    // Strides that address nothing are the import's business.
    if (!any_refusal && tensor.strides != dense_strides(tensor.shape)) {
      grounds.push_back(nullptr);
      needs.push_back(Event::kArrayRefused);
    }

    expectation.errors = grounds.empty() ? 0 : kEveryError;
    if (grounds.size() == 1) expectation.open_rule = grounds[0];
    return expectation;
  }

  CallPlan plan(const Case& c) const override {
    CallPlan plan = plan_of(c);
    plan.demand = demand_of(c);
    if (is_read_only(c)) plan.offer.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    return plan;
  }

  std::string beyond_limits(const Case& c) const override {
    if (!round_trip::parse_version(c.attributes.text("max_version", "1.0"))) {
      return R"(has an attributes.max_version that is neither of the form "1.3" nor [1, 3])";
    }
    if (!parse_device(c.attributes.text("dl_device", "cpu"))) {
      return R"(has an attributes.dl_device that is not "cpu", "cuda" or a pair such as [2, 1])";
    }
    if (index_of(c, "consumer", kUses) == std::size(kUses)) {
      return R"(has an attributes.consumer that is not "outlives", "borrows" or "drops")";
    }
    if (index_of(c, "source", kSources) == std::size(kSources)) {
      return R"(has an attributes.source that is not "own", "wrapped" or "lazy")";
    }
    if (index_of(c, "stream", kStreams) == std::size(kStreams)) {
      return R"(has an attributes.stream that is not "none", "default", "per-thread" or "own")";
    }
    if (index_of(c, "table", kTables) == std::size(kTables)) {
      return R"(has an attributes.table that is not "managed", "view" or "allocator")";
    }
    const Demand demand = demand_of(c);
    if (demand.table == Demand::Table::kNone) return {};
    if (c.attributes.find("max_version") || demand.copy || demand.explicit_none ||
        c.attributes.text("consumer", "") == "drops" ||
        (demand.device && demand.table != Demand::Table::kAllocator)) {
      return "has attributes.table, which takes no max_version, copy or explicit_none, has no "
             "capsule to drop, and takes a dl_device only for the allocator";
    }
    return {};
  }

  FeatureSet features(const Case& c, std::optional<ElementRef>) const override {
    const Demand demand = demand_of(c);
    FeatureSet set;
    bit_.tensor.mark(c.inputs[0], set);
    set[std::array{bit_.outlives, bit_.borrows, bit_.drops}[static_cast<size_t>(demand.use)]] =
        true;
    set[std::array{bit_.own, bit_.wrapped, bit_.lazy}[index_of(c, "source", kSources)]] = true;
    set[bit_.not_own] = !set[bit_.own];
    if (demand.table != Demand::Table::kNone) {
      set[bit_.managed + static_cast<size_t>(demand.table) - 1] = true;
    }
    set[bit_.explicit_none] = demand.explicit_none;
    set[bit_.stream] = demand.stream != Demand::Stream::kOmitted;
    set[bit_.may_reuse] = !demand.copy && demand.allows_versioned();
    set[bit_.refusable] = demand.device || demand.copy || is_read_only(c) || is_lazy(c);
    set[bit_.thread] = demand.other_thread;
    set[bit_.read_only] = is_read_only(c);
    if (demand.copy) set[*demand.copy ? bit_.copy : bit_.no_copy] = true;
    if (const std::optional<DLDevice> device = demand.device) {
      set[device->device_type == kDLCPU && device->device_id == 0 ? bit_.cpu : bit_.other_device] =
          true;
    }
    set[demand.allows_versioned() ? bit_.versioned : bit_.legacy] = true;
    size_t version = bit_.no_version;
    if (const std::optional<DLPackVersion> most = demand.max_version) {
      const bool newer = most->major > 1 || most->minor > DLPACK_MINOR_VERSION;
      version = most->major == 0 ? bit_.major_0 : newer ? bit_.newer : bit_.major_1;
    }
    return set.set(version);
  }

  const Rule* rule_of(const Observation& seen) const override {
    return seen.has(Fault::Type::kUnreachableResult) ? &kValues : nullptr;
  }

  const Rule* rule_broken(const Case&, const Verdict& verdict,
                          const FeatureSet& needs) const override {
    const Mismatch mismatch = verdict.mismatch;
    if (mismatch == Mismatch::kFault) return nullptr;
    if (mismatch != Mismatch::kRejectsValid) return &kValues;
    const Rule& rule = rule_for(needs);
    const std::array of_requests{&kCapsule, &kCopy, &kDevice, &kStream, &kNone, &kTable};
    return std::ranges::count(of_requests, &rule) != 0 ? &rule : &kContiguous;
  }

  std::vector<Step> simplify(const Case& c) const override {
    Steps steps(c);
    steps.drop_attributes();
    // The same request without the table.
    steps.edit([](Case& s) {
      if (!s.attributes.find("table")) return;
      if (s.attributes.text("table", "") == "view") s.attributes.set("consumer", "borrows");
      s.attributes.erase("table");
      s.attributes.set("max_version", "1.3");
    });
    steps.edit([](Case& s) {
      if (s.attributes.find("table")) s.attributes.set("table", "managed");
    });
    steps.edit([](Case& s) {
      if (s.attributes.integer("explicit_none", 0) == 0) return;
      s.attributes.erase("explicit_none");
      s.attributes.set("stream", "none");
    });
    steps.edit([](Case& s) { s.attributes.set("max_version", "1.0"); });
    steps.edit([](Case& s) { s.attributes.set("source", "wrapped"); });
    steps.everything(0);
    return steps.take();
  }

 private:
  void draw_attributes(Choices& choices, const Aim& aim, Case& c) const override {
    draw_request(choices, c.attributes);
    if (choices.percent(55)) draw_source(choices, aim, c);
    if (choices.percent(20)) {
      c.attributes.set("stream", kStreams[choices.between(1, std::size(kStreams) - 1)]);
    }
    if (choices.percent(15)) return draw_table(choices, c.attributes);
    if (choices.percent(10)) c.attributes.set("explicit_none", 1);
  }

  static void draw_table(Choices& choices, Attributes& attributes) {
    const std::string_view table = choices.pick({"managed", "managed", "view", "allocator"});
    attributes.set("table", table);
    attributes.erase("max_version");
    attributes.erase("copy");
    if (table != "allocator") attributes.erase("dl_device");
    if (attributes.text("consumer", "") == "drops") attributes.erase("consumer");
  }

  void draw_source(Choices& choices, const Aim& aim, Case& c) const {
    c.attributes.set("source", choices.one_in(4) ? "lazy" : "wrapped");
    if (!is_lazy(c) && choices.percent(15)) c.attributes.set("read_only", 1);
    // A complex array can have one more pending operation than a real one: conjugation.
    Tensor& tensor = c.inputs[0];
    if (is_lazy(c) && choices.one_in(3) && allows(aim, DType::kComplex64) && fits_literal(tensor)) {
      tensor = converted(tensor, DType::kComplex64);
      draw_data(choices, tensor);
    }
  }

  static void draw_request(Choices& choices, Attributes& attributes) {
    if (choices.percent(75)) {
      attributes.set("max_version", choices.weighted<const char*>({{5, "1.0"},
                                                                   {2, "1.1"},
                                                                   {2, "1.2"},
                                                                   {5, "1.3"},
                                                                   {1, "1.99"},
                                                                   {1, "2.0"},
                                                                   {1, "0.8"}}));
    }
    if (choices.percent(20)) attributes.set("copy", choices.one_in(2));
    if (choices.percent(12)) {
      attributes.set("dl_device", choices.pick({"cpu", "cpu", "cpu", "cuda", "2,1", "99,0"}));
    }
    if (choices.percent(30)) attributes.set("consumer", choices.pick({"borrows", "drops"}));
    if (attributes.text("consumer", "") != "drops" && choices.percent(8)) {
      attributes.set("other_thread", 1);
    }
  }

  const Features& bit_;
};

}  // namespace

const Operation& operation() {
  static const Features features;
  static const ToDlpack op(features);
  return op;
}

}  // namespace tensorvet::to_dlpack
