#pragma once

#include "emulation/link.hpp"

namespace tensorvet {

/// One link to the emulations of all PyTorch extensions that this process has loaded, each of which
/// has its own. Null if there is none.
const emulation::Link* link_to_extensions();

}  // namespace tensorvet
