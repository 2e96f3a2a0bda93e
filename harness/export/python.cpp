#include "export/python.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <sstream>

#include "core/text.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

constexpr int kHangSeconds = 10;

std::string indented(const std::string& code) {
  std::istringstream lines(code);
  std::string text;
  for (std::string line; std::getline(lines, line);) text += "    " + line + "\n";
  return text;
}

std::string python_tuple(const Dims& dims) {
  return fmt::format("({}{})", fmt::join(dims, ", "), dims.size() == 1 ? "," : "");
}

std::string python_number(DType dtype, Number value) {
  if (std::isnan(value)) return "np.nan";
  if (std::isinf(value)) return value < 0 ? "-np.inf" : "np.inf";
  return exact_literal(dtype, is_float(component_of(dtype)) ? shortest(dtype, value) : value);
}

/// An array of `dtype`, from an expression for its components.
std::string typed_array(DType dtype, const std::string& components) {
  if (dtype == DType::kBFloat16) return fmt::format("to_bfloat16({})", components);
  std::string text = fmt::format(R"(np.array({}, "{}"))", components, name_of(component_of(dtype)));
  return is_complex(dtype) ? fmt::format(R"({}.view("{}"))", text, name_of(dtype)) : text;
}

std::string values_at(const Tensor& tensor, const Dims& places) {
  std::vector<std::string> items;
  for (const int64_t at : places) {
    for (int component = 0; component < components_of(tensor.dtype); ++component) {
      items.push_back(python_number(tensor.dtype, tensor.at(at, component)));
    }
  }
  return typed_array(tensor.dtype, "[" + filled_list(items, "    ") + "]");
}

/// The memory behind the data pointer, as a flat array.
std::string storage_of(const Tensor& tensor) {
  const int64_t size = storage_size(tensor);
  Dims places;
  if (is_sparse(tensor)) {
    for_each_element(tensor, [&](int64_t at) { places.push_back(at); });
    return fmt::format("scattered({}, {}, {})", size, python_tuple(places),
                       values_at(tensor, places));
  }
  if (tensor.storage == Tensor::Storage::kFill) {
    return fmt::format("np.tile({}, {})", values_at(tensor, {0}), size);
  }
  if (tensor.storage == Tensor::Storage::kRandom) {
    const RandomData& random = tensor.random;
    return typed_array(tensor.dtype,
                       fmt::format("seeded({}, {}, {}, {})", size * components_of(tensor.dtype),
                                   random.seed, random.low, random.high));
  }
  for (int64_t at = 0; at < size; ++at) places.push_back(at);
  return values_at(tensor, places);
}

class PythonScript {
 public:
  PythonScript(const Reproducer& reproducer, const PythonSubject& subject)
      : reproducer_(reproducer), terms_(reproducer.terms), subject_(subject) {}

  std::string render() const {
    std::string setup;
    if (!subject_.plugin.empty()) {
      setup = fmt::format("plugin = load({}{})\n", python_text(subject_.plugin), options());
    }
    if (reproducer_.finding.kind == "timeout") {
      setup += fmt::format("faulthandler.dump_traceback_later({}, exit=True)\n", kHangSeconds);
    }
    std::string body;
    for (const Case& earlier : reproducer_.c.after) {
      body += fmt::format("{}with contextlib.suppress(Exception):\n    {}\n", inputs_of(earlier),
                          call_of(earlier));
    }
    body += inputs_of(reproducer_.c) + judged_call();
    if (surrounds()) {
      body = "for surround in (with_marker, with_guard_after, with_guard_before):\n" +
             indented("placed = []\n" + body +
                      "assert all(now.tobytes() == before for now, before in placed), "
                      "\"it writes to its input\"\n");
    }
    return comment("# ", reproducer_.description()) +
           "# Exported by tensorvet. It fails while the fault is there.\n" +
           subject_.snippets.complete(setup + body + "print(\"passed\")\n");
  }

 private:
  bool surrounds() const {
    return reproducer_.about_memory() && !reproducer_.c.op->spec().descriptors_only;
  }

  std::string options() const {
    std::string text;
    for (const std::string& option : subject_.options) {
      const size_t equals = std::min(option.find('='), option.size() - 1);
      text += fmt::format("{}: {}, ", python_text(option.substr(0, equals)),
                          python_text(option.substr(equals + 1)));
    }
    return text.empty() ? text : ", **{" + text.substr(0, text.size() - 2) + "}";
  }

