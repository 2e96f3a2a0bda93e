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

std::string declaration(std::string_view name, const Tensor& tensor) {
  const DLDataType code = to_dlpack(tensor.dtype);
  const int64_t size = storage_size(tensor) * static_cast<int64_t>(size_of(tensor.dtype));
  std::string text =
      fmt::format("    Tensor {}(surround, {}, {{{}, {}, {}}} /* {} */, {}, {});\n", name, size,
                  code.code, code.bits, tensor.lanes, name_of(tensor.dtype), cpp_dims(tensor.shape),
                  tensor.null_strides ? "{} /* NULL */" : cpp_dims(tensor.strides));
  if (tensor.byte_offset != 0)
    text += fmt::format("    {}.dl.byte_offset = {};\n", name, tensor.byte_offset);
  if (tensor.on_cuda) text += fmt::format("    {}.dl.device.device_type = kDLCUDA;\n", name);
  if (tensor.empty() && size == 0 && tensor.byte_offset == 0) {
    text += fmt::format("    if (surround == kGuardBefore) {}.dl.data = nullptr;\n", name);
  }
  return text + fill_statements(name, tensor);
}

/// Declares the inputs, with `suffix` on their names, and makes the call.
std::string call_statements(const Case& c, const std::string& suffix, const char* receiver) {
  std::string text;
  std::vector<std::string> inputs;
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const std::string name = std::string(c.op->spec().inputs[i]) + suffix;
    text += declaration(name, c.inputs[i]);
    inputs.push_back("&" + name);
  }
  const CallPlan plan = c.op->plan(c);
  std::vector<std::string> attributes;
  for (const Attribute& a : plan.attributes.items()) {
    attributes.push_back(fmt::format("{{{}, {}, {}}}", bytes_literal(a.name),
                                     a.text ? bytes_literal(*a.text) : "nullptr",
                                     cpp_integer(a.integer)));
  }
  std::string handover;
  if (plan.capsule != CallPlan::Capsule::kNone) {
    const bool legacy = plan.capsule == CallPlan::Capsule::kLegacy;
    handover = fmt::format(", {}, /*deleter=*/{}", legacy ? "kLegacy" : "kVersioned", plan.deleter);
  }
  return text + fmt::format("    {}Call(plugin, surround, \"{}\",\n{}{{{}}},\n{}{{{}}}{});\n",
                            receiver, c.op->name(), kListIndent,
                            filled_list(attributes, kListIndent), kListIndent,
                            fmt::join(inputs, ", "), handover);
}

std::string value_check(const Reproducer& reproducer, size_t i) {
  const DType dtype = reproducer.terms.dtype;
  const auto components = static_cast<size_t>(components_of(dtype));
  std::string value =
      fmt::format("y.At<{}>({})", cpp_type(dtype),
                  reproducer.elements[i / components] * components + i % components);
  if (is_half(dtype)) value = fmt::format("Widen({}, {})", value, precision_of(dtype) - 1);
  std::set<std::string> conditions;
  for (const Acceptable::Range& range : reproducer.terms.values[i].ranges) {
    if (std::isnan(range.low)) {
      conditions.insert("std::isnan(v)");
    } else if (range.low == range.high) {
      conditions.insert("v == " + cpp_number(dtype, range.low));
    } else {
      const auto [low, high] = range_literals(dtype, range);
      const char* const suffix = is_float(component_of(dtype)) ? "" : ".0L";
      conditions.insert(fmt::format("({0}{2} <= v && v <= {1}{2})", low, high, suffix));
    }
  }
  return fmt::format("    v = {};\n    EXPECT_TRUE({}) << v;\n", value,
                     fmt::join(conditions, " || "));
}

std::string result_checks(const Reproducer& reproducer) {
  const Terms& terms = reproducer.terms;
  std::string text;
  if (terms.errors != 0) {
    text = fmt::format(
        "    if (y.status == TENSORVET_REJECTED) {{\n"
        "      EXPECT_TRUE({:#b} >> y.error_class & 1) << \"wrong error class \" << "
        "y.error_class;\n"
        "      EXPECT_NE(y.message, \"\");\n"
        "      continue;\n"
        "    }}\n",
        terms.errors | 1U);
  }
  if (!terms.shape)
    return text + "    FAIL() << \"it must be rejected, but has status \" << y.status;\n";
  const DLDataType code = to_dlpack(terms.dtype);
  text += fmt::format(
      "    ASSERT_TRUE(y.status == TENSORVET_OK && y.output) << y.message;\n"
      "    ASSERT_EQ(y.Shape(), ({}));\n"
      "    ASSERT_TRUE(y.output->dl.dtype.code == {} && y.output->dl.dtype.bits == {});\n",
      cpp_dims(*terms.shape), code.code, code.bits);
  std::string values;
  for (size_t i = 0; i < terms.values.size(); ++i) {
    if (!terms.values[i].free) values += value_check(reproducer, i);
  }
  return values.empty() ? text : text + "    long double v;\n" + values;
}

}  // namespace

std::string to_gtest(const std::vector<Reproducer>& reproducers, std::string_view support,
                     const std::vector<std::string>& options) {
  std::vector<std::string> literals;
  literals.reserve(options.size());
  for (const std::string& option : options) literals.push_back(bytes_literal(option));
  std::string text =
      "// Exported by tensorvet. The tests are at the end, and fail while their faults are there.\n"
      "// Link it with the plug-in, or with its sources. It needs only the plug-in's own headers:\n"
      "//   c++ -std=c++17 -I... this.cpp ./plugin.so -lgtest -lgtest_main\n\n";
  text += support;
  std::set<std::string> names;
  for (const Reproducer& reproducer : reproducers) {
    std::string name = reproducer.name();
    while (!names.insert(name).second) name += "_again";
    text += fmt::format(
        "\n{}TEST(Tensorvet, {}) {{\n  const TensorvetPlugin& plugin = Plugin({{{}}});\n"
        "  for (const Surround surround : {{kMarker, kGuardAfter, kGuardBefore}}) {{\n",
        comment("// ", reproducer.description()), name, fmt::join(literals, ", "));
    for (size_t i = 0; i < reproducer.c.after.size(); ++i) {
      text += call_statements(reproducer.c.after[i], std::to_string(i), "");
    }
    text += call_statements(reproducer.c, "", "const Result y = ") + result_checks(reproducer);
    text += "  }\n}\n";
  }
  return text;
}

}  // namespace tensorvet
