#include "core/diagnose.hpp"

namespace tensorvet {

const Mistake* diagnose(const Trial&, Probe&) { return nullptr; }

}  // namespace tensorvet
