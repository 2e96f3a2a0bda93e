#include "run/reference_worker.hpp"

#include "core/error.hpp"
#include "exec/plugin/support.hpp"

namespace tensorvet {
namespace {

class ReferenceWorker {
 public:
  ReferenceWorker(const Target& own, const Settings& settings, std::function<bool()> cancelled)
      : itself_(!settings.reference),
        launch_(settings.reference.value_or(own).launch),
        limits_(settings.limits),
        cancelled_(std::move(cancelled)) {}

  Worker& worker() { return worker_ ? *worker_ : worker_.emplace(launch_, cancelled_, limits_); }

  std::vector<Observation> call(std::span<const Case* const> cases) {
    std::vector<Job> jobs;
    for (const Case* c : cases) jobs.push_back({c, reference_placement(itself_), timeout_});
    std::vector<Observation> all;
    all.reserve(jobs.size());
    while (all.size() < jobs.size()) {
      const std::span<const Observation> seen = worker().run(std::span(jobs).subspan(all.size()));
      all.insert(all.end(), seen.begin(), seen.end());
      if (!all.back().has(Fault::Type::kHang)) continue;
      // One hang is proof enough, and the others need not take as long.
      timeout_ = Timeout::kShort;
      for (Job& job : jobs) job.timeout = timeout_;
    }
    return all;
  }

 private:
  bool itself_;
  Launch launch_;
  TimeLimits limits_;
  std::function<bool()> cancelled_;
  std::optional<Worker> worker_;
  Timeout timeout_ = Timeout::kFull;
};

}  // namespace

std::shared_ptr<Reference> make_reference(const Target& own, const Hello& own_hello,
                                          const Settings& settings,
                                          const std::function<bool()>& cancelled) {
  const auto worker = std::make_shared<ReferenceWorker>(own, settings, cancelled);
  const Hello& hello = settings.reference ? worker->worker().hello() : own_hello;
  if (hello.state != Hello::State::kReady) {
    throw SetupError("the reference cannot run: " + hello.message);
  }
  Reference::Source source = reference_source(hello, Support(hello, settings.operations));
  if (settings.reference) source.name = settings.reference->launch.spec;
  source.call = [worker](std::span<const Case* const> cases) { return worker->call(cases); };
  return std::make_shared<Reference>(std::move(source));
}

}  // namespace tensorvet
