#pragma once

#include "core/registry.hpp"

namespace tensorvet {

/// The built-in operations.
Operations operations();
/// Those, and the ones that the files which this process has read declare.
Registry& registry();

}  // namespace tensorvet
