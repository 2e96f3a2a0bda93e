#include "export/gtest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <set>

#include "core/text.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

constexpr std::string_view kListIndent = "        ";

/// What holds one component. The 16-bit floats are their bits.
std::string cpp_type(DType dtype) {
  const DType component = component_of(dtype);
  if (is_half(component)) return "uint16_t";
  if (is_float(component)) return component == DType::kFloat32 ? "float" : "double";
  return dtype == DType::kBool ? "uint8_t" : fmt::format("{}_t", name_of(dtype));
}

/// The lowest int64 has no literal.
std::string cpp_integer(int64_t value) {
  return value == INT64_MIN ? "INT64_MIN" : std::to_string(value);
}

std::string cpp_number(DType dtype, Number value) {
  if (std::isnan(value)) return "kNaN";
  if (std::isinf(value)) return value < 0 ? "-kInf" : "kInf";
  if (dtype == DType::kInt64) return cpp_integer(static_cast<int64_t>(value));
  return exact_literal(dtype, value) + (dtype == DType::kUInt64 ? "u" : "");
}

std::string cpp_component(DType dtype, Number value) {
  if (is_half(dtype)) {
    uint16_t bits = 0;
    store(dtype, reinterpret_cast<std::byte*>(&bits), 0, value);
    return fmt::format("{:#06x} /* {} */", bits, to_text(dtype, narrowed(dtype, value)));
  }
  if (!std::isfinite(value))
    return fmt::format("{}({})", cpp_type(dtype), cpp_number(dtype, value));
  if (component_of(dtype) != DType::kFloat32) return cpp_number(dtype, value);
  return exact_literal(dtype, shortest(dtype, value)) + "f";
}

std::string cpp_dims(const Dims& dims) {
  std::vector<std::string> items;
  for (const int64_t dim : dims) items.push_back(cpp_integer(dim));
  return fmt::format("Dims{{{}}}", fmt::join(items, ", "));
}

std::string fill_statements(std::string_view name, const Tensor& tensor) {
  const int components = components_of(tensor.dtype);
  const auto statement = [&](const char* method, const std::string& first,
                             const std::vector<std::string>& items) {
    return fmt::format("    {}.{}<{}>({}{{{}}});\n", name, method, cpp_type(tensor.dtype), first,
                       filled_list(items, kListIndent));
  };
  const auto run = [&](int64_t first, int64_t count) {
    std::vector<std::string> items;
    for (int64_t i = first * components; i < (first + count) * components; ++i) {
      items.push_back(cpp_component(tensor.dtype, tensor.at(i / components, i % components)));
    }
    return items;
  };
  std::string text;
  if (storage_size(tensor) == 0) return text;
  if (is_sparse(tensor)) {
    for_each_element(tensor, [&](int64_t at) {
      text += statement("Set", fmt::format("{}, ", at * components), run(at, 1));
    });
    return text;
  }
  if (tensor.storage == Tensor::Storage::kFill) return statement("Repeat", "", run(0, 1));
  if (tensor.storage != Tensor::Storage::kRandom) {
    return statement("Set", "0, ", run(0, storage_size(tensor)));
  }
  std::vector<std::string> levels(256);
  for (int level = 0; level < 256; ++level) {
    levels[level] =
        cpp_component(tensor.dtype, narrowed<Number>(tensor.dtype, tensor.random.value_of(level)));
  }
  return statement("Seed", fmt::format("{}, ", tensor.random.seed), levels);
}

std::string cpp_dtype(DType dtype, uint16_t lanes = 1) {
  const DLDataType code = dlpack_type_of(dtype);
  return fmt::format("{{{}, {}, {}}} /* {} */", code.code, code.bits, lanes, name_of(dtype));
}

