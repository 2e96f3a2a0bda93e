// The toy operation `negate`, which goes wrong from the third element on.

#include <tensorvet/plugin.hpp>

using namespace tensorvet::plugin;

TENSORVET_PLUGIN("toy", plugin) {
  plugin.operation("negate", [](const Call& call) {
    const DLTensor& x = call.input(0);
    auto* const y = data<float>(call.output(x.dtype, shape(x)));
    for (int64_t i = 0; i < x.shape[0]; ++i) y[i] = (i < 2 ? -1.0F : 1.0F) * data<float>(x)[i];
  });
}
