#include "run/subject.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace tensorvet {
namespace {

/// Below this many bytes, a case is not worth asking the system about.
constexpr int64_t kSurelyFits = int64_t{1} << 24;

/// The number that follows `label` in a file, or that starts it. Infinity if there is none.
double number_in(const char* path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  double number = 0;
  return file >> number ? number : std::numeric_limits<double>::infinity();
}

double available_bytes() {
  return std::min({number_in("/proc/meminfo", "MemAvailable:") * 1024,
                   number_in("/sys/fs/cgroup/memory.max"),
                   number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes")});
}

std::optional<std::string> memory_shortage(const Case& c) {
  if (c.id.empty()) return std::nullopt;  // Generated cases are small.
  int64_t needed = c.op->plan(c).output_bytes;
  for (const Tensor& tensor : c.inputs) {
    const int64_t span = storage_size(tensor) * static_cast<int64_t>(size_of(tensor.dtype));
    // Each element of a sparse tensor can take a page of its own.
    needed += is_sparse(tensor) ? std::min(span, count_of(tensor.shape) * 4096) : span;
  }
  if (needed < kSurelyFits || static_cast<double>(needed) * 1.25 < available_bytes()) return {};
  return fmt::format("needs {:.1f} GiB of memory, more than is free",
                     static_cast<double>(needed) * 1.25 / 0x1p30);
}

}  // namespace

Subject::Subject(const Target& target, const Settings& settings, std::function<bool()> cancelled)
    : worker_(target.launch, std::move(cancelled)),
      support_(worker_.hello(), settings.operations),
      policy_{settings.like, support_.declared()},
      timeout_(settings.timeout) {}

std::optional<std::string> Subject::exclusion(const Case& c, const FeatureSet& features) const {
  if (const std::string* feature = support_.excluded(*c.op, features)) return *feature;
  return memory_shortage(c);
}

const Outcome& Subject::run(const Case& c, Placement placement, double timeout) {
  std::vector<Job> jobs;
  for (const Case& earlier : c.after) {
    if (!exclusion(earlier, earlier.op->features(earlier))) jobs.push_back({&earlier, placement});
  }
  if (!jobs.empty()) worker_.refresh();
  jobs.push_back({&c, placement});
  std::span<const Outcome> outcomes;
  for (size_t done = 0; done < jobs.size(); done += outcomes.size()) {
    outcomes = worker_.run(std::span(jobs).subspan(done), timeout);
  }
  return outcomes.back();
}

Verdict Subject::examine(const Case& c, Placement placement, double timeout) {
  if (auto reason = exclusion(c, c.op->features(c))) return {Kind::kUnsupported, *reason};
  return judge(c, run(c, placement, timeout), policy_);
}

bool Subject::depends_on_poison(const Failure& failure) {
  const Placement same = failure.placement;
  const auto verdict = [&](Placement placement) {
    Verdict result = examine(failure.c, placement, timeout_);
    return std::pair(result.kind, std::move(result.actual));
  };
  const auto original = std::pair(failure.verdict.kind, failure.verdict.actual);
  return verdict({same.front, !same.other_poison}) != original && verdict(same) == original;
}

double Subject::short_timeout() const {
  return std::min(timeout_, std::max(0.04, 3 * worker_.pace().usual()));
}

}  // namespace tensorvet
