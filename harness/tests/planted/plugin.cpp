#include <algorithm>
#include <exception>
#include <string>

#include "operations.hpp"
#include "switches.hpp"

namespace mutants {
namespace {

// Returns what is wrong with the comma-separated `list`, or nothing.
template <const auto& kNames>
std::string switch_on(std::string_view list) {
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), name.size() + 1));
    const auto found = std::find(kNames.begin(), kNames.end(), name);
    if (found == kNames.end()) return "manifest.json lists no \"" + std::string(name) + "\"";
    Switch<kNames>::on[found - kNames.begin()] = true;
  }
  return {};
}

TensorvetStatus open(const TensorvetAttribute* options, size_t num_options, const char** message) {
  static std::string problem;
  problem.clear();
  for (size_t i = 0; i < num_options && problem.empty(); ++i) {
    const std::string_view key = options[i].name;
    if (key == "fault") {
      problem = switch_on<kFaultNames>(options[i].text);
    } else if (key == "variant") {
      problem = switch_on<kVariantNames>(options[i].text);
    } else {
      problem = "the options are fault and variant, not \"" + std::string(key) + "\"";
    }
  }
  *message = problem.c_str();
  return problem.empty() ? TENSORVET_OK : TENSORVET_REJECTED;
}

TensorvetStatus dispatch(const TensorvetCall* call) try {
  const std::string_view op = call->op;
  in_backward = op == "grid_sample_backward";
  if (in_backward) {
    grid_sample_backward(*call);
  } else if (op == "is_contiguous") {
    is_contiguous(*call);
  } else if (op == "is_contiguous_as") {
    is_contiguous_as(*call);
  } else if (op == "to_dlpack") {
    to_dlpack(*call);
  } else if (op == "from_dlpack") {
    from_dlpack(*call);
  } else if (op == "grid_sample") {
    grid_sample(*call);
  } else {
    return TENSORVET_UNSUPPORTED;
  }
  return TENSORVET_OK;
} catch (const Failure& failure) {
  call->set_error(call, failure.error_class, failure.message);
  return failure.status;
} catch (const std::exception& error) {
  call->set_error(call, TENSORVET_ERROR_UNSPECIFIED, error.what());
  return TENSORVET_INTERNAL_ERROR;
}

}  // namespace
}  // namespace mutants

const TensorvetPlugin* tensorvet_plugin() {
  // All of them. Only where it is declared is the refusal of bfloat16 a finding.
  constexpr const char* kDTypes =
      "bool,int8,int16,int32,int64,uint8,uint16,uint32,uint64,float16,bfloat16,float32,float64,"
      "complex64,complex128";
  static const TensorvetSupport supports[] = {{"from_dlpack", "dtype", kDTypes},
                                              {"to_dlpack", "dtype", kDTypes}};
  static const TensorvetPlugin plugin = {.abi_version = TENSORVET_ABI_VERSION,
                                         .size = sizeof(TensorvetPlugin),
                                         .name = "mutants",
                                         .call = mutants::dispatch,
                                         .supports = supports,
                                         .num_supports = std::size(supports),
                                         .open = mutants::open};
  return &plugin;
}
