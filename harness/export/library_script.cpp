#include "export/library_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <sstream>

#include "core/poison.hpp"
#include "export/python_literals.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

/// Up to so many bounds are spelled out, for the reader of a bug report.
constexpr size_t kMaxAsserts = 16;

std::string indented(const std::string& code) {
  std::istringstream lines(code);
  std::string text;
  for (std::string line; std::getline(lines, line);) text += "    " + line + "\n";
  return text;
}

/// The tensor as it lies in the front placement.
Tensor with_poisoned_gaps(const Tensor& tensor) {
  if (tensor.storage != Tensor::Storage::kLiteral) return tensor;
  Tensor poisoned = tensor;
  poisoned.data.assign(tensor.data.size(), std::byte{kInputPoisons[0]});
  const size_t size = size_of(tensor.dtype);
  for_each_element(tensor, [&](int64_t at) {
    std::memcpy(&poisoned.data[at * size], &tensor.data[at * size], size);
  });
  return poisoned;
}

std::string condition(const Reproducer& reproducer, const std::string& value, const Bound& bound) {
  if (std::isnan(bound.low)) return fmt::format("np.isnan({})", value);
  const std::string low = python_exact(reproducer.dtype, bound.low);
  if (bound.low == bound.high) return fmt::format("{} == {}", value, low);
  return fmt::format("{} <= {} <= {}", low, value, python_exact(reproducer.dtype, bound.high));
}

std::string value_checks(const Reproducer& reproducer) {
  const std::vector<Bound>& bounds = reproducer.bounds;
  if (bounds.size() > kMaxAsserts) {
    return fmt::format("assert_within(y, {})\n", python_ranges(reproducer));
  }
  const int components = components_of(reproducer.dtype);
  std::string text;
  for (auto bound = bounds.begin(); bound != bounds.end();) {
    const int64_t index = bound->index;
    std::string value = fmt::format("y.item({})", index / components);
    if (components == 2) value += index % 2 == 0 ? ".real" : ".imag";
    std::vector<std::string> conditions;
    for (; bound != bounds.end() && bound->index == index; ++bound) {
      conditions.push_back(condition(reproducer, value, *bound));
    }
    text += fmt::format("assert {}, {}\n", fmt::join(conditions, " or "), value);
  }
  return text;
}

/// Of one output, which is in `y`.
std::string output_checks(const Reproducer& reproducer) {
  if (!reproducer.shape) return "raise AssertionError(f\"accepted, with the result {y}\")\n";
  std::string text =
      fmt::format("assert y.shape == {}, y.shape\n", python_tuple(*reproducer.shape));
  const CallPlan plan = reproducer.c.op->plan(reproducer.c);
  const std::string code = python_code(reproducer.type_code);
  if (reproducer.foreign_device) return "raise AssertionError(\"it is taken for the CPU's\")\n";
  if (plan.offer.outer_extent) return text;
  if (reproducer.is_odd) return text + fmt::format("assert code_of(y) == {}, y.dtype\n", code);
  if (plan.demand) {
    text +=
        fmt::format("assert y.code == {}, y.code\ny = values_of(y.code, y.shape, y.bytes)\n", code);
  } else if (reproducer.dtype != DType::kBFloat16) {
    text += fmt::format("assert y.dtype == \"{}\", y.dtype\n", name_of(reproducer.dtype));
  }
  return text + value_checks(reproducer);
}

class LibraryScript {
 public:
  explicit LibraryScript(const Reproducer& reproducer) : reproducer_(reproducer) {}

  std::string body() const {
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
    if (reproducer_.finding.kind == "timeout") {
      body.insert(0, fmt::format("faulthandler.dump_traceback_later({}, exit=True)\n",
                                 reproducer_.time_limit()));
    }
    return body + "print(\"passed\")\n";
  }

 private:
  bool surrounds() const {
    return reproducer_.about_memory() && !reproducer_.c.op->spec().descriptors_only;
  }

