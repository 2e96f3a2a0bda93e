#pragma once

#include <future>
#include <thread>

#include "run/ledger.hpp"

namespace tensorvet {

/// Shows how a run is going, on standard error, for as long as it lives. A terminal gets one line
/// that updates itself; a log gets a plain line every few minutes, and one for each finding.
class Progress {
 public:
  explicit Progress(Ledger& ledger);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void show();
  void print(const std::string& line, bool stays);

  Ledger& ledger_;
  bool terminal_;
  int lines_ = 0;
  Clock::time_point start_ = Clock::now();
  /// libc++ 19 has no std::jthread.
  std::promise<void> stop_;
  std::thread ticker_;
};

}  // namespace tensorvet
