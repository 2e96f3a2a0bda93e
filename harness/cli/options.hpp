#pragma once

// The command line, parsed. Only main.cpp includes the parser, which is slow to compile.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tensorvet {

enum ExitStatus : int {
  kExitClean = 0,
  kExitFindings = 1,
  kExitCouldNotRun = 2,
  kExitNoDevice = 77,
  kExitInterrupted = 130
};

/// For check, fuzz and replay.
struct RunOptions {
  std::string program;
  std::string verb;
  /// All of them, as they were given.
  std::vector<std::string> arguments;
  std::vector<std::string> impls;
  std::vector<std::string> plugin_options;
  std::string python = "python3";
  std::vector<std::string> ops;
  std::vector<std::string> rule_patterns;
  std::vector<std::string> known;
  std::string baseline;
  std::string baseline_python;
  std::vector<std::string> definitions;
  std::string reference;
  /// Which part of how many, from 1 on.
  std::optional<std::pair<size_t, size_t>> shard;
  std::string like;
  std::string precision;
  bool agree = false;
  bool fail_fast = false;
  bool fail_on_stale = false;
  bool allow_empty = false;
  bool no_shrink = false;
  int64_t min_cases = 0;
  std::optional<double> timeout;
  std::optional<double> startup_timeout;
  std::string out;

  std::string json;
  std::string junit;
  std::string markdown;
  std::string write_known;
  bool verbose = false;
  bool show_output = false;

  std::vector<std::string> paths;

  // check and replay
  std::vector<std::string> case_patterns;
  bool large = false;
  std::string debugger;
  std::string inline_case;

  // fuzz
  std::optional<double> seconds;
  std::optional<int64_t> cases;
  std::optional<uint64_t> seed;
  std::optional<unsigned> jobs;
  std::optional<size_t> shapes;
  std::string engine = "generate";
  std::string corpus;
};

struct ListOptions {
  std::string topic;
  std::vector<std::string> definitions;
  std::string python = "python3";
  std::string json;
};

struct DiffOptions {
  std::string before;
  std::string after;
  bool verbose = false;
};

struct ReportOptions {
  std::vector<std::string> paths;
  std::string html;
};

struct VerifyOptions {
  std::vector<std::string> paths;
  std::string like;
  std::string precision;
  std::string json;
};

struct ExportOptions {
  std::string path;
  std::string to;
  std::string out;
  std::string impl;
  std::vector<std::string> plugin_options;
  std::string case_pattern;
  std::string python = "python3";
};

struct BuildOptions {
  std::vector<std::string> sources;
  std::string out;
  bool sanitize = false;
  bool emulate_cuda = false;
  /// Make a PyTorch extension for this interpreter.
  bool torch = false;
  std::string python = "python3";
  /// Compile one source, and link nothing.
  bool object = false;
  bool verbose = false;
  /// For the compiler.
  std::vector<std::string> flags;
};

int build_command(const BuildOptions& options);
int diff_command(const DiffOptions& options);
int report_command(const ReportOptions& options);
int export_command(const ExportOptions& options);
int verify_command(const VerifyOptions& options);
int run_command(const RunOptions& options);
int retest_command(RunOptions options);
int list_command(const ListOptions& options);

}  // namespace tensorvet