std::string declaration(std::string_view name, size_t slot, const Tensor& tensor) {
  const int64_t size = storage_size(tensor) * static_cast<int64_t>(size_of(tensor.dtype));
  std::string text =
      fmt::format("    Tensor {}(trial, {}, /*bytes=*/{}, {}, {}, {});\n", name, slot, size,
                  cpp_dtype(tensor.dtype, tensor.lanes), cpp_dims(tensor.shape),
                  tensor.null_strides ? "std::nullopt" : cpp_dims(tensor.strides));
  if (tensor.byte_offset != 0)
    text += fmt::format("    {}.dl.byte_offset = {};\n", name, tensor.byte_offset);
  if (tensor.on_cuda) text += fmt::format("    {}.dl.device.device_type = kDLCUDA;\n", name);
  if (tensor.empty() && size == 0 && tensor.byte_offset == 0) {
    text += fmt::format("    if (trial.front) {}.dl.data = nullptr;\n", name);
  }
  return text + fill_statements(name, tensor);
}

std::string cpp_type_code(DLDataType type) {
  return fmt::format("DLDataType{{{}, {}, {}}}", type.code, type.bits, type.lanes);
}

std::string offer_statements(const std::string& name, const Offer& offer) {
  std::string text = fmt::format("    Offer {};\n", name);
  const auto set = [&](std::string_view field, const auto& value) {
    text += fmt::format("    {}.{} = {};\n", name, field, value);
  };
  if (offer.kind == Offer::Kind::kLegacy) set("legacy", true);
  if (!offer.deleter) set("deleter", false);
  if (offer.null_shape) set("null_shape", true);
  if (const auto version = offer.version) {
    set("version", fmt::format("DLPackVersion{{{}, {}}}", version->major, version->minor));
  }
  if (offer.flags != 0) set("flags", offer.flags);
  if (offer.dtype) set("dtype", cpp_type_code(*offer.dtype));
  if (offer.device_type) set("device_type", *offer.device_type);
  if (offer.outer_extent) set("outer_extent", cpp_integer(*offer.outer_extent));
  return text;
}

std::string cpp_demand(const Demand& demand, bool keeps_read_only) {
  constexpr std::string_view kUses[] = {"kOutlives", "kBorrows", "kDrops"};
  const DLPackVersion most = demand.max_version.value_or(DLPackVersion{});
  const DLDevice device = demand.device.value_or(DLDevice{kDLCPU, 0});
  return fmt::format(
      "{{{{sizeof(TensorvetExportRequest), /*max_version=*/{{{}, {}}}, /*copy=*/{}, "
      "{{DLDeviceType({}), {}}}}},\n{}Demand::{}, /*other_thread=*/{}, /*keeps_read_only=*/{}}}",
      most.major, most.minor, demand.copy ? int{*demand.copy} : -1, int{device.device_type},
      device.device_id, kListIndent, kUses[static_cast<size_t>(demand.use)], demand.other_thread,
      keeps_read_only);
}

/// Declares the inputs, with `suffix` on their names, and makes the call.
std::string call_statements(const Case& c, const std::string& suffix,
                            bool keeps_read_only = false) {
  std::string text;
  std::vector<std::string> inputs;
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const std::string name = std::string(c.op->spec().inputs[i]) + suffix;
    text += declaration(name, i, c.inputs[i]);
    inputs.push_back("&" + name);
  }
  const CallPlan plan = c.op->plan(c);
  std::vector<std::string> attributes;
  const Attributes given = given_attributes(c);
  for (const Attribute& a : given.items()) {
    attributes.push_back(fmt::format("{{{}, {}, {}}}", bytes_literal(a.name),
                                     a.text ? bytes_literal(*a.text) : "nullptr",
                                     cpp_integer(a.integer)));
  }
  const std::string list = fmt::format("\"{}\",\n{}{{{}}},\n{}", c.op->name(), kListIndent,
                                       filled_list(attributes, kListIndent), kListIndent);
  if (plan.demand) {
    return text + fmt::format("    Consumer::Export(trial, {}{}, {});\n", list, inputs[0].substr(1),
                              cpp_demand(*plan.demand, keeps_read_only));
  }
  if (plan.offer.is_made()) {
    const std::string name = "offer" + suffix;
    return text + offer_statements(name, plan.offer) +
           fmt::format("    Producer::Import(trial, {}{}, {});\n", list, inputs[0].substr(1), name);
  }
  const size_t outputs = c.op->spec().outputs.size();
  return text + fmt::format("    trial.Call({}{{{}}}{});\n", list, fmt::join(inputs, ", "),
                            outputs == 1 ? "" : fmt::format(", {{}}, /*outputs=*/{}", outputs));
}

