// The libFuzzer entry points for the operations: bytes -> case -> plug-in -> verdict.
// docs/fuzzing.md has the environment variables.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "command_link.hpp"
#include "core/cases/stream.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "exec/memory/fault_handler.hpp"
#include "exec/memory/sanitizers.hpp"
#include "exec/processes/fuzzer_link.hpp"
#include "exec/processes/in_process.hpp"
#include "exec/processes/serve.hpp"
#include "ops/operations.hpp"
#include "report/wording.hpp"
#include "run/library_file.hpp"

/// Defined by select_operation.cpp, in a target for one operation or one file of declarations.
extern "C" __attribute__((weak)) const char tensorvet_fuzz_operation[];
extern "C" __attribute__((weak)) const char tensorvet_fuzz_definition[];
/// libFuzzer's own mutations. Other fuzzing engines may lack them.
extern "C" __attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t limit);

namespace tensorvet {
namespace {

/// What LLVMFuzzerTestOneInput returns. A dropped input stays out of the corpus.
constexpr int kKeep = 0;
constexpr int kDrop = -1;
/// A case with more work is run, but its mutations would take most of the fuzzer's time.
constexpr int64_t kMaxKeptWork = int64_t{1} << 15;
/// One mutation in so many draws the input again from some byte on.
constexpr uint64_t kRedrawOdds = 3;
constexpr size_t kFeatureSlots = 8 * FeatureSet().size();

/// libFuzzer counts these as coverage. They lead it to every feature of the cases, since the
/// generators and oracles are not instrumented.
__attribute__((used, section("__libfuzzer_extra_counters"))) uint8_t feature_seen[kFeatureSlots];

/// By this section, the command knows a program that it can start as a worker or a fuzz target.
__attribute__((used, retain, section(TENSORVET_FUZZER_SECTION))) const char kFuzzerMark = 1;

// libFuzzer's and the sanitizers' callbacks can reach only globals.
std::vector<const Operation*>* selected = nullptr;
InProcess* subject = nullptr;
/// Null unless `tensorvet fuzz` has started this process, and judges its calls.
CommandLink* command = nullptr;
const Case* running = nullptr;
struct sigaction libfuzzer_on_abort;

struct Configuration {
  std::string plugin;
  std::vector<std::string> options;
  Policy policy;
  /// Empty for all of them.
  std::string op;
  std::vector<std::string> definitions;
  bool linked = false;
  bool worker = false;
};

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

Configuration from_environment() {
  Configuration configuration{
      .plugin = variable("TENSORVET_PLUGIN"),
      .policy = {variable("TENSORVET_LIKE"), precision_named(variable("TENSORVET_PRECISION"))},
      .op = variable("TENSORVET_OP")};
  if (const char* const compiled = tensorvet_fuzz_operation) configuration.op = compiled;
  std::string definition = variable("TENSORVET_DEFINE");
  if (const char* const compiled = tensorvet_fuzz_definition) definition = compiled;
  if (!definition.empty()) configuration.definitions = {definition};
  // dlopen() would look for a bare name among the system's libraries.
  if (!configuration.plugin.empty() && configuration.plugin.find('/') == std::string::npos) {
    configuration.plugin.insert(0, "./");
  }
  std::istringstream words(variable("TENSORVET_OPTIONS"));
  for (std::string word; words >> word;) configuration.options.push_back(word);
  return configuration;
}

Configuration configuration_of(std::span<char*> arguments) {
  Configuration given;
  for (const std::string_view argument : arguments) {
    const std::string value(argument.substr(argument.find('=') + 1));
    given.linked |= argument == fuzzer_flag::kLinked;
    given.worker |= argument == fuzzer_flag::kWorker;
    if (argument.starts_with(fuzzer_flag::kPlugin)) given.plugin = value;
    if (argument.starts_with(fuzzer_flag::kOption)) given.options.push_back(value);
    if (argument.starts_with(fuzzer_flag::kLike)) given.policy.like = value;
    if (argument.starts_with(fuzzer_flag::kPrecision))
      given.policy.precision = precision_named(value);
    if (argument.starts_with(fuzzer_flag::kOperation)) given.op = value;
    if (argument.starts_with(fuzzer_flag::kDefine)) given.definitions.push_back(value);
  }
  return given.linked || given.worker ? given : from_environment();
}

std::vector<const Operation*> select_operations(const std::string& name) {
  const Operations usual = registry().defined().empty() ? operations() : registry().defined();
  if (name.empty()) return {usual.begin(), usual.end()};
  if (const Operation* op = operation_named(registry().all(), name)) return {op};
  throw SetupError("there is no operation " + name, "`tensorvet list operations` names them");
}

void initialize(const Configuration& configuration) {
  if (configuration.linked) command = new CommandLink;
  if (configuration.linked || configuration.worker) become_worker();
  const LoadedPlugin loaded = configuration.plugin.empty()
                                  ? open_plugin(tensorvet_plugin(), configuration.options)
                                  : load_plugin(configuration.plugin, configuration.options);
  if (configuration.worker) {
    start_symbolizer();
    serve(loaded, {fork, true});
  }
  for (const std::string& path : configuration.definitions) registry().define(path);
  // Never freed: a plug-in may hold on to what it was handed until the process ends.
  selected = new std::vector(select_operations(configuration.op));
  subject = new InProcess(loaded, registry().all(), configuration.policy);
}

void print(const char* label, const std::string& text) {
  if (!text.empty()) std::fprintf(stderr, "%s%s\n", label, printable(text).c_str());
}

void print_running_case() {
  const Case* const c = std::exchange(running, nullptr);
  if (!c) return;
  const KernelReport kernel = subject->invoker().device().report(nullptr);
  print("tensorvet: it ", to_words(kernel));
  print("tensorvet: ", context_words(kernel));
  print("tensorvet: the case is a call of ", std::string(c->op->name()));
  for (const std::string& line : to_lines(*c)) print("  ", line);
  for (const Case& earlier : c->after) {
    print("tensorvet: after a call of ", std::string(earlier.op->name()));
    for (const std::string& line : to_lines(earlier)) print("  ", line);
  }
  print("hint: ", "`tensorvet replay` shrinks the input file that libFuzzer names below");
}

void print_case_on_abort() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    print_running_case();
    sigaction(signal, &libfuzzer_on_abort, nullptr);
    std::raise(signal);
  };
  sigaction(SIGABRT, &action, &libfuzzer_on_abort);
}

