#include "exec/processes/worker.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <fmt/format.h>

#include <csignal>
#include <ctime>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "exec/processes/process_table.hpp"

namespace tensorvet {
namespace {

constexpr int kTickMilliseconds = 10;
/// Time is counted in ticks, so that a suspended supervisor blames no one when it resumes.
constexpr double kTick = kTickMilliseconds / 1000.0;
constexpr double kLongestGap = 0.25;
/// While only the worker is suspended its time passes this slowly, so one that stops itself hangs.
constexpr double kSuspendedRate = 0.05;
constexpr double kLoadSeconds = 120;
constexpr double kCompileSeconds = 300;
/// The calls before an operation's first result are often refusals, which compile nothing.
constexpr int kColdCalls = 64;
constexpr double kBriefestSeconds = 0.04;
/// After this long a batch ends early, so that a slow library's findings do not wait for it.
constexpr double kBatchSeconds = 0.1;
constexpr size_t kMaxBatchBytes = size_t{4} << 20;

/// A plain Python loop gets through this much work in a second, so each such share adds one more
/// time limit.
constexpr double kWorkPerLimit = 50'000;
/// An emulated kernel may spend a whole block of threads, with barriers, on each element.
constexpr double kEmulatedWork = 10;
constexpr double kMaxScale = 150;
/// The share of the limit on a call for which one that may be heavy can always compute, and the
/// share for one that may have to compile its kernel too.
constexpr double kHeavyShare = 1.0 / 80;
constexpr double kColdHeavyShare = 0.5;
/// Times the limit that nearly all calls keep.
constexpr double kQuickHangFactor = 30;

/// 0 where the system does not tell, so that only the clock on the wall ends a heavy call.
double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec now{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &now) != 0) return 0;
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// Operations from examples load a model in every call, so only the first of them all is slower.
const Operation* compiled_for(const Case& c) { return c.op->spec().from_examples ? nullptr : c.op; }

std::string with_output(std::string message, const std::string& output) {
  if (!output.empty()) message += "\nIt printed:\n" + output;
  return message;
}

}  // namespace

Worker::Worker(Launch launch, std::function<bool()> cancelled, TimeLimits limits)
    : launch_(std::move(launch)), cancelled_(std::move(cancelled)), limits_(limits) {
  if (launch_.unavailable.empty()) {
    start();
  } else {
    hello_ = {Hello::State::kNoDevice, launch_.unavailable};
  }
}

std::optional<Signal> Worker::wait() {
  const std::optional<Signal> signal = process_->wait(kTickMilliseconds);
  seconds_ += std::min(seconds_since(std::exchange(last_tick_, Clock::now())), kLongestGap);
  // What ends the run may end the worker first, and that is no fault of the call at hand.
  if (signal == Signal::kExit ? !process_->pass_on_outside_signal() && !cancelled_()
                              : signal || !cancelled_()) {
    return signal;
  }
  process_.reset();
  caller_ = 0;
  throw Cancelled{};
}

void Worker::start() {
  ++loads_;
  process_ = std::make_unique<Process>(launch_.command, launch_.show_output, launch_.preload);
  const auto fail = [&](const std::string& why, const std::string& hint) {
    throw SetupError(fmt::format("cannot load {}: {}", launch_.spec, why), hint);
  };
  const double begin = seconds_;
  const double limit = std::max(kLoadSeconds, limits_.startup);
  std::optional<Signal> signal;
  while (!(signal = wait())) {
    if (seconds_ - begin < limit) continue;
    fail(fmt::format("it is still loading after {} s", limit),
         "try --show-output, or raise --startup-timeout");
  }
  if (signal != Signal::kHello) {
    fail(with_output(
             fmt::format("its process {} while loading", death_text(process_->death().fault)),
             process_->output()),
         "no case has run yet, so this is not a finding");
  }
  std::span<std::byte> area(process_->shared().reply_area);
  read(area, hello_);
  if (hello_.state == Hello::State::kFailed) fail(hello_.message, hello_.hint);
  if (hello_.state == Hello::State::kNoRoom) throw SetupError(hello_.message, hello_.hint);
}

void Worker::start_calls() {
  if (caller_ != 0) return;
  // A second try covers a process that was killed from outside while it was idle.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (!process_ || !process_->alive()) start();
    process_->send(Signal::kStart);
    std::optional<Signal> signal;
    for (const double begin = seconds_; !(signal = wait());) {
      if (seconds_ - begin < kLoadSeconds) continue;
      throw SetupError(launch_.spec + " hangs when its process forks", "set TENSORVET_NO_FORK=1");
    }
    if (signal != Signal::kReady) continue;
    caller_ = process_->shared().pid;
    // The worker can write there, and kill() takes a number below 1 for a whole group.
    if (caller_ <= 1) throw SetupError(launch_.spec + " has overwritten the harness's memory");
    used_ = false;
    ++processes_;
    calls_ = 0;
    return;
  }
  throw SetupError(fmt::format("cannot restart {}: its process {}. {}", launch_.spec,
                               death_text(process_->death().fault), hello_.message));
}