  /// NumPy would normalise a descriptor, so one that is itself under test is made by hand.
  std::string input_of(const Case& c, const Tensor& tensor) const {
    const bool data = !c.op->spec().descriptors_only;
    std::string storage = data ? storage_of(tensor) : "None";
    if (data && surrounds() && !is_sparse(tensor)) {
      storage = fmt::format("surround({}, placed)", storage);
    }
    const CallPlan plan = c.op->plan(c);
    const std::string shape = python_tuple(tensor.shape);
    if (data && plan.capsule == CallPlan::Capsule::kNone && subject_.plugin.empty()) {
      const bool plain = tensor.strides == dense_strides(tensor.shape) && tensor.byte_offset == 0 &&
                         storage_size(tensor) == count_of(tensor.shape);
      if (plain) return fmt::format("{}.reshape({})", storage, shape);
      return fmt::format("strided({}, {}, {}, {})", storage, shape, python_tuple(tensor.strides),
                         tensor.origin());
    }
    const DLDataType code = to_dlpack(tensor.dtype);
    std::string text =
        fmt::format(R"(Tensor({}, "{}", ({}, {}, {}), shape={}, strides={})", storage,
                    name_of(tensor.dtype), code.code, code.bits, tensor.lanes, shape,
                    tensor.null_strides ? "None" : python_tuple(tensor.strides));
    if (tensor.byte_offset != 0) text += fmt::format(", byte_offset={}", tensor.byte_offset);
    if (tensor.on_cuda) text += ", device=2";
    if (plan.capsule == CallPlan::Capsule::kLegacy) text += ", legacy=True";
    if (!plan.deleter) text += ", deleter=False";
    if (reproducer_.finding.front && tensor.empty() && storage_size(tensor) == 0 &&
        tensor.byte_offset == 0) {
      text += ", null_data=True";
    }
    return text + ")";
  }

  std::string inputs_of(const Case& c) const {
    std::string text;
    for (size_t i = 0; i < c.inputs.size(); ++i) {
      text += fmt::format("{} = {}\n", c.op->spec().inputs[i], input_of(c, c.inputs[i]));
    }
    return text;
  }

  std::string call_of(const Case& c) const {
    std::vector<std::string> arguments(c.op->spec().inputs.begin(), c.op->spec().inputs.end());
    const CallPlan plan = c.op->plan(c);
    for (const Attribute& attribute : plan.attributes.items()) {
      if (plan.capsule != CallPlan::Capsule::kNone) break;
      arguments.push_back(
          attribute.name + "=" +
          (attribute.text ? python_text(*attribute.text) : std::to_string(attribute.integer)));
    }
    const std::string call = fmt::format("{}({})", c.op->name(), fmt::join(arguments, ", "));
    return subject_.plugin.empty() ? call : fmt::format("to_array(plugin.{})", call);
  }

  std::string condition(const std::string& value, const Acceptable::Range& range) const {
    if (std::isnan(range.low)) return fmt::format("np.isnan({})", value);
    if (std::isinf(range.low) && range.low == range.high) {
      return fmt::format("{} == {}", value, python_number(terms_.dtype, range.low));
    }
    if (range.low == range.high) {
      return fmt::format("{} == {}", value, exact_literal(terms_.dtype, range.low));
    }
    const auto [low, high] = range_literals(terms_.dtype, range);
    return fmt::format("{} <= {} <= {}", low, value, high);
  }

  std::string checks() const {
    if (!terms_.shape) return "raise AssertionError(f\"accepted, with the result {y}\")\n";
    std::string text = fmt::format("assert y.shape == {}, y.shape\n", python_tuple(*terms_.shape));
    if (terms_.dtype != DType::kBFloat16) {
      text += fmt::format("assert y.dtype == \"{}\", y.dtype\n", name_of(terms_.dtype));
    }
    const auto components = static_cast<size_t>(components_of(terms_.dtype));
    for (size_t i = 0; i < terms_.values.size(); ++i) {
      if (terms_.values[i].free) continue;
      std::string value = fmt::format("y.item({})", reproducer_.elements[i / components]);
      if (components == 2) value += i % 2 == 0 ? ".real" : ".imag";
      std::vector<std::string> conditions;
      for (const Acceptable::Range& range : terms_.values[i].ranges) {
        std::string next = condition(value, range);
        if (std::find(conditions.begin(), conditions.end(), next) != conditions.end()) continue;
        conditions.push_back(std::move(next));
      }
      text += fmt::format("assert {}, {}\n", fmt::join(conditions, " or "), value);
    }
    return text;
  }

  /// Only a plug-in is held to the exceptions that mean a rejection, and to naming a right class.
  std::string refusal() const {
    if (subject_.plugin.empty())
      return "except Exception as error:\n    print(\"refused:\", error)\n";
    std::string classes = "None";
    for (int i = 1; i < kErrorClasses; ++i) {
      if (terms_.errors >> i & 1U)
        classes += fmt::format(", \"{}\"", name_of(static_cast<ErrorClass>(i)));
    }
    return fmt::format(
        "except (ValueError, TypeError, BufferError, RuntimeError) as error:\n"
        "    assert getattr(error, \"error_class\", None) in ({})\n",
        classes);
  }

  std::string judged_call() const {
    const std::string call = fmt::format("y = {}\n", call_of(reproducer_.c));
    if (terms_.errors == 0) return call + checks();
    return "try:\n" + indented(call) + refusal() + "else:\n" + indented(checks());
  }

  const Reproducer& reproducer_;
  const Terms& terms_;
  const PythonSubject& subject_;
};

}  // namespace

std::string to_python(const Reproducer& reproducer, const PythonSubject& subject) {
  return PythonScript(reproducer, subject).render();
}

}  // namespace tensorvet
