#pragma once

namespace tensorvet::emulation {

/// So that an earlier launch has no part in where this one's threads are interrupted.
void forget_reads();

}  // namespace tensorvet::emulation
