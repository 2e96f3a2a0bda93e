#pragma once

#include "core/operation.hpp"

namespace tensorvet {

/// Every operation that the harness knows.
Operations operations();

}  // namespace tensorvet
