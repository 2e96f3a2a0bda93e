#include "exec/processes/process_table.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace tensorvet {
namespace {

struct ProcessStatus {
  char state = '?';
  int parent = 0;
};

ProcessStatus status_of(int pid) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/stat");
  std::string line;
  std::getline(file, line, '\0');
  // The program's name comes before these, in brackets, and may hold anything.
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  ProcessStatus status;
  rest >> status.state >> status.parent;
  return status;
}

}  // namespace

std::vector<int> children_of(int parent) {
  std::vector<int> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const int pid = std::atoi(entry.path().filename().c_str());
    if (pid > 0 && status_of(pid).parent == parent) children.push_back(pid);
  }
  return children;
}

bool is_suspended(int pid) {
  const char state = status_of(pid).state;
  return state == 'T' || state == 't';
}

bool has_other_threads() {
  std::error_code error;
  const std::filesystem::directory_iterator tasks("/proc/self/task", error);
  return std::distance(begin(tasks), end(tasks)) != 1;
}

}  // namespace tensorvet