std::string cpp_end(DType dtype, Number value) {
  if (is_float(component_of(dtype))) return cpp_number(dtype, value);
  return exact_literal(dtype, value) + ".0L";
}

std::string output_check(const Reproducer& reproducer) {
  std::vector<std::string> ranges;
  ranges.reserve(reproducer.bounds.size());
  for (const Bound& bound : reproducer.bounds) {
    ranges.push_back(fmt::format("{{{}, {}, {}}}", bound.index,
                                 cpp_end(reproducer.dtype, bound.low),
                                 cpp_end(reproducer.dtype, bound.high)));
  }
  const bool odd = reproducer.is_odd;
  return fmt::format("    trial.ExpectOutput({}, {},\n{}{{{}}}{});\n",
                     odd ? cpp_type_code(reproducer.type_code) : cpp_dtype(reproducer.dtype),
                     cpp_dims(*reproducer.shape), kListIndent, filled_list(ranges, kListIndent),
                     odd ? ", " + cpp_type_code(dlpack_type_of(reproducer.dtype)) : "");
}

std::string result_checks(const Reproducer& reproducer) {
  // An output is on the plug-in's own device, so no native plug-in can hold another.
  if (!reproducer.shape || reproducer.foreign_device)
    return fmt::format("    trial.ExpectRejection({:#b});\n", reproducer.errors);
  std::string text;
  if (reproducer.errors != 0) {
    text = fmt::format("    if (trial.IsRejected({:#b})) return;\n", reproducer.errors);
  }
  for (const Reproducer& one : reproducer.for_each_output()) text += output_check(one);
  return text;
}

}  // namespace

std::string to_gtest(const std::vector<Reproducer>& reproducers, std::string_view support,
                     const std::optional<std::vector<std::string>>& options) {
  std::string text =
      "// Exported by tensorvet. The tests are at the end, and fail while their faults are there.\n"
      "// Link it with the plug-in, or with its sources. It needs only the plug-in's own headers:\n"
      "//   c++ -std=c++17 -I... this.cpp ./plugin.so -lgtest -lgtest_main\n"
      "// For a fault that a sanitizer reported, build both with that sanitizer.\n"
      "// TENSORVET_OPTIONS replaces the plug-in's options, and TENSORVET_TIMEOUT the seconds for "
      "a\n"
      "// call. For a debugger, TENSORVET_NO_FORK=1 runs the first test in this process and "
      "exits.\n\n";
  text += support;
  std::set<std::string> names;
  for (const Reproducer& reproducer : reproducers) {
    std::string name = reproducer.name();
    while (!names.insert(name).second) name += "_again";
    std::vector<std::string> literals;
    for (const std::string& option : options.value_or(reproducer.record.options)) {
      literals.push_back(bytes_literal(option));
    }
    text += fmt::format(
        "\n{}TEST(Tensorvet, {}) {{\n"
        "  Check({{{}, {{{}}}, /*front=*/{}, /*seconds=*/{}}}, [](Trial& trial) {{\n",
        comment("// ", reproducer.description()), name, bytes_literal(reproducer.record.name),
        fmt::join(literals, ", "), reproducer.finding.front, reproducer.time_limit());
    for (size_t i = 0; i < reproducer.c.after.size(); ++i) {
      text += call_statements(reproducer.c.after[i], std::to_string(i));
    }
    text += call_statements(reproducer.c, "", reproducer.keeps_read_only) +
            result_checks(reproducer) + "  });\n}\n";
  }
  return text;
}

}  // namespace tensorvet
