#pragma once

#include "exec/processes/fuzzer_link.hpp"
#include "exec/processes/worker.hpp"

namespace tensorvet {

/// The supervisor's handle on one running libFuzzer target. Between calls the target stands still,
/// with an input that it would like to run. Each call that waits may throw Cancelled.
class Fuzzer {
 public:
  /// Throws SetupError if the target ends before it has an input.
  Fuzzer(const Launch& launch, std::function<bool()> cancelled);

  /// Once it is not, only a new one can go on.
  bool alive() const { return alive_; }
  std::vector<uint8_t> input() const;

  /// Has it run this input in place of its own.
  void replace_input(std::span<const uint8_t> bytes);
  void skip();
  /// Lets it run the input, which stands for `c`. Its death, and silence for `timeout` seconds, are
  /// verdicts too.
  Trial run(const Case& c, const Policy& policy, double timeout);

 private:
  bool advance(std::optional<double> timeout);

  std::function<bool()> cancelled_;
  Process process_;
  FuzzerLink& link_;
  bool alive_ = true;
};

}  // namespace tensorvet
