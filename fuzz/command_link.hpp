#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "core/cases/stream.hpp"
#include "core/error.hpp"
#include "exec/memory/fault_handler.hpp"
#include "exec/processes/fuzzer_link.hpp"
#include "exec/processes/in_process.hpp"

namespace tensorvet {

/// The target's side of exec/processes/fuzzer_link.hpp.
class CommandLink {
 public:
  /// Must come before become_worker(), which closes the descriptor of the shared memory.
  CommandLink() : shared_(map_shared()), link_(FuzzerLink::in(shared_)) {}

  /// Makes a death look as it does in a worker, so that triage can repeat it there. It must come
  /// after libFuzzer has installed its own handlers, which it does after LLVMFuzzerInitialize.
  void watch(InProcess& subject) {
    prepare_tracing();
    on_exit([](int status, void*) { _exit(status); }, nullptr);  // libFuzzer would make it 77.
    watch_faults(subject.invoker(), shared_);
  }

  /// Makes the calls of `c`, the case of `input`, unless the command wants that input skipped or
  /// replaced. Returns whether it has made them.
  bool run(InProcess& subject, const FuzzerInput& input, const Case& c) {
    if (link_.more > 0 && !shared_.stop && !is_risky(c) &&
        Shared::kAreaBytes - unused_.size() < kMaxBatchBytes) {
      --link_.more;
      std::memcpy(unused_.data(), &input, sizeof input);
      unused_ = unused_.subspan(sizeof input);
      ++shared_.done;
    } else {
      link_.input = input;
      if (!send(kSocketFd, Signal::kReady) || receive(kSocketFd) != Signal::kBatch) _exit(0);
      unused_ = shared_.reply_area;
      if (link_.skip) return false;
      if (link_.input != input) {
        make_calls(subject, case_from_bytes(*c.op, link_.input.bytes()));
        return false;
      }
    }
    make_calls(subject, c);
    return true;
  }

 private:
  static constexpr size_t kMaxBatchBytes = size_t{8} << 20;

  static Shared& map_shared() {
    void* const memory =
        mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, kMemoryFd, 0);
    if (memory == MAP_FAILED) throw SetupError("only `tensorvet fuzz` can pass --linked");
    return *static_cast<Shared*>(memory);
  }

  bool is_risky(const Case& c) const {
    if (link_.risk_count == 0) return false;
    const FeatureSet features = c.op->features(c);
    return std::ranges::any_of(std::span(link_.risks).first(link_.risk_count),
                               [&](const FeatureSet& risk) { return contains(features, risk); }) ||
           std::ranges::any_of(c.after, [&](const Case& earlier) { return is_risky(earlier); });
  }

  void make_calls(InProcess& subject, const Case& c) {
    static const Observation not_sent{.ending = Ending::kUnsupported};
    for (auto [call, placement] : calls_for(c)) {
      placement.samples_checks = true;
      write(unused_, subject.excluded(*call) ? not_sent : subject.call(*call, placement));
      ++shared_.done;
    }
  }

  Shared& shared_;
  FuzzerLink& link_;
  std::span<std::byte> unused_;
};

}  // namespace tensorvet
