#pragma once

#include <memory>

#include "core/verdicts/stack.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace tensorvet {

/// The symbols and the debug information of one library or program, as libdw reads them.
class DebugInfo {
 public:
  explicit DebugInfo(const std::string& path);

  /// The functions at an address, of which all but the last are inlined. Their names are mangled.
  Stack frames_at(const Frame& address, bool with_lines) const;

 private:
  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_ = nullptr;
};

}  // namespace tensorvet
