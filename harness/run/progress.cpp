#include "run/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.hpp"

namespace tensorvet {

Progress::Progress(Ledger& ledger) : ledger_(ledger), terminal_(isatty(STDERR_FILENO) != 0) {
  ledger.on_saved = [this](const Finding& finding) {
    if (!ledger_.fuzzed) return;
    const std::string& path = finding.file.path;
    print(fmt::format("found after {:.1f} s: {} in {}, {}",
                      std::chrono::duration<double>(*finding.file.found - start_).count(),
                      name_of(finding.kind()), finding.rule().id,
                      path.empty() ? "not saved" : "saved as " + path),
          true);
  };
  ticker_ = std::thread([this, stopped = stop_.get_future()] {
    const std::chrono::milliseconds period(terminal_ ? 200 : 15'000);
    while (stopped.wait_for(period) == std::future_status::timeout) {
      const std::lock_guard lock(ledger_.mutex);
      show();
    }
  });
}

Progress::~Progress() {
  stop_.set_value();
  ticker_.join();
  ledger_.on_saved = nullptr;
  if (terminal_) std::fputs("\r\x1b[K", stderr);
}

void Progress::show() {
  // Most findings that merge into an earlier one do so within this time.
  constexpr std::chrono::seconds kHeldBack(12);
  ledger_.announce_found_before(Clock::now() - kHeldBack);
  const double seconds = seconds_since(start_);
  const auto findings = std::count_if(ledger_.findings.begin(), ledger_.findings.end(),
                                      [&](const Finding& f) { return !f.known; });
  const int64_t judged = ledger_.tally.judged();
  // A log gets only enough lines to keep a CI system from ending the job as silent.
  constexpr double kSecondsBetweenLines = 240;
  if (!terminal_ && seconds < kSecondsBetweenLines * (lines_ + 1)) return;
  lines_ += 1;
  print(fmt::format("{:.0f} s, {} cases judged, {:.0f} a second, {} found", seconds, judged,
                    static_cast<double>(judged) / seconds, findings),
        !terminal_);
}

void Progress::print(const std::string& line, bool stays) {
  const std::string text =
      fmt::format("{}{}: {}{}", terminal_ ? "\r\x1b[K" : "", printable(ledger_.origin.name),
                  printable(line), stays ? "\n" : "");
  std::fputs(text.c_str(), stderr);
}

}  // namespace tensorvet