void Worker::stop_calls() {
  if (caller_ == 0) return;
  kill(std::exchange(caller_, 0), SIGKILL);
  while (wait() != Signal::kExit) {
  }
}

/// A worker that is stopped, or that blocks the signal, gives none.
void Worker::ask_for_trace() {
  constexpr int kPauses = 500;
  // glibc has tgkill() only since 2.30.
  if (syscall(SYS_tgkill, caller_, caller_, kTraceSignal) != 0) return;
  for (int i = 0; i < kPauses && !process_->shared().trace.complete; ++i) {
    usleep(200);
  }
}

void Worker::refresh() {
  if (used_) stop_calls();
}

double Worker::limit(Timeout timeout) const {
  const double brief =
      std::clamp(3 * call_times_.usual(), std::min(kBriefestSeconds, limits_.call), limits_.call);
  double seconds = limits_.call * TimeLimits::kHangFactor;
  if (timeout == Timeout::kShort) seconds = brief;
  if (timeout == Timeout::kMedium) seconds = std::max(brief, limits_.call / 2);
  return std::max(seconds, 3 * call_times_.warm_up());
}

Worker::Allowance Worker::allowance_for(const Job& job, const CallPlan& plan) {
  const double work =
      static_cast<double>(plan.work + plan.possible_work + (job.sweeps ? plan.sweep_work : 0)) *
      (hello_.emulated ? kEmulatedWork : 1);
  const double scale = std::min(1 + work / kWorkPerLimit, kMaxScale);
  // The margin between a slow call and a hang does not grow with the case.
  const double small = limit(job.timeout);
  const double seconds = small + std::min(small, limits_.call) * (scale - 1);
  const bool cold = job.timeout == Timeout::kFull &&
                    cold_calls_.try_emplace(compiled_for(*job.c), kColdCalls).first->second > 0;
  if (plan.may_be_heavy) {
    const double share = cold ? kColdHeavyShare : kHeavyShare;
    const double heavy = std::max(limit(Timeout::kShort), share * limits_.call) * scale;
    return {scale, std::max(heavy, limits_.call), false, heavy};
  }
  if (job.c->op->spec().from_examples && job.c->expect.empty() && !cold) {
    // A runtime may hang in many of its operators, and the full margin is for slow ones.
    const double margin = std::max(limits_.call, kQuickHangFactor * limit(Timeout::kShort));
    return {scale, std::min(seconds, margin * scale), false};
  }
  return {scale, cold ? std::max(seconds, limits_.startup) : seconds, cold};
}

/// Returns the bytes that the requests take.
size_t Worker::submit(std::span<const Job> jobs) {
  Shared& shared = process_->shared();
  std::span<std::byte> area(shared.request_area);
  allowances_.clear();
  for (const Job& job : jobs) {
    CallPlan plan = job.c->op->plan(*job.c);
    if (job.sweeps) plan.backed.reset();
    write(area, *job.c, plan, job.placement);
    // A call with the start-up limit ends the batch: whether the next gets it depends on its
    // result.
    if (allowances_.emplace_back(allowance_for(job, plan)).cold) break;
    if (Shared::kAreaBytes - area.size() > kMaxBatchBytes) break;
  }
  shared.requests = static_cast<uint32_t>(allowances_.size());
  shared.done = 0;
  shared.stop = shared.needs_restart = false;
  shared.faulted = false;
  shared.compiling = 0;
  shared.out_of_memory = false;
  shared.kernel = {};
  shared.events.clear();
  shared.trace.clear();
  shared.allocation.clear();
  used_ = true;
  process_->send(Signal::kBatch);
  return Shared::kAreaBytes - area.size();
}

/// Waits for the batch to end, and ends it where a call takes too long. That job is `hung`.
Signal Worker::watch(std::optional<size_t>& hung) {
  Shared& shared = process_->shared();
  uint32_t seen = 0;
  uint32_t repeats = shared.repeats;
  double total = 0;
  double stalled = 0;
  double compiled = 0;
  double cpu_before = 0;
  for (;;) {
    const std::optional<Signal> signal = wait();
    const Allowance& allowed = allowances_[std::min<size_t>(seen, allowances_.size() - 1)];
    if (const uint32_t done = shared.done; done != seen) {
      call_times_.add(done - seen, stalled / allowed.scale);
      if (allowed.cold) call_times_.add_warm_up(stalled / allowed.scale);
      slow_calls_ += stalled > limits_.call * allowed.scale;
      seen = done;
      stalled = compiled = 0;
    }
    if (const uint32_t now = shared.repeats; std::exchange(repeats, now) != now) stalled = 0;
    if (signal) return *signal;
    if (shared.compiling > 0) {
      compiled += kTick;
      if (compiled < kCompileSeconds) stalled = 0;
    }
    const size_t running = std::min<size_t>(seen, allowances_.size() - 1);
    const std::optional<double> heavy = allowances_[running].heavy_seconds;
    if (heavy && stalled == 0) cpu_before = cpu_seconds_of(caller_);
    total += kTick;
    stalled += stalled > 0 && is_suspended(caller_) ? kTick * kSuspendedRate : kTick;
    if (total > kBatchSeconds) shared.stop = true;
    // On a busy machine a light call takes long too, but it does not compute for long.
    const bool is_heavy =
        heavy && stalled > *heavy && cpu_seconds_of(caller_) - cpu_before > *heavy;
    if (stalled <= allowances_[running].seconds && !is_heavy) continue;
    hung = running;
    if (!heavy) ask_for_trace();
    stop_calls();
    return Signal::kExit;
  }
}