  /// NumPy would normalise a descriptor, so one that is itself under test is made by hand.
  std::string input_of(const Case& c, const Tensor& tensor) const {
    const bool data = !c.op->spec().descriptors_only;
    const bool front = reproducer_.finding.front;
    std::string storage = data ? storage_of(front ? with_poisoned_gaps(tensor) : tensor) : "None";
    if (data && surrounds() && !is_sparse(tensor)) {
      storage = fmt::format("surround({}, placed)", storage);
    }
    const CallPlan plan = c.op->plan(c);
    const std::string shape = python_tuple(tensor.shape);
    if (data && !plan.is_exchange()) {
      const bool plain = tensor.strides == dense_strides(tensor.shape) && tensor.byte_offset == 0 &&
                         storage_size(tensor) == count_of(tensor.shape);
      if (plain) return fmt::format("{}.reshape({})", storage, shape);
      return fmt::format("strided({}, {}, {}, {})", storage, shape, python_tuple(tensor.strides),
                         tensor.origin());
    }
    std::string text = fmt::format("Tensor({}, {}", storage, descriptor_of(tensor));
    if (const std::string offer = offer_keywords(plan.offer);
        plan.offer.is_made() && !offer.empty() && !follows_ownership(plan)) {
      text += ", " + offer;
    }
    if (front && tensor.empty() && storage_size(tensor) == 0 && tensor.byte_offset == 0) {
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

  /// Most findings on imports are about values, and their scripts stay short.
  bool follows_ownership(const CallPlan& plan) const {
    const Offer& offer = plan.offer;
    const std::string& kind = reproducer_.finding.kind;
    return offer.version || offer.flags != 0 || offer.null_shape || offer.is_odd() ||
           kind == "leak" || kind == "protocol" || kind == "memory";
  }

  std::string call_of(const Case& c) const {
    std::vector<std::string> arguments(c.op->spec().inputs.begin(), c.op->spec().inputs.end());
    const CallPlan plan = c.op->plan(c);
    if (plan.demand) {
      return fmt::format("exported({}, {}, {},\n    attributes={})", c.op->name(), arguments[0],
                         demand_keywords(plan, reproducer_.keeps_read_only),
                         python_dict(given_attributes(c)));
    }
    if (plan.offer.is_made() && follows_ownership(plan)) {
      const std::string offer = offer_keywords(plan.offer);
      // Only the shape of a huge array can be copied.
      const char* const read =
          plan.offer.outer_extent ? "lambda y: types.SimpleNamespace(shape=y.shape)" : "np.array";
      return fmt::format("imported({}, {}, rejections(), {}{}{})", c.op->name(), read, arguments[0],
                         offer.empty() ? "" : ", ", offer);
    }
    const Attributes given = given_attributes(c);
    for (const Attribute& attribute : given.items()) {
      if (plan.offer.is_made()) break;
      arguments.push_back(attribute.name + "=" + python_value(attribute));
    }
    return fmt::format("{}({})", c.op->name(), fmt::join(arguments, ", "));
  }

  std::string checks() const {
    const std::vector<Reproducer> outputs = reproducer_.for_each_output();
    if (outputs.size() == 1 || !reproducer_.shape) return output_checks(reproducer_);
    const auto& names = reproducer_.c.op->spec().outputs;
    std::string text = fmt::format("{} = y\n", fmt::join(names, ", "));
    for (size_t i = 0; i < outputs.size(); ++i) {
      text += fmt::format("y = {}\n{}", names[i], output_checks(outputs[i]));
    }
    return text;
  }

  std::string judged_call() const {
    const std::string call = fmt::format("y = {}\n", call_of(reproducer_.c));
    if (reproducer_.errors == 0) return call + checks();
    return "try:\n" + indented(call) +
           fmt::format("except {} as error:\n    print(\"refused:\", error)\nelse:\n",
                       reproducer_.only_buffer_error ? "BufferError" : "rejections()") +
           indented(checks());
  }

  const Reproducer& reproducer_;
};

}  // namespace

std::string to_library_script(const Reproducer& reproducer, const Snippets& snippets) {
  return comment("# ", reproducer.description()) +
         "# Exported by tensorvet. It fails while the fault is there.\n" +
         snippets.complete(LibraryScript(reproducer).body());
}

}  // namespace tensorvet
