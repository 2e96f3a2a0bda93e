#include "export/plugin_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "export/python_literals.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

std::string tensor_expression(const Tensor& tensor) {
  if (tensor.storage == Tensor::Storage::kNone) {
    return fmt::format("Tensor(None, {})", descriptor_of(tensor));
  }
  if (!is_sparse(tensor)) {
    return fmt::format("Tensor({}, {})", storage_of(tensor), descriptor_of(tensor));
  }
  const Dims places = places_of(tensor);
  return fmt::format("Tensor({}, {}, places={})", values_at(tensor, places), descriptor_of(tensor),
                     python_tuple(places));
}

std::string call_entry(const Case& c, bool keeps_read_only = false) {
  std::string text = fmt::format("    dict(op=\"{}\", inputs=[\n", c.op->name());
  for (const Tensor& tensor : c.inputs)
    text += fmt::format("        {},\n", tensor_expression(tensor));
  const CallPlan plan = c.op->plan(c);
  text += "    ], attributes=" + python_dict(given_attributes(c));
  if (const size_t outputs = c.op->spec().outputs.size(); outputs > 1) {
    text += fmt::format(", outputs={}", outputs);
  }
  if (plan.offer.is_made()) text += fmt::format(", offer=dict({})", offer_keywords(plan.offer));
  if (plan.demand) text += fmt::format(", demand=dict({})", demand_keywords(plan, keeps_read_only));
  return text + "),\n";
}

std::string acceptable_entry(const Reproducer& reproducer) {
  std::vector<std::string> classes;
  for (int i = 1; i < kErrorClasses; ++i) {
    if ((reproducer.errors >> i & 1U) == 0) continue;
    classes.push_back(python_text(name_of(static_cast<ErrorClass>(i))));
  }
  std::string errors = fmt::format("errors=[{}]", fmt::join(classes, ", "));
  if (reproducer.only_buffer_error) errors += ", only_buffer_error=True";
  if (!reproducer.shape) return errors;
  if (reproducer.foreign_device) errors += fmt::format(", device={}", *reproducer.foreign_device);
  // The device of an export is checked with its request.
  if (reproducer.c.op->plan(reproducer.c).demand) errors += R"(, device="any")";
  std::vector<std::string> outputs;
  for (const Reproducer& one : reproducer.for_each_output()) {
    outputs.push_back(fmt::format("dict(dtype=\"{}\", code={}, shape={},\n    ranges={})",
                                  name_of(one.dtype), python_code(one.type_code),
                                  python_tuple(*one.shape), python_ranges(one)));
  }
  return fmt::format("{}, outputs=[{}]", errors, fmt::join(outputs, ",\n    "));
}

}  // namespace

std::string to_plugin_script(const Reproducer& reproducer, const Snippets& snippets,
                             const std::string& plugin, const std::vector<std::string>& options) {
  std::string body =
      fmt::format("plugin = dict(path={}, name={}, options={})\ncalls = [\n", python_text(plugin),
                  python_text(reproducer.record.name), python_options(options));
  for (const Case& earlier : reproducer.c.after) body += call_entry(earlier);
  body += fmt::format(
      "{}]\nacceptable = dict({})\ncheck(plugin, calls, acceptable, front={}, seconds={})\n"
      "print(\"passed\")\n",
      call_entry(reproducer.c, reproducer.keeps_read_only), acceptable_entry(reproducer),
      reproducer.finding.front ? "True" : "False", reproducer.time_limit());
  return comment("# ", reproducer.description()) +
         "# Exported by tensorvet. The case is at the end, and fails while the fault is there.\n"
         "#   python this.py [PLUGIN [KEY=VALUE]...]\n"
         "# TENSORVET_OPTIONS also replaces the options, and TENSORVET_TIMEOUT the seconds for a "
         "call.\n" +
         snippets.complete(body);
}

}  // namespace tensorvet