[[noreturn]] void report(const Trial& failure) {
  const FailureText text = to_words(failure, subject->policy());
  print("tensorvet: ", std::string(name_of(failure.verdict.kind)) + ": " + text.summary);
  print("  acceptable: ", text.acceptable);
  print("  actual:     ", text.actual);
  print_running_case();
  std::abort();
}

/// Returns whether the input is worth mutating.
bool run(size_t index, std::span<const uint8_t> bytes) {
  const Operation& op = *(*selected)[index];
  const Case c = case_from_bytes(op, bytes);
  if (command) {
    if (!command->run(*subject, FuzzerInput::of(bytes), c)) return false;
  } else {
    running = &c;
    const Trial trial = subject->examine(c, /*samples_checks=*/true);
    if (trial.failed()) report(trial);
    running = nullptr;
  }

  const FeatureSet features = op.features(c);
  for (size_t i = 0; i < features.size(); ++i) {
    if (features[i]) feature_seen[(index * features.size() + i) % kFeatureSlots] = 1;
  }
  const auto is_cheap = [&](const Case& call) { return op.plan(call).work <= kMaxKeptWork; };
  // An unsupported case is kept: it costs little, and may be one mutation from a supported one.
  return is_cheap(c) && std::all_of(c.after.begin(), c.after.end(), is_cheap);
}

/// A case takes dozens of choices, and a missing byte gives the plainest. Byte by byte, libFuzzer
/// would take minutes to grow inputs that reach the later ones.
size_t mutate(std::span<uint8_t> buffer, size_t size, unsigned seed) {
  SeededChoices choices(seed);
  if (LLVMFuzzerMutate && !choices.one_in(kRedrawOdds)) {
    return LLVMFuzzerMutate(buffer.data(), size, buffer.size());
  }
  const size_t kept = choices.one_in(2) ? 0 : choices.below(size + 1);
  const size_t end = std::min(buffer.size(), kept + kUsefulInputBytes / 2);
  for (size_t i = kept; i < end; ++i) buffer[i] = static_cast<uint8_t>(choices.below(256));
  return end;
}

}  // namespace
}  // namespace tensorvet

extern "C" {

TENSORVET_EXPORT int LLVMFuzzerInitialize(int* argc, char*** argv) {
  try {
    tensorvet::initialize(tensorvet::configuration_of({*argv, static_cast<size_t>(*argc)}));
    return 0;
  } catch (const tensorvet::SetupError& error) {
    tensorvet::print("tensorvet: ", error.what());
    tensorvet::print("hint: ", error.hint());
  } catch (const std::exception& error) {
    tensorvet::print("tensorvet: ", error.what());
  }
  _exit(2);
}

/// With several operations, an input runs as each one, as it does in `tensorvet replay`.
TENSORVET_EXPORT int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorvet;
  // libFuzzer installs its handlers only after LLVMFuzzerInitialize, and only where there are none.
  if (static bool hooked = false; !std::exchange(hooked, true)) {
    command ? command->watch(*subject) : print_case_on_abort();
  }
  bool keep = false;
  for (size_t i = 0; i < selected->size(); ++i) keep |= run(i, {data, size});
  return keep ? kKeep : kDrop;
}

TENSORVET_EXPORT size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t limit,
                                                unsigned seed) {
  limit = std::min(limit, tensorvet::kUsefulInputBytes);
  return tensorvet::mutate({data, limit}, std::min(size, limit), seed);
}

TENSORVET_EXPORT void __asan_on_error() {
  tensorvet::note_sanitizer_report(true);
  tensorvet::print_running_case();
}

TENSORVET_EXPORT void __ubsan_on_report() {
  tensorvet::note_sanitizer_report(false);
  tensorvet::print_running_case();
}

TENSORVET_EXPORT const char* __asan_default_options() { return tensorvet::kAsanOptions; }
TENSORVET_EXPORT const char* __ubsan_default_options() { return tensorvet::kUbsanOptions; }
}
