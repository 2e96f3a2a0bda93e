#pragma once

#include <tensorvet/plugin.h>

#include <string>

namespace tensorvet::reference {

// How a call ended. Invalid input is TENSORVET_REJECTED with its class, valid input beyond the
// library's limits is TENSORVET_UNSUPPORTED, and no input aborts.
struct [[nodiscard]] Status {
  TensorvetStatus code = TENSORVET_OK;
  TensorvetErrorClass error_class = TENSORVET_ERROR_UNSPECIFIED;
  std::string message;

  bool ok() const { return code == TENSORVET_OK; }
  bool operator==(const Status&) const = default;
};

}  // namespace tensorvet::reference
