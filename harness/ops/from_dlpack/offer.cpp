#include "ops/from_dlpack/offer.hpp"

#include "ops/common/round_trip.hpp"

namespace tensorvet::from_dlpack {
namespace {

/// With one element of one byte, that is still too large for any memory.
constexpr int64_t kLeastHugeExtent = int64_t{1} << 61;
/// The same of an axis with a stride, whose span may overflow where the size does not.
constexpr int64_t kLeastStridedExtent = int64_t{1} << 50;
/// In bytes, it fits an int64.
constexpr int64_t kMaxOuterStride = int64_t{1} << 40;

/// In the order of Offer::Manner and Offer::Table. The first stands for no attribute.
constexpr std::string_view kManners[] = {"", "old", "refuses"};
constexpr std::string_view kTables[] = {"", "offered", "minimal", "newer", "own"};

using round_trip::index_of;

bool is_set(const Case& c, std::string_view name) { return c.attributes.integer(name, 0) != 0; }

bool is_within(const Case& c, std::string_view name, int64_t low, int64_t high) {
  const int64_t value = c.attributes.integer(name, low);
  return value >= low && value <= high;
}

DLDataType named_type(const Case& c) {
  const DLDataType own = dlpack_type_of(c.inputs[0].dtype);
  return {static_cast<uint8_t>(c.attributes.integer("type_code", own.code)),
          static_cast<uint8_t>(c.attributes.integer("type_bits", own.bits)),
          static_cast<uint16_t>(c.attributes.integer("type_lanes", 1))};
}

/// A padded type takes a whole byte for each lane.
bool is_backed(const Case& c, DLDataType type) {
  return (size_t{type.bits} + 7) / 8 * type.lanes <= size_of(c.inputs[0].dtype);
}

bool forbids_null_strides(const Case& c, DLPackVersion version) {
  const Tensor& tensor = c.inputs[0];
  return tensor.null_strides && tensor.rank() > 0 && version.major == 1 && version.minor >= 2;
}

int64_t draw_outer_extent(Choices& choices, const Tensor& tensor) {
  if (choices.one_in(2)) return choices.pick<int64_t>({-1, -2, -(int64_t{1} << 32) + 1, INT64_MIN});
  // The products of these wrap to 0, to a small number, or to a negative one.
  const int64_t huge = int64_t{1} << (count_of(tensor.shape) >= 8 && choices.one_in(2) ? 61 : 62);
  return choices.pick<int64_t>({huge, huge + 1, INT64_MAX});
}

/// The extent and the stride multiply to 2^63 or 2^64 bytes, and the size in bytes fits an int64.
void draw_outer_span(Choices& choices, Case& c) {
  const auto power = choices.between(50, 54);
  const auto size = static_cast<int64_t>(size_of(c.inputs[0].dtype));
  c.attributes.set("outer_extent", (int64_t{1} << power) + choices.between(0, 1));
  c.attributes.set("outer_stride", (int64_t{1} << (choices.between(63, 64) - power)) / size);
}

std::string problem_with_device(const Case& c) {
  if (!is_within(c, "device_type", INT32_MIN, INT32_MAX) ||
      !is_within(c, "device_id", 0, INT32_MAX)) {
    return "has an attributes.device_type or device_id that is out of range";
  }
  const Offer offer = offer_of(c);
  if (offer.device_type == kDLCPU) return "has an attributes.device_type that is the CPU";
  if (offer.names_gpu() && !c.inputs[0].empty()) {
    return "has an attributes.device_type whose memory a consumer would read, and elements";
  }
  const bool has_ids =
      offer.unknown_device() || offer.device_type == kDLCUDA || offer.device_type == kDLROCM;
  if (offer.device_id != 0 && !has_ids) {
    return "has an attributes.device_id, and no device_type that has several devices";
  }
  return {};
}

std::string problem_with_outer_axis(const Case& c) {
  const Attribute* const extent = c.attributes.find("outer_extent");
  if (is_set(c, "outer_stride")) {
    if (!extent || extent->integer < kLeastStridedExtent ||
        !is_within(c, "outer_stride", 1, kMaxOuterStride)) {
      return "has an attributes.outer_stride that is not from 1 to 2^40, or no outer_extent of at "
             "least 2^50";
    }
  } else if (extent && extent->integer >= 0 && extent->integer < kLeastHugeExtent) {
    return "has an attributes.outer_extent that is neither negative nor at least 2^61";
  }
  const bool fits = !extent || (c.inputs[0].rank() < kMaxRank && !c.inputs[0].empty());
  return fits ? "" : "has an attributes.outer_extent, and a tensor that is empty or of rank 32";
}

std::string problem_with_producer(const Case& c) {
  if (index_of(c, "producer", kManners) == std::size(kManners)) {
    return R"(has an attributes.producer that is neither "old" nor "refuses")";
  }
  if (index_of(c, "table", kTables) == std::size(kTables)) {
    return R"(has an attributes.table that is not "offered", "minimal", "newer" or "own")";
  }
  const Offer offer = offer_of(c);
  if (offer.manner == Offer::Manner::kOld && c.attributes.text("capsule", "legacy") != "legacy") {
    return "has an old producer, which has only legacy capsules";
  }
  if (offer.table == Offer::Table::kNone) return {};
  if (offer.kind == Offer::Kind::kLegacy || c.attributes.find("version") ||
      forbids_null_strides(c, {1, 3})) {
    return "has attributes.table, which gives tensors of version 1.3, and those have strides";
  }
  const bool has_call = offer.manner != Offer::Manner::kCurrent || offer.copy || offer.names_device;
  if (offer.table == Offer::Table::kOwn && has_call) {
    return "has the consumer's own table, which takes no producer, copy or device";
  }
  return {};
}

}  // namespace

const std::vector<AttributeSpec>& attribute_specs() {
  using enum AttributeSpec::Type;
  static const std::vector<AttributeSpec> specs{
      {"capsule", kText},      {"deleter", kBoolean},      {"ownership", kBoolean},
      {"version", kText, '.'}, {"read_only", kBoolean},    {"copied", kBoolean},
      {"padded", kBoolean},    {"null_shape", kBoolean},   {"type_code", kInteger},
      {"type_bits", kInteger}, {"type_lanes", kInteger},   {"device_type", kInteger},
      {"device_id", kInteger}, {"outer_extent", kInteger}, {"outer_stride", kInteger},
      {"producer", kText},     {"table", kText},           {"copy", kBoolean},
      {"device", kBoolean}};
  return specs;
}

Offer offer_of(const Case& c) {
  const Attributes& attributes = c.attributes;
  Offer offer{Offer::Kind::kVersioned};
  if (attributes.items().empty()) return offer;
  offer.deleter = attributes.integer("deleter", 1) != 0;
  offer.null_shape = is_set(c, "null_shape") && c.inputs[0].rank() == 0;
  if (const DLDataType type = named_type(c);
      is_backed(c, type) && (type.lanes != 1 || dtype_of(type) != c.inputs[0].dtype)) {
    offer.dtype = type;
  }
  if (const Attribute* device = attributes.find("device_type")) {
    offer.device_type = static_cast<int32_t>(device->integer);
  }
  if (const Attribute* extent = attributes.find("outer_extent"))
    offer.outer_extent = extent->integer;
  offer.device_id = static_cast<int32_t>(attributes.integer("device_id", 0));
  offer.outer_stride = attributes.integer("outer_stride", 0);
  offer.manner = static_cast<Offer::Manner>(index_of(c, "producer", kManners));
  offer.table = static_cast<Offer::Table>(index_of(c, "table", kTables));
  if (attributes.find("copy")) offer.copy = is_set(c, "copy");
  offer.names_device = is_set(c, "device");
  if (attributes.text("capsule", "") == "legacy" || offer.manner == Offer::Manner::kOld) {
    offer.kind = Offer::Kind::kLegacy;
    return offer;
  }
  offer.version = round_trip::parse_version(attributes.text("version", ""));
  if (offer.version && forbids_null_strides(c, *offer.version)) offer.version.reset();
  if (is_set(c, "read_only")) offer.flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
  if (is_set(c, "copied")) offer.flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  if (is_set(c, "padded")) offer.flags |= DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
  return offer;
}

bool needs_ownership(const Case& c) {
  const Offer offer = offer_of(c);
  return is_set(c, "ownership") || offer.version || offer.flags != 0 || offer.null_shape ||
         offer.is_odd() || offer.manner != Offer::Manner::kCurrent ||
         offer.table != Offer::Table::kNone;
}

std::string problem_with_offer(const Case& c) {
  const Attributes& attributes = c.attributes;
  const std::string_view capsule = attributes.text("capsule", "versioned");
  if (capsule != "versioned" && capsule != "legacy") {
    return R"(has an attributes.capsule that is neither "versioned" nor "legacy")";
  }
  const bool has_version = attributes.find("version") != nullptr;
  const auto version = round_trip::parse_version(attributes.text("version", "1.0"));
  if (!version) return R"(has an attributes.version that is not of the form "1.3")";
  if (forbids_null_strides(c, *version)) return "has NULL strides, which version 1.2 forbids";
  const bool has_flag = is_set(c, "read_only") || is_set(c, "copied") || is_set(c, "padded");
  const bool is_legacy = capsule == "legacy" || attributes.text("producer", "") == "old";
  if (is_legacy && (has_version || has_flag)) {
    return "has a version or a flag, and a legacy capsule has neither";
  }
  if (is_set(c, "null_shape") && c.inputs[0].rank() != 0) {
    return "has attributes.null_shape, which needs a tensor of rank 0";
  }
  if (!is_within(c, "type_code", 0, UINT8_MAX) || !is_within(c, "type_bits", 0, UINT8_MAX) ||
      !is_within(c, "type_lanes", 0, UINT16_MAX) || !is_backed(c, named_type(c))) {
    return "has a type_code, type_bits or type_lanes that is out of range, or elements that are "
           "larger than those of its tensor";
  }
  if (is_set(c, "padded") && named_type(c).bits % 8 == 0) {
    return "has attributes.padded, which needs type_bits that are no whole bytes";
  }
  for (const auto check : {problem_with_device, problem_with_outer_axis, problem_with_producer}) {
    if (std::string problem = check(c); !problem.empty()) return problem;
  }
  return {};
}

DLDataType draw_odd_type(Choices& choices) {
  using Types = std::initializer_list<DLDataType>;
  const Types sub_byte = {{kDLInt, 4, 1},  {kDLUInt, 4, 1},          {kDLFloat4_e2m1fn, 4, 1},
                          {kDLUInt, 1, 1}, {kDLFloat6_e2m3fn, 6, 1}, {kDLInt, 2, 1},
                          {kDLInt, 12, 1}};
  const Types lanes = {{kDLFloat, 32, 2}, {kDLFloat, 32, 4}, {kDLFloat, 16, 2},
                       {kDLInt, 8, 4},    {kDLUInt, 8, 2},   {kDLFloat4_e2m1fn, 4, 2},
                       {kDLFloat, 32, 0}};
  const Types odd_widths = {{kDLInt, 24, 1},          {kDLFloat, 8, 1},   {kDLInt, 128, 1},
                            {kDLBool, 32, 1},         {kDLBfloat, 32, 1}, {kDLComplex, 32, 1},
                            {kDLOpaqueHandle, 64, 1}, {kDLFloat, 0, 1}};
  switch (choices.below(6)) {
    case 5:
      return {static_cast<uint8_t>(choices.between(kDLFloat6_e2m3fn, kDLFloat4_e2m1fn)),
              choices.pick<uint8_t>({8, 8, 4, 6, 16, 32}), choices.pick<uint16_t>({1, 1, 1, 2})};
    case 0:
      return {static_cast<uint8_t>(choices.between(kDLFloat8_e3m4, kDLFloat8_e8m0fnu)), 8, 1};
    case 1:
      return choices.pick(sub_byte);
    case 2:
      return choices.pick(lanes);
    case 3:
      // Unknown codes. The last two are a known code in their low bits.
      return {choices.pick<uint8_t>({18, 31, 100, 255, 64 + kDLFloat, 128 + kDLInt}),
              choices.pick<uint8_t>({32, 32, 8, 16, 64}), 1};
    default:
      return choices.pick(odd_widths);
  }
}

void draw_offer(Choices& choices, Case& c) {
  enum class Twist : uint8_t { kMinor, kMajor, kReadOnly, kCopied, kDevice, kExtent };
  Attributes& attributes = c.attributes;
  Tensor& tensor = c.inputs[0];
  const auto twist = choices.weighted<Twist>({{5, Twist::kMinor},
                                              {3, Twist::kMajor},
                                              {4, Twist::kReadOnly},
                                              {3, Twist::kCopied},
                                              {2, Twist::kDevice},
                                              {3, Twist::kExtent}});
  if (twist <= Twist::kCopied) attributes.erase("capsule");
  if (twist == Twist::kMinor) {
    attributes.set("version", choices.pick({"1.0", "1.1", "1.2", "1.3", "1.4", "1.99", "1.65536"}));
    if (!problem_with_offer(c).empty()) tensor.null_strides = false;
  }
  // The last is 1 in its low byte.
  if (twist == Twist::kMajor)
    attributes.set("version", choices.pick({"2.0", "2.3", "3.1", "257.0"}));
  if (twist == Twist::kReadOnly) attributes.set("read_only", 1);
  if (twist == Twist::kCopied) attributes.set("copied", 1);
  if (twist == Twist::kDevice) {
    // No device has these numbers, but for kDLVPI. Two are kDLCPU in their low bits.
    attributes.set("device_type", choices.pick<int64_t>({99, 5, 0, kDLVPI, 257, 65537}));
    if (choices.one_in(3)) attributes.set("device_id", choices.pick<int64_t>({1, 3, 256}));
  }
  if (twist == Twist::kExtent && !tensor.empty()) {
    attributes.erase("outer_stride");
    attributes.set("outer_extent", draw_outer_extent(choices, tensor));
    if (choices.one_in(3)) draw_outer_span(choices, c);
  }
}

void draw_call(Choices& choices, bool takes_ownership, Case& c) {
  const auto add = [&](std::string_view name, auto value) {
    const Attributes before = c.attributes;
    c.attributes.set(name, value);
    if (!problem_with_offer(c).empty()) c.attributes = before;
  };
  if (choices.percent(10)) add("copy", choices.one_in(2));
  if (choices.percent(5)) add("device", 1);
  if (!takes_ownership) return;
  if (choices.percent(6)) add("producer", choices.pick({"old", "refuses"}));
  if (choices.percent(15)) add("table", kTables[choices.between(1, std::size(kTables) - 1)]);
  if (!c.inputs[0].empty() || !choices.percent(15)) return;
  add("device_type",
      choices.pick<int64_t>({kDLCUDA, kDLCUDA, kDLROCM, kDLCUDAHost, kDLCUDAManaged, kDLROCMHost}));
  if (choices.one_in(2)) add("device_id", choices.pick<int64_t>({1, 3}));
}

}  // namespace tensorvet::from_dlpack
