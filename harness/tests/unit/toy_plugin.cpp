// The toy operation `negate`, whose second output goes wrong from the third element on.

#include <algorithm>
#include <tensorvet/plugin.hpp>

using namespace tensorvet::plugin;

TENSORVET_PLUGIN("toy", plugin) {
  plugin.operation("negate", [](const Call& call) {
    const DLTensor& x = call.input(0);
    std::copy_n(data<float>(x), x.shape[0], data<float>(call.output(x.dtype, shape(x))));
    auto* const y = data<float>(call.output(x.dtype, shape(x)));
    for (int64_t i = 0; i < x.shape[0]; ++i) y[i] = (i < 2 ? -1.0F : 1.0F) * data<float>(x)[i];
  });
}
