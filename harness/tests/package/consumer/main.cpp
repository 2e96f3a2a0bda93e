// Uses the installed generators and reference, and wraps functions that throw as a plug-in.

#include <iostream>
#include <random>
#include <tensorvet/generators.hpp>
#include <tensorvet/plugin.hpp>
#include <tensorvet/reference/tensor.hpp>

TENSORVET_PLUGIN("consumer", plugin) {
  plugin.is_contiguous([](const DLTensor& tensor) {
    bool answer = false;
    const auto status = tensorvet::reference::is_contiguous(tensor, answer);
    if (!status.ok()) throw tensorvet::plugin::Rejected(status.message, status.error_class);
    return answer;
  });
  plugin.from_dlpack([](const auto&) { throw 42; });
}

int main() {
  std::mt19937_64 random(1);
  const auto fault_in = [&](const char* op) {
    return tensorvet::Example::generate(op, [&](uint64_t count) { return random() % count; })
        .fault_in(tensorvet_plugin());
  };
  std::string faults;
  for (int i = 0; i < 1000; ++i) faults += fault_in("is_contiguous") + fault_in("grid_sample");
  std::cout << faults;
  return faults.empty() && fault_in("from_dlpack").starts_with("crash") ? 0 : 1;
}
