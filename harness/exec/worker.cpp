#include "exec/worker.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "core/error.hpp"

namespace tensorvet {
namespace {

constexpr int kTickMilliseconds = 10;
constexpr double kLoadSeconds = 120;
/// After this long a batch ends early, so that a slow library's findings do not wait for it.
constexpr double kBatchSeconds = 0.1;
constexpr size_t kMaxBatchBytes = size_t{4} << 20;

/// A plain Python loop gets through this much work in a second, so each such share adds one more
/// time limit.
constexpr double kWorkPerLimit = 50'000;
constexpr double kMaxScale = 150;

std::string with_output(std::string message, const std::string& output) {
  if (!output.empty()) message += "\nIt printed:\n" + output;
  return message;
}

}  // namespace

Worker::Worker(Launch launch, std::function<bool()> cancelled)
    : launch_(std::move(launch)), cancelled_(std::move(cancelled)) {
  if (launch_.unavailable.empty()) {
    start();
  } else {
    hello_ = {Hello::State::kNoDevice, launch_.unavailable};
  }
}

std::optional<Signal> Worker::wait() {
  const std::optional<Signal> signal = process_->wait(kTickMilliseconds);
  if (signal || !cancelled_()) return signal;
  process_.reset();
  caller_ = 0;
  throw Cancelled{};
}

void Worker::start() {
  process_ = std::make_unique<Process>(launch_.command, launch_.show_output);
  const auto fail = [&](const std::string& why, const std::string& hint) {
    throw SetupError(fmt::format("cannot load {}: {}", launch_.spec, why), hint);
  };
  const Clock::time_point begin = Clock::now();
  std::optional<Signal> signal;
  while (!(signal = wait())) {
    if (seconds_since(begin) < kLoadSeconds) continue;
    fail(fmt::format("it is still loading after {} s", kLoadSeconds), "try --show-output");
  }
  if (signal != Signal::kHello) {
    fail(with_output(fmt::format("its process {} while loading", process_->ending()),
                     process_->output()),
         "no case has run yet, so this is not a finding");
  }
  std::span<std::byte> area(process_->shared().reply_area);
  read(area, hello_);
  if (hello_.state == Hello::State::kFailed) fail(hello_.message, hello_.hint);
}

void Worker::start_calls() {
  if (caller_ != 0) return;
  // A second try covers a process that was killed from outside while it was idle.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (!process_ || !process_->alive()) start();
    process_->send(Signal::kStart);
    std::optional<Signal> signal;
    while (!(signal = wait())) {
    }
    if (signal != Signal::kReady) continue;
    caller_ = process_->shared().pid;
    // The worker can write there, and kill() takes a number below 1 for a whole group.
    if (caller_ <= 1) throw SetupError(launch_.spec + " has overwritten the harness's memory");
    used_ = false;
    return;
  }
  throw SetupError(fmt::format("cannot restart {}: its process {}. {}", launch_.spec,
                               process_->ending(), hello_.message));
}

void Worker::stop_calls() {
  if (caller_ == 0) return;
  kill(std::exchange(caller_, 0), SIGKILL);
  while (wait() != Signal::kExit) {
  }
}

void Worker::refresh() {
  if (used_) stop_calls();
}

/// Returns the bytes that the requests take.
size_t Worker::submit(std::span<const Job> jobs) {
  Shared& shared = process_->shared();
  std::span<std::byte> area(shared.request_area);
  scales_.clear();
  for (const Job& job : jobs) {
    const CallPlan plan = job.c->op->plan(*job.c);
    write(area, *job.c, plan, job.placement);
    scales_.push_back(std::min(1 + static_cast<double>(plan.work) / kWorkPerLimit, kMaxScale));
    if (Shared::kAreaBytes - area.size() > kMaxBatchBytes) break;
  }
  shared.requests = static_cast<uint32_t>(scales_.size());
  shared.done = 0;
  shared.stop = shared.spoiled = false;
  shared.fault[0] = '\0';
  used_ = true;
  process_->send(Signal::kBatch);
  return Shared::kAreaBytes - area.size();
}

/// Waits for the batch to end, and ends it where a call takes too long.
Signal Worker::watch(double timeout, bool& timed_out) {
  Shared& shared = process_->shared();
  // Time is counted in ticks, so that a suspended supervisor blames no one when it resumes.
  constexpr double kTick = kTickMilliseconds / 1000.0;
  uint32_t seen = 0;
  double total = 0;
  double stalled = 0;
  for (;;) {
    const std::optional<Signal> signal = wait();
    const double scale = scales_[std::min<size_t>(seen, scales_.size() - 1)];
    if (const uint32_t done = shared.done; done != seen) {
      pace_.add(done - seen, stalled / scale);
      seen = done;
      stalled = 0;
    }
    if (signal) return *signal;
    total += kTick;
    stalled += kTick;
    if (total > kBatchSeconds) shared.stop = true;
    if (stalled <= timeout * scale) continue;
    timed_out = true;
    stop_calls();
    return Signal::kExit;
  }
}

Outcome Worker::obituary(bool timed_out, double limit) const {
  if (timed_out) {
    return {.status = Status::kTimedOut,
            .message = fmt::format("hangs: no answer in {:.3g} s", limit)};
  }
  const Shared& shared = process_->shared();
  const std::string fault(shared.fault, strnlen(shared.fault, sizeof shared.fault));
  return {.status = fault.empty() ? Status::kCrashed : Status::kMemoryFault,
          .message = with_output(fault.empty() ? process_->ending() : fault, process_->output())};
}

std::span<const Outcome> Worker::run(std::span<const Job> jobs, double timeout,
                                     const std::function<void()>& meanwhile) {
  start_calls();
  const size_t request_bytes = submit(jobs);
  if (meanwhile) meanwhile();
  bool timed_out = false;
  const bool died = watch(timeout, timed_out) != Signal::kDone;
  if (died) caller_ = 0;

  Shared& shared = process_->shared();
  size_t count = std::min<size_t>(shared.done, scales_.size());
  if (outcomes_.size() <= count) outcomes_.resize(count + 1);
  std::span<std::byte> area(shared.reply_area);
  size_t intact = 0;
  try {
    for (; intact < count; ++intact) read(area, outcomes_[intact]);
  } catch (const std::length_error&) {
    count = intact;
    outcomes_[count++] = {.status = Status::kMemoryFault,
                          .message = "overwrites the harness's memory"};
    shared.spoiled = true;
  }
  if ((died || count == 0) && intact == count && count < scales_.size()) {
    outcomes_[count] = obituary(timed_out, timeout * scales_[count]);
    ++count;
  }
  if (shared.spoiled) stop_calls();
  process_->tidy(request_bytes + Shared::kAreaBytes - area.size());
  return {outcomes_.data(), count};
}

}  // namespace tensorvet
