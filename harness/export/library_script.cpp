#include "export/library_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <sstream>

#include "core/error.hpp"
#include "core/printable.hpp"
#include "core/verdicts/poison.hpp"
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
  if (!reproducer.shape) return "raise AssertionError(f\"accepted, with the shape {y.shape}\")\n";
  std::string text =
      fmt::format("assert y.shape == {}, y.shape\n", python_tuple(*reproducer.shape));
  if (reproducer.c.op->spec().predicate) return text + value_checks(reproducer);
  text += fmt::format("assert y.code == {}, y.code\n", python_code(reproducer.type_code));
  if (reproducer.foreign_device) {
    return text + fmt::format("assert y.device[0] == {}, y.device\n", *reproducer.foreign_device);
  }
  if (reproducer.bounds.empty()) return text;
  return text + "y = values_of(y.code, y.shape, y.bytes)\n" + value_checks(reproducer);
}

/// The last arguments of a Tensor() or of imported(), with a comma before each.
std::string offer_of(const Case& c) {
  std::string text = offer_keywords(c.op->plan(c).offer);
  if (!text.empty()) text.insert(0, ", ");
  return c.attributes.items().empty() ? text : text + ", attributes=" + python_dict(c.attributes);
}

std::string rejections_of(const CallPlan& plan) {
  return plan.offer.is_odd() ? "rejections(odd=True)" : "rejections()";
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
    return reproducer_.about_memory() && !reproducer_.c.op->spec().predicate;
  }

  std::string input_of(const Case& c, const Tensor& tensor) const {
    const bool data = !c.op->spec().predicate;
    const bool front = reproducer_.finding.front;
    std::string storage = data ? storage_of(front ? with_poisoned_gaps(tensor) : tensor) : "None";
    if (data && surrounds() && !is_sparse(tensor)) {
      storage = fmt::format("surround({}, placed)", storage);
    }
    const CallPlan plan = c.op->plan(c);
    std::string text = fmt::format("Tensor({}, {}", storage, descriptor_of(tensor));
    if (plan.offer.is_made() && !plan.demand && !follows_ownership(plan)) text += offer_of(c);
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
      // Nothing of an odd array but its descriptor is judged.
      const char* const read =
          plan.offer.is_odd() ? "lambda y: outcome_of(y, read=False)" : "outcome_of";
      return fmt::format("imported({}, {}, {}, {}{})", c.op->name(), read, rejections_of(plan),
                         arguments[0], offer_of(c));
    }
    const Attributes given = given_attributes(c);
    for (const Attribute& attribute : given.items()) {
      if (plan.offer.is_made()) break;
      arguments.push_back(attribute.name + "=" + python_value(attribute));
    }
    const std::string call = fmt::format("{}({})", c.op->name(), fmt::join(arguments, ", "));
    if (c.op->spec().outputs.size() > 1) return fmt::format("[outcome_of(y) for y in {}]", call);
    return fmt::format("{}({})", c.op->spec().predicate ? "np.array" : "outcome_of", call);
  }

  std::string checks() const {
    const std::vector<Reproducer> outputs = reproducer_.for_each_output();
    if (outputs.size() == 1) return output_checks(reproducer_);
    if (!reproducer_.shape) return "y = y[0]\n" + output_checks(reproducer_);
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
    const CallPlan plan = reproducer_.c.op->plan(reproducer_.c);
    // To lack a device is to refuse it. To lack anything else is no pass.
    const bool moves = plan.demand && plan.demand->device;
    return "try:\n" + indented(call) + (moves ? "" : "except NotImplementedError:\n    raise\n") +
           fmt::format("except {} as error:\n    print(\"refused:\", error)\nelse:\n",
                       reproducer_.only_buffer_error ? "BufferError" : rejections_of(plan)) +
           indented(checks());
  }

  const Reproducer& reproducer_;
};

}  // namespace

std::string to_library_script(const Reproducer& reproducer, const Snippets& snippets,
                              const std::vector<std::string>& options) {
  std::string body = LibraryScript(reproducer).body();
  if (!options.empty()) {
    if (!snippets.defines("configure")) {
      throw SetupError("that adapter takes no options, but got " + printable(options[0]));
    }
    const char* const on_cpu = "assert DEVICE == \"cpu\", \"these tensors are on the CPU\"\n";
    body.insert(0, fmt::format("configure(**{})\n{}", python_options(options),
                               snippets.defines("DEVICE") ? on_cpu : ""));
  }
  return comment("# ", reproducer.description()) +
         "# Exported by tensorvet. The case is at the end, and fails while the fault is there.\n" +
         snippets.complete(body);
}

}  // namespace tensorvet