/// False if it is damaged.
bool Worker::read_reply(std::span<std::byte>& area, Observation& seen) const {
  // What a reply does not carry must not be left from the death of an earlier worker.
  seen.printed.clear();
  seen.stack.clear();
  seen.allocation.clear();
  seen.kernel.reset();
  try {
    read(area, seen);
  } catch (const std::length_error&) {
    return false;
  }
  return true;
}

/// Reads replies as they come, for as long as they come fast. Returns how many it has read. No time
/// limit runs meanwhile, so it leaves any slow call to watch().
size_t Worker::follow(std::span<std::byte>& area,
                      const std::function<void(const Observation&)>& arrived) {
  constexpr double kLongestPause = 0.003;
  constexpr int kNapMicroseconds = 40;
  const Clock::time_point begin = Clock::now();
  size_t count = 0;
  for (Clock::time_point progress = begin; count + 1 < allowances_.size();) {
    const size_t done = std::min<size_t>(process_->shared().done, allowances_.size() - 1);
    if (done <= count) {
      if (seconds_since(progress) > kLongestPause || seconds_since(begin) > kBatchSeconds ||
          process_->has_news(kNapMicroseconds)) {
        break;
      }
      continue;
    }
    for (; count < done; ++count) {
      std::span<std::byte> rest = area;
      Observation& seen = observations_[count];
      if (!read_reply(rest, seen) || seen.ending == Ending::kHarnessFailed) return count;
      area = rest;
      arrived(seen);
    }
    progress = Clock::now();
  }
  return count;
}

/// Returns how many there are. The first that is damaged is the last.
size_t Worker::read_replies(std::span<std::byte>& area, size_t first) {
  Shared& shared = process_->shared();
  const size_t count = std::min<size_t>(shared.done, allowances_.size());
  for (size_t i = first; i < count; ++i) {
    Observation& seen = observations_[i];
    if (!read_reply(area, seen)) {
      seen = Observation::of({Fault::Type::kOverwritesHarness});
      shared.needs_restart = true;
      return i + 1;
    }
    if (seen.ending == Ending::kHarnessFailed) {
      throw SetupError("the harness cannot make a call: " + seen.message);
    }
  }
  return count;
}

std::span<const Observation> Worker::run(std::span<const Job> jobs, const Meanwhile& meanwhile) {
  start_calls();
  const size_t request_bytes = submit(jobs);
  if (observations_.size() < allowances_.size()) observations_.resize(allowances_.size());
  Shared& shared = process_->shared();
  std::span<std::byte> area(shared.reply_area);
  if (meanwhile.first) meanwhile.first();
  const size_t followed = meanwhile.arrived ? follow(area, meanwhile.arrived) : 0;
  std::optional<size_t> hung;
  const bool died = watch(hung) != Signal::kDone;
  if (died) caller_ = 0;

  size_t count = read_replies(area, followed);
  if (died || count == 0) {
    // A process that ends after its last answer has still ended, so that call is charged with it.
    count = std::min(std::min(hung.value_or(count), count) + 1, allowances_.size());
    const Fault hang{.type = Fault::Type::kHang, .seconds = allowances_[count - 1].seconds};
    observations_[count - 1] = hung ? Observation::of(hang) : process_->death();
    Observation& seen = observations_[count - 1];
    if (hung) seen.stack = shared.trace.read();
    if (hello_.emulated) seen.kernel = std::make_shared<KernelReport>(shared.kernel);
    if ((hung && allowances_[count - 1].heavy_seconds) ||
        (shared.out_of_memory && may_follow_from_memory_bound(seen))) {
      seen = {.ending = Ending::kHeavy};
    }
  }
  if (allowances_[count - 1].cold) {
    int& left = cold_calls_[compiled_for(*jobs[count - 1].c)];
    const Observation& seen = observations_[count - 1];
    const bool computed = !seen.outputs.empty() && !seen.outputs[0].values.empty();
    left = hung || computed ? 0 : left - 1;
  }
  calls_ += count;
  if (shared.needs_restart) stop_calls();
  process_->tidy(request_bytes + Shared::kAreaBytes - area.size());
  return {observations_.data(), count};
}

}  // namespace tensorvet
