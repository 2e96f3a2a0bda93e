#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace tensorvet {

/// Something that keeps a run from happening: bad input, or a plug-in that does not load. It ends
/// the command with exit status 2 and is never a finding.
class SetupError : public std::runtime_error {
 public:
  explicit SetupError(const std::string& message, std::string hint = {})
      : std::runtime_error(message), hint_(std::move(hint)) {}

  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

}  // namespace tensorvet
