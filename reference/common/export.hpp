#pragma once

#include "common/plugin_call.hpp"

namespace tensorvet::reference {

// Hands over a view of the call's input, or a dense copy where the consumer asks for one.
Status serve_to_dlpack(const Backend& backend, const TensorvetCall& call);

}  // namespace tensorvet::reference
