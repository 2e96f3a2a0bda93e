// A library of dense float32 vectors that speaks legacy DLPack.
#include <algorithm>
#include <memory>
#include <tensorvet/plugin.hpp>

using namespace tensorvet::plugin;

struct Export {
  std::vector<float> values;
  int64_t extent;
  DLManagedTensor managed;
};

static void release(DLManagedTensor* managed) {
  if (managed->deleter) managed->deleter(managed);
}

TENSORVET_PLUGIN("vector", plugin) {
  for (const char* op : {"from_dlpack", "to_dlpack"}) {
    plugin.supports(op, {{"dtype", "float32"}, {"rank", "1"}, {"strided", "no"}});
  }
  plugin.supports("from_dlpack", {{"capsule", "legacy"}, {"descriptor", "usual"}});
  plugin.from_dlpack([](const Call& call) {
    const std::unique_ptr<DLManagedTensor, decltype(&release)> owner(call.raw().managed_legacy,
                                                                     release);
    const DLTensor& t = owner->dl_tensor;
    std::copy_n(data<float>(t), t.shape[0], data<float>(call.output(t.dtype, shape(t))));
  });

  plugin.to_dlpack([](const Call& call) {
    if (call.request().device.device_type != kDLCPU) throw Rejected("it stays on the CPU");
    const DLTensor& in = call.input(0);
    auto* e = new Export{{data<float>(in), data<float>(in) + in.shape[0]}, in.shape[0], {}};
    e->managed = {{e->values.data(), in.device, 1, in.dtype, &e->extent, nullptr, 0},
                  e,
                  [](DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); }};
    call.hand_over(&e->managed);
  });

  plugin.supports("is_contiguous_as", {{"rank", "1"}});
  plugin.is_contiguous_as([](const DLTensor& t, std::string_view order) {
    return order != "channels_last" && (t.shape[0] < 2 || strides(t)[0] == 1);
  });
}
